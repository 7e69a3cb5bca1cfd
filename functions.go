// Package curfew registers the Cloud Run functions. The Go buildpack
// needs them registered here, beside go.mod, and allows no other package name
// in this directory, even in a test.
package curfew

import (
	"context"
	"errors"
	"net/http"
	"os"
	"runtime/debug"
	"sync"

	"github.com/GoogleCloudPlatform/functions-framework-go/functions"
	"github.com/cloudevents/sdk-go/v2/event"

	"example.com/curfew/functions/audit"
	"example.com/curfew/functions/console"
	"example.com/curfew/functions/scaledown"
	"example.com/curfew/functions/scaleup"
	"example.com/curfew/shared/gcp"
)

func init() {
	functions.CloudEvent("ScaleDown", newEventHandler(scaledown.New))
	functions.CloudEvent("ScaleUp", newEventHandler(scaleup.New))
	functions.CloudEvent("Audit", newEventHandler(audit.New))
	functions.HTTP("Console", newHTTPHandler(console.New))
}

// gcPercent trades CPU time for memory, which is the tighter limit of an instance.
const gcPercent = 50

type eventHandler = func(context.Context, event.Event) error

// errRetry is the only error that the framework receives, because it logs errors
// as unstructured text, and uses them as format strings.
var errRetry = errors.New("event processing failed; Pub/Sub will redeliver the message")

// newLazyLoader returns a function that creates the clients and calls build on first use,
// because init runs in every function. If that fails, the next call tries again.
func newLazyLoader[T any](build func(context.Context, *gcp.Services) (T, error)) func(context.Context) (T, error) {
	var (
		mu       sync.Mutex
		cached   T
		isLoaded bool
	)
	return func(ctx context.Context) (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if isLoaded {
			return cached, nil
		}
		debug.SetGCPercent(gcPercent)
		ctx = context.WithoutCancel(ctx)
		services, err := gcp.NewFromEnvironment(ctx)
		if err == nil {
			cached, err = build(ctx, services)
		}
		isLoaded = err == nil
		return cached, err
	}
}

func newEventHandler(build func(*gcp.Services) eventHandler) eventHandler {
	loadHandler := newLazyLoader(func(_ context.Context, services *gcp.Services) (eventHandler, error) { return build(services), nil })
	return func(ctx context.Context, e event.Event) error {
		handle, err := loadHandler(ctx)
		if err == nil {
			err = handle(ctx, e)
		}
		if err != nil {
			gcp.NewLogger(os.Stdout).Error(errRetry.Error(), "event", e.ID(), "error", err)
			return errRetry
		}
		return nil
	}
}

func newHTTPHandler(build func(context.Context, *gcp.Services) (http.Handler, error)) http.HandlerFunc {
	loadHandler := newLazyLoader(build)
	return func(w http.ResponseWriter, r *http.Request) {
		handler, err := loadHandler(r.Context())
		if err != nil {
			const message = "the function failed to start"
			gcp.NewLogger(os.Stdout).Error(message, "error", err)
			http.Error(w, message+"; its log has the cause", http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}
}
