package controller

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/pubsub"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// maxBatchSize is the number of clusters that one invocation reconciles.
const maxBatchSize = 50

// batch lists clusters to reconcile now. Each reconciliation reads the config
// again, so a stale or forged list changes no cluster that is not due.
type batch struct {
	Clusters []resource.Ref `json:"clusters"`
	// Request is set if it applies to more clusters than one invocation handles.
	Request *request.Request `json:"request,omitzero"`
}

type batchEnvelope struct {
	Batch batch `json:"batch"`
}

func decodeBatch(message pubsub.Message) (b batch, isBatch bool) {
	var envelope batchEnvelope
	err := json.Unmarshal(message.Data, &envelope, json.RejectUnknownMembers(true))
	return envelope.Batch, err == nil && len(envelope.Batch.Clusters) > 0
}

// validate returns an error if function would not have published b at publishedAt.
func (b batch) validate(function deployment.Function, publishedAt time.Time) error {
	switch {
	case len(b.Clusters) > maxBatchSize:
		return fmt.Errorf("the batch has %d clusters, and the limit is %d", len(b.Clusters), maxBatchSize)
	case b.Request == nil:
		return nil
	case b.Request.Scope.NamesTarget():
		return errors.New("a request that names a target cannot be part of a batch")
	}
	// A request is published before its batches, so it cannot take precedence over later requests.
	return b.Request.Validate(getRequestKind(function), publishedAt)
}

// split divides b, whose clusters are sorted, into batches of one project and at most maxBatchSize clusters.
func (b batch) split() []batch {
	var batches []batch
	for remaining := b.Clusters; len(remaining) > 0; {
		end := slices.IndexFunc(remaining, func(ref resource.Ref) bool { return ref.Cluster.Project != remaining[0].Cluster.Project })
		if end < 0 {
			end = len(remaining)
		}
		for refs := range slices.Chunk(remaining[:end], maxBatchSize) {
			batches = append(batches, batch{refs, b.Request})
		}
		remaining = remaining[end:]
	}
	return batches
}

// publishBatches distributes b over as many invocations of function as it needs.
func (c *Controller) publishBatches(ctx context.Context, function deployment.Function, b batch) error {
	var messages []pubsub.Message
	for _, part := range b.split() {
		data, err := json.Marshal(batchEnvelope{part})
		if err != nil {
			return err
		}
		messages = append(messages, pubsub.Message{Data: data})
	}
	_, err := c.Publisher.Publish(ctx, function, messages...)
	return err
}

// handleBatch reconciles a batch, and forwards the clusters that should not wait
// for a tick. It returns an error if the batch's request is not stored everywhere.
func (c *Controller) handleBatch(ctx context.Context, function deployment.Function, config state.StoredConfig, b batch) error {
	var requestErrs []error
	forwarded := map[deployment.Function][]resource.Ref{}
	for _, outcome := range c.runBatch(ctx, function, config, b) {
		if outcome.err != nil {
			c.Log.Warn("reconciliation failed; the next tick retries", "cluster", outcome.item.ref, "error", outcome.err)
		}
		if outcome.item.request != nil {
			requestErrs = append(requestErrs, cmp.Or(outcome.err, errors.New("timed out before the request was stored")))
		} else if outcome.forwardTo != "" {
			forwarded[outcome.forwardTo] = append(forwarded[outcome.forwardTo], outcome.item.ref)
		}
	}
	for _, receiver := range []deployment.Function{deployment.ScaleUp, deployment.ScaleDown} {
		if err := c.publishBatches(ctx, receiver, batch{Clusters: forwarded[receiver]}); err != nil {
			c.Log.Warn("forwarding failed; the next tick retries", "clusters", len(forwarded[receiver]), "error", err)
		}
	}
	return errors.Join(requestErrs...)
}
