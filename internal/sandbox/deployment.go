package sandbox

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"example.com/curfew/functions/audit"
	"example.com/curfew/functions/scaledown"
	"example.com/curfew/functions/scaleup"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/notify"
	"example.com/curfew/shared/pubsub"
	"example.com/curfew/shared/store"
)

// Project and region of a sandbox deployment.
const (
	Project = deployment.Project("curfew-demo")
	Region  = "europe-west3"
)

// DeployOptions configures [Deploy].
type DeployOptions struct {
	Log *slog.Logger // logger for the functions; nil discards the logs
	// TickSchedule is the cron schedule of the Scheduler jobs. The default is every minute, as in
	// production.
	TickSchedule string
	// NoJobs skips creating the Scheduler jobs, for callers that create them or publish ticks themselves.
	NoJobs bool
	// Notify, if set, replaces the notification settings that Audit reads from the environment.
	Notify *notify.Settings
}

// Deployment is curfew's three functions running in process, with Google's client libraries connected to
// an emulator.
type Deployment struct {
	Cloud *emulator.Emulator
	// Triggers holds the push subscription of each function.
	Triggers map[deployment.Function]*emulator.Subscription
	log      *slog.Logger
}

// Deploy creates the buckets, topics, functions and Scheduler jobs. It does not write a config.
func Deploy(ctx context.Context, e *emulator.Emulator, o DeployOptions) (*Deployment, error) {
	d := &Deployment{e, map[deployment.Function]*emulator.Subscription{}, cmp.Or(o.Log, slog.New(slog.DiscardHandler))}
	errs := []error{
		e.AddBucket(emulator.Bucket{Project: string(Project), Name: Project.StateBucket(), Versioned: true, VersionDays: 30}),
		e.AddBucket(emulator.Bucket{Project: string(Project), Name: Project.AuditBucket(), Retention: 365 * 24 * time.Hour}),
		e.AddBucket(emulator.Bucket{Project: string(Project), Name: Project.WorkBucket()}),
	}
	newAudit := audit.New
	if o.Notify != nil {
		newAudit = func(s *gcp.Services) func(context.Context, event.Event) error {
			return audit.NewWithSettings(s, *o.Notify)
		}
	}
	for _, f := range []struct {
		name  deployment.Function
		build func(*gcp.Services) func(context.Context, event.Event) error
	}{{deployment.ScaleDown, scaledown.New}, {deployment.ScaleUp, scaleup.New}, {deployment.Audit, newAudit}} {
		services, err := d.NewServices(ctx, GetServiceAccount(f.name))
		if err != nil {
			return nil, err
		}
		d.Triggers[f.name] = e.Subscribe(Project.Topic(f.name), string(f.name), newEventSubscriber(f.build(services)))
		if f.name != deployment.Audit && !o.NoJobs {
			errs = append(errs, e.AddJob(GetJobName(f.name), cmp.Or(o.TickSchedule, "* * * * *"), Project.Topic(f.name), []byte(deployment.TickPayload)))
		}
	}
	return d, errors.Join(errs...)
}

// GetServiceAccount returns the service account that a function runs as.
func GetServiceAccount(f deployment.Function) string {
	return fmt.Sprintf("%s@%s.iam.gserviceaccount.com", f, Project)
}

// GetJobName returns the name of the Scheduler job that publishes ticks to f.
func GetJobName(f deployment.Function) string {
	return fmt.Sprintf("projects/%s/locations/%s/jobs/%s", Project, Region, f)
}

// NewConnection returns an in-memory connection to the emulator that identifies as caller.
func (d *Deployment) NewConnection(caller string) gcp.Connection {
	return gcp.Connection{HTTP: d.Cloud.NewClient(), Endpoint: emulator.GetEndpoint(caller)}
}

// NewServices returns clients that identify as caller and use the emulator's clock.
func (d *Deployment) NewServices(ctx context.Context, caller string) (*gcp.Services, error) {
	return gcp.New(ctx, Project, d.NewConnection(caller), d.Cloud, d.log)
}

// SetConfig writes text to the config object without validation, like a direct upload to the bucket.
func (d *Deployment) SetConfig(text string) error {
	return d.Cloud.NewActor("admin@example.com").PutObject(Project.StateBucket(), store.ConfigName, []byte(text), nil)
}

// Publish publishes data to the topic of function and returns the message ID.
func (d *Deployment) Publish(function deployment.Function, data string) (string, error) {
	return d.Cloud.Publish(Project.Topic(function), []byte(data), nil)
}

// newEventSubscriber passes each message to handle as a CloudEvent, as Eventarc does. It bypasses the
// Functions Framework, which handles only one event at a time.
func newEventSubscriber(handle func(context.Context, event.Event) error) emulator.Subscriber {
	return func(ctx context.Context, m emulator.Message) error {
		data, err := json.Marshal(struct {
			Message pubsub.Message `json:"message"`
		}{pubsub.Message{ID: m.ID, PublishedAt: m.PublishTime, Data: m.Data, Attributes: m.Attributes}})
		if err != nil {
			return err
		}
		e := event.New()
		e.SetID(m.ID)
		e.SetTime(m.PublishTime)
		e.SetType("google.cloud.pubsub.topic.v1.messagePublished")
		e.SetSource("//pubsub.googleapis.com/" + m.Topic)
		e.DataEncoded = data
		return handle(ctx, e)
	}
}
