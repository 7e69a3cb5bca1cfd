// Package verified transports requests whose actor the console has authenticated.
//
// Anyone who may publish can put anything in a message, so a message never carries
// the verified flag. The console stores the request in the work bucket, which a
// publisher cannot write, and publishes a reference to that object. The object fixes
// the request's ID, time and targets, so a replayed reference is a duplicate delivery.
package verified

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"google.golang.org/api/googleapi"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/pubsub"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
)

// ObjectPrefix is the prefix of the stored requests in the work bucket.
const ObjectPrefix = "requests/"

const (
	// maxTargetsPerObject is the size of a controller batch.
	maxTargetsPerObject = 50
	// maxPublishDelay limits the time from storing a request to publishing its reference, so that a
	// request that was rejected or never published cannot take effect later. Delivery can take longer.
	maxPublishDelay = 2 * time.Minute
)

// ErrInvalidReference means that a reference can never be resolved, so redelivery is useless.
var ErrInvalidReference = errors.New("invalid reference to a verified request")

var objectIDPattern = regexp.MustCompile(`^console-[A-Z2-7]{26}-\d{1,4}$`)

// Envelope is a stored request.
type Envelope struct {
	Request request.Request `json:"request"`
	Targets []resource.Ref  `json:"targets"` // the targets for which the request is authorized
}

type reference struct {
	ObjectID string `json:"verified_request"`
}

func getObjectName(objectID string) string { return ObjectPrefix + objectID + ".json" }

// Sender stores requests and publishes their references.
type Sender struct {
	Bucket    *gcs.Bucket // the work bucket
	Publisher pubsub.Publisher
}

// Send assigns an ID to the request of envelope, sends it to function, and returns the ID.
// The caller must have authenticated the request's Actor, and authorized it for every target.
func (s Sender) Send(ctx context.Context, function deployment.Function, envelope Envelope) (requestID string, err error) {
	envelope.Request.ID = "console-" + rand.Text()
	batches := slices.Collect(slices.Chunk(envelope.Targets, maxTargetsPerObject))
	messages := make([]pubsub.Message, len(batches))
	for i, targets := range batches {
		objectID := fmt.Sprintf("%s-%d", envelope.Request.ID, i)
		data, err := json.Marshal(Envelope{envelope.Request, targets})
		if err != nil {
			return "", err
		}
		if _, err := s.Bucket.Create(ctx, gcs.Object{Name: getObjectName(objectID)}, data); err != nil {
			return "", err
		}
		if messages[i].Data, err = json.Marshal(reference{objectID}); err != nil {
			return "", err
		}
	}
	if _, err := s.Publisher.Publish(ctx, function, messages...); err != nil {
		return "", err
	}
	return envelope.Request.ID, nil
}

// Find returns the request with the given ID and up to 50 of its targets, or [gcs.ErrNotFound].
func (s Sender) Find(ctx context.Context, requestID string) (envelope Envelope, err error) {
	objectID := requestID + "-0"
	if !objectIDPattern.MatchString(objectID) {
		return envelope, gcs.ErrNotFound
	}
	data, _, err := s.Bucket.Read(ctx, getObjectName(objectID))
	if err != nil {
		return envelope, err
	}
	err = json.Unmarshal(data, &envelope)
	return envelope, err
}

// IsReference reports whether message refers to a stored request.
func IsReference(message pubsub.Message) bool { return parseObjectID(message) != "" }

func parseObjectID(message pubsub.Message) string {
	var r reference
	if json.Unmarshal(message.Data, &r, json.RejectUnknownMembers(true)) != nil {
		return ""
	}
	return r.ObjectID
}

// Load returns the request that message refers to, with Verified set. Targets is nil if the request names
// its target, because that name is fully qualified. topicKind is the kind of request that the message's
// topic receives. An error is transient unless it matches [ErrInvalidReference].
func Load(ctx context.Context, bucket *gcs.Bucket, message pubsub.Message, topicKind request.Kind, now time.Time) (Envelope, error) {
	objectID := parseObjectID(message)
	if !objectIDPattern.MatchString(objectID) {
		return Envelope{}, fmt.Errorf("%w: %.60q is not an object ID", ErrInvalidReference, objectID)
	}
	data, _, err := bucket.Read(ctx, getObjectName(objectID))
	if err != nil && !errors.Is(err, gcs.ErrNotFound) && !isPermissionDenied(err) {
		return Envelope{}, err
	}
	var envelope Envelope
	if err == nil {
		err = json.Unmarshal(data, &envelope)
	}
	if err == nil {
		err = envelope.Request.Validate(topicKind, now)
	}
	if delay := message.PublishedAt.Sub(envelope.Request.Published); err == nil && delay > maxPublishDelay {
		err = fmt.Errorf("it was published %s after the request was stored; the limit is %s", delay.Round(time.Second), maxPublishDelay)
	}
	if err != nil {
		return Envelope{}, fmt.Errorf("%w: %w", ErrInvalidReference, err)
	}
	if envelope.Request.Scope.NamesTarget() {
		envelope.Targets = nil
	}
	envelope.Request.Verified = true
	return envelope, nil
}

// isPermissionDenied is true in a deployment without a console, whose functions cannot read the work bucket.
func isPermissionDenied(err error) bool {
	apiErr, ok := errors.AsType[*googleapi.Error](err)
	return ok && apiErr.Code == http.StatusForbidden
}
