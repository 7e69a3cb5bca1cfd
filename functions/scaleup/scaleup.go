// Package scaleup is the function that wakes clusters, keeps the night watch and raises alerts.
// It never lowers a pool.
package scaleup

import (
	"context"

	"github.com/cloudevents/sdk-go/v2/event"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
)

// New returns the function's handler. Its error asks Pub/Sub to deliver the message again.
func New(s *gcp.Services) func(context.Context, event.Event) error {
	r := s.NewController()
	return func(ctx context.Context, e event.Event) error { return r.HandleEvent(ctx, deployment.ScaleUp, e) }
}
