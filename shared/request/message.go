package request

import "time"

// Message is one Pub/Sub message. Pub/Sub sets ID and PublishedAt, which are the
// same on every delivery.
type Message struct {
	ID          string            `json:"messageId"`
	PublishedAt time.Time         `json:"publishTime"` // zero if the event has no publish time
	Data        []byte            `json:"data"`
	Attributes  map[string]string `json:"attributes"`
}
