// Package audit is the Cloud Run function that handles the audit topic.
//
// It stores curfew's records, records external changes, posts notifications and warnings,
// and maintains the daily rollups. It never publishes, so one record cannot trigger another.
package audit

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/ingest"
	"example.com/curfew/shared/audit/rollup"
	"example.com/curfew/shared/audit/tasks"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/notify"
	"example.com/curfew/shared/pubsub"
	"example.com/curfew/shared/store"
	"example.com/curfew/shared/warning"
)

// sweepTimeout ends a sweep before the next one starts.
const sweepTimeout = audit.SweepInterval - time.Minute

// New returns the event handler, with notification settings from the environment.
// If the handler returns an error, Pub/Sub redelivers the message.
func New(s *gcp.Services) func(context.Context, event.Event) error {
	settings, err := notify.LoadSettings(os.Getenv)
	if err != nil {
		s.Log.Error("invalid notification settings; posting alerts only", "error", err)
	}
	settings.Transport = gcp.NewTransport()
	return NewWithSettings(s, settings)
}

// NewWithSettings is like [New], but reads no environment variable.
func NewWithSettings(s *gcp.Services, settings notify.Settings) func(context.Context, event.Event) error {
	h := &handler{log: s.Log, tasks: tasks.Queue{Bucket: s.Work}}
	h.rollups = rollup.Store{Archive: auditlog.Archive{Bucket: s.Audit}, WorkBucket: s.Work, Clock: s.Clock}
	h.notifier = notify.Notifier{
		Settings: settings, Project: s.Project, Store: store.Store{Bucket: s.State}, Tasks: h.tasks, Clock: s.Clock, Log: s.Log,
		SecretManager: s.Connection.GetClientOptions("secretmanager", "/"),
	}
	h.notifier.IsAllowedURL = func(webhook *url.URL) bool {
		if s.Connection.Endpoint != "" {
			return gcp.CheckLoopback(webhook.Scheme+"://"+webhook.Host) == nil
		}
		return webhook.Scheme == "https"
	}
	h.recorder = ingest.Recorder{Project: s.Project, StateBucket: s.State, Tasks: h.tasks, Rollups: h.rollups, Clock: s.Clock, StoreRecord: h.storeRecord}
	return h.handleEvent
}

type handler struct {
	log      *slog.Logger
	tasks    tasks.Queue
	rollups  rollup.Store
	notifier notify.Notifier
	recorder ingest.Recorder
}

func (h *handler) handleEvent(ctx context.Context, e event.Event) error {
	message, err := pubsub.DecodeEvent(e)
	if err != nil {
		return h.writeDeadLetter(ctx, message, err)
	}
	switch kind := message.Attributes[audit.KindAttribute]; kind {
	case audit.KindRecord:
		record, err := audit.Decode(message.Data)
		if err != nil {
			return h.writeDeadLetter(ctx, message, err)
		}
		if message.Attributes[audit.RepublishedAttribute] != "" {
			return h.storeRepublishedRecord(ctx, record, message.Data)
		}
		return h.storeRecord(ctx, record, message.Data)
	case warning.MessageKind:
		var w warning.Warning
		if err := json.Unmarshal(message.Data, &w); err != nil {
			return h.writeDeadLetter(ctx, message, err)
		}
		if err := h.notifier.PostWarning(ctx, w); err != nil {
			h.log.WarnContext(ctx, "warning was not delivered; the next tick retries it", "team", w.Team, "error", err)
		}
		return nil
	case audit.KindSweep:
		if err := h.runSweep(ctx); err != nil {
			h.log.WarnContext(ctx, "sweep failed; the next sweep retries the remaining tasks", "error", err)
		}
		return nil
	case "":
		entry, isRelevant, err := ingest.ParseEntry(message.Data)
		if err != nil {
			return h.writeDeadLetter(ctx, message, err)
		}
		if !isRelevant {
			return nil
		}
		return h.recorder.HandleEntry(ctx, entry)
	default:
		return h.writeDeadLetter(ctx, message, fmt.Errorf("unknown value %q of attribute %q", kind, audit.KindAttribute))
	}
}

// storeRecord stores record first, so that a rollup or notification failure cannot lose it.
func (h *handler) storeRecord(ctx context.Context, record audit.Record, data []byte) error {
	if err := h.rollups.Archive.Store(ctx, record, data); err != nil {
		return err
	}
	return h.queueTasks(ctx, record, data)
}

// storeRepublishedRecord leaves a failed store to the outbox. It still queues the tasks,
// because the write may have been applied, and the outbox would then not publish record again.
func (h *handler) storeRepublishedRecord(ctx context.Context, record audit.Record, data []byte) error {
	if err := h.rollups.Archive.Store(ctx, record, data); err != nil {
		h.log.WarnContext(ctx, "cannot store an audit record; its outbox will publish it again", "error", err)
	}
	return h.queueTasks(ctx, record, data)
}

func (h *handler) queueTasks(ctx context.Context, record audit.Record, data []byte) error {
	return errors.Join(h.rollups.MarkDayStale(ctx, record), h.recorder.HandleRecord(ctx, record), h.notifier.HandleRecord(ctx, record, data))
}

func (h *handler) runSweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	pending, err := h.tasks.ListByKind(ctx)
	if err != nil {
		return err
	}
	return errors.Join(h.notifier.Sweep(ctx, pending), h.recorder.Sweep(ctx, pending), h.rollups.Sweep(ctx, pending))
}

// writeDeadLetter stores a permanently undecodable message in the work bucket, so that it can be acknowledged.
func (h *handler) writeDeadLetter(ctx context.Context, message pubsub.Message, cause error) error {
	data, err := json.Marshal(struct {
		Error   string         `json:"error"`
		Message pubsub.Message `json:"message"`
	}{cause.Error(), message}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	name := "unreadable/" + message.PublishedAt.Format(time.DateOnly) + "/" + audit.NewID(message.ID, string(message.Data)) + ".json"
	if _, err := h.tasks.Bucket.Create(ctx, gcs.Object{Name: name}, data); err != nil {
		return err
	}
	h.log.WarnContext(ctx, "cannot decode a message on the audit topic; stored it as a dead letter", "error", cause, "message_id", message.ID, "kept", h.tasks.Bucket.URL(name))
	return nil
}
