package auditlog

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
)

// An outcome object in the state bucket holds the first decision on a request. It is created
// once, so every delivery of the request follows that decision even if the config has changed.
// It is also the outbox of the records that belong to no state object: rejections and dry runs.

const (
	// OutcomePrefix is the prefix of all outcome objects in the state bucket.
	OutcomePrefix = "requests/"
	// outcomeRetention is twice the time for which Eventarc redelivers a message.
	outcomeRetention = 48 * time.Hour
	// maxOutcomesPerFlush limits both the flushes and the deletions of one call of [Publisher.FlushOutcomes].
	maxOutcomesPerFlush = 200
	// pendingKey is the metadata key that marks an object with unconfirmed records.
	pendingKey = "pending"
)

// OutcomeKey identifies the outcome of a request.
type OutcomeKey struct {
	Request string       // a valid part of an object name, which is the same in every delivery
	Target  resource.Ref // zero for the outcome of the whole request
}

func (k OutcomeKey) getObjectName() string {
	if k.Target.IsZero() {
		return OutcomePrefix + k.Request + ".json"
	}
	return OutcomePrefix + k.Request + "/" + k.Target.String() + ".json"
}

// Outcome has either the targets for which a request was accepted, or the records of a request that changes no state.
type Outcome struct {
	AcceptedTargets []resource.Ref `json:"accepted_targets,omitempty"`
	audit.Outbox    `json:",embed"`
}

// CreateOutcome stores outcome unless key already has one. It returns the stored outcome, and
// whether this call is known to have created it. The caller publishes the returned records.
func (p Publisher) CreateOutcome(ctx context.Context, key OutcomeKey, outcome Outcome, now time.Time) (stored Outcome, isCreated bool, err error) {
	object := gcs.Object{Name: key.getObjectName()}
	if len(outcome.Records) > 0 {
		outcome.SentCount, outcome.SentAt, object.Metadata = len(outcome.Records), now, buildPendingMetadata(outcome.Outbox)
	}
	data, err := json.Marshal(outcome, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return Outcome{}, false, fmt.Errorf("encoding outcome object: %w", err)
	}
	if isCreated, err = p.StateBucket.Create(ctx, object, data); isCreated || err != nil {
		return outcome, isCreated, err
	}
	if data, _, err = p.StateBucket.Read(ctx, object.Name); err != nil {
		return Outcome{}, false, err
	}
	if json.Unmarshal(data, &stored) != nil {
		return outcome, false, nil //nolint:nilerr // a corrupt object must not block a wake
	}
	return stored, false, nil
}

func buildPendingMetadata(outbox audit.Outbox) map[string]string {
	if len(outbox.Records) == 0 {
		return nil
	}
	return map[string]string{pendingKey: "true"}
}

// ListDecidedTargets returns the targets that have their own outcome of request, which is an [OutcomeKey.Request].
func (p Publisher) ListDecidedTargets(ctx context.Context, request string) (map[resource.Ref]bool, error) {
	targets, prefix := map[resource.Ref]bool{}, OutcomePrefix+request+"/"
	for object, err := range p.StateBucket.List(ctx, gcs.Query{Prefix: prefix}) {
		if err != nil {
			return nil, err
		}
		if ref, err := resource.ParseRef(strings.TrimSuffix(strings.TrimPrefix(object.Name, prefix), ".json")); err == nil {
			targets[ref] = true
		}
	}
	return targets, nil
}

// FlushOutcomes confirms or republishes the records in outcome objects, and deletes the expired objects.
func (p Publisher) FlushOutcomes(ctx context.Context, now time.Time) error {
	var pending, expired []gcs.Object
	for object, err := range p.StateBucket.List(ctx, gcs.Query{Prefix: OutcomePrefix}) {
		switch {
		case err != nil:
			return err
		case object.Metadata[pendingKey] != "":
			pending = append(pending, object)
		case now.Sub(object.WrittenAt) > outcomeRetention && len(expired) < maxOutcomesPerFlush:
			expired = append(expired, object)
		}
	}
	// A republished object is written again, so this order rotates through a backlog.
	slices.SortStableFunc(pending, func(a, b gcs.Object) int { return a.WrittenAt.Compare(b.WrittenAt) })
	objects := slices.Concat(pending[:min(len(pending), maxOutcomesPerFlush)], expired)
	errs := make([]error, len(objects))
	parallel.ForEach(objects, maxConcurrentChecks, func(i int, object gcs.Object) {
		if object.Metadata[pendingKey] != "" {
			errs[i] = p.flushOutcome(ctx, object.Name, now)
		} else if err := p.StateBucket.Delete(ctx, object); !errors.Is(err, gcs.ErrNotFound) {
			errs[i] = err
		}
	})
	return errors.Join(errs...)
}

func (p Publisher) flushOutcome(ctx context.Context, name string, now time.Time) error {
	outcome, err := readOutbox(ctx, p.StateBucket, name)
	if err != nil || len(outcome.Records) == 0 {
		return err
	}
	flushErr := p.flushBatch(ctx, &outcome.Outbox, 0, now)
	outcome.object.Metadata = buildPendingMetadata(outcome.Outbox)
	return errors.Join(flushErr, p.saveOutbox(ctx, outcome))
}
