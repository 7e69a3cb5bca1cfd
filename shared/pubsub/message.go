// Package pubsub publishes Pub/Sub messages and decodes the events that deliver them.
package pubsub

import (
	"encoding/json/v2"
	"fmt"

	"github.com/cloudevents/sdk-go/v2/event"

	"example.com/curfew/shared/request"
)

// Message is declared in package request, which must not depend on a Google client.
type Message = request.Message

// DecodeEvent returns the message that a Pub/Sub trigger delivered in e. On
// error, the message has the ID, time and raw data of e.
func DecodeEvent(e event.Event) (Message, error) {
	// The event's ID and time are the defaults for a body that omits them.
	fallback := Message{ID: e.ID(), PublishedAt: e.Time().UTC()}
	envelope := struct {
		Message Message `json:"message"`
	}{fallback}
	if err := json.Unmarshal(e.Data(), &envelope); err != nil {
		fallback.Data = e.Data()
		return fallback, fmt.Errorf("decoding the event as a Pub/Sub message: %w", err)
	}
	envelope.Message.PublishedAt = envelope.Message.PublishedAt.UTC()
	return envelope.Message, nil
}
