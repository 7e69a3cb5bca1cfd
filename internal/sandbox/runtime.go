package sandbox

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/cloudevents/sdk-go/v2/event"

	"example.com/curfew/functions/audit"
	"example.com/curfew/functions/scaledown"
	"example.com/curfew/functions/scaleup"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/notify"
)

// NewRuntime returns a runtime for deployed functions that calls start once for each revision.
func NewRuntime(start func(control.Function) (emulator.Subscriber, error)) control.Runtime {
	var starters sync.Map // by revision
	return func(ctx context.Context, f control.Function, message emulator.Message) error {
		starter, _ := starters.LoadOrStore(f.Revision, sync.OnceValues(func() (emulator.Subscriber, error) { return start(f) }))
		deliver, err := starter.(func() (emulator.Subscriber, error))()
		if err != nil {
			return err
		}
		return deliver(ctx, message)
	}
}

// FunctionOptions configures [StartFunction].
type FunctionOptions struct {
	Log *slog.Logger
	// Notify replaces the notification settings of a function that has no webhook, if it is set.
	Notify *notify.Settings
}

// StartFunction runs the entry point of f from this binary, with the identity and the environment variables
// of f. It ignores the uploaded source. Webhook requests go to cloud, never to the network.
func StartFunction(cloud *emulator.Emulator, f control.Function, o FunctionOptions) (emulator.Subscriber, error) {
	connection := gcp.Connection{HTTP: cloud.NewClientAs(f.Account), Endpoint: emulator.GetEndpoint(f.Account)}
	services, err := gcp.New(context.Background(), deployment.Project(f.Variables[deployment.ProjectVariable]), connection, cloud, o.Log)
	if err != nil {
		return nil, err
	}
	var handle func(context.Context, event.Event) error
	switch f.EntryPoint {
	case "ScaleDown":
		handle = scaledown.New(services)
	case "ScaleUp":
		handle = scaleup.New(services)
	case "Audit":
		settings, err := notify.LoadSettings(func(key string) string { return f.Variables[key] })
		if err != nil {
			return nil, err
		}
		if settings.Transport = cloud; o.Notify != nil && f.Variables[notify.SecretVariable] == "" {
			settings = *o.Notify
		}
		handle = audit.NewWithSettings(services, settings)
	default:
		return nil, fmt.Errorf("function %s has the unknown entry point %q", f.Name, f.EntryPoint)
	}
	return newEventSubscriber(handle), nil
}
