// Package scaledown is the function that puts clusters to sleep.
package scaledown

import (
	"context"

	"github.com/cloudevents/sdk-go/v2/event"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
)

// New returns the function's handler. If that returns an error, Pub/Sub redelivers the message.
func New(services *gcp.Services) func(context.Context, event.Event) error {
	controller := services.NewController()
	return func(ctx context.Context, e event.Event) error {
		return controller.HandleEvent(ctx, deployment.ScaleDown, e)
	}
}
