// Package notify posts stored audit records and warnings to Slack or Google Chat webhooks.
//
// A record is posted once, regardless of how often it is delivered; only a crash
// between the post and the write of its sent marker can repeat a message. A
// webhook failure is logged and retried for a day, and is never returned to the caller.
package notify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/tasks"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/store"
)

const (
	// alertDebounce is the time that the invocation which queued an alert has to post it.
	alertDebounce = time.Minute
	// summaryDebounce is the time without a new record after which a summary is posted.
	summaryDebounce = 3 * time.Minute
	// maxDebounce limits how long new tasks can postpone the oldest one.
	maxDebounce = 20 * time.Minute
	// notificationTTL is the age at which an unsent notification is dropped.
	notificationTTL = 24 * time.Hour
)

// The key of these tasks is [notification.getKey], and their data is the record.
const (
	alertTask      tasks.Kind = "alert"
	transitionTask tasks.Kind = "phase"
)

// Prefixes in the work bucket.
const (
	sentMarkerPrefix = "told/"
	sweepLockPrefix  = "turns/"
)

// Notifier queues notifications and posts them to the webhook.
type Notifier struct {
	Settings
	Endpoints
	Project deployment.Project
	Store   store.Store // has the config, which maps teams to webhooks
	Tasks   tasks.Queue
	Clock   clock.Clock
	Log     *slog.Logger
}

// notification is a record for one webhook.
type notification struct {
	record  audit.Record
	webhook string // empty for the deployment's webhook
}

// getKey returns the record's ID, followed by a slash and the webhook if that is a team's.
func (m notification) getKey() string { return path.Join(m.record.ID, m.webhook) }

// HandleRecord queues a notification if the settings select record. A raised alert is
// posted immediately. A cleared alert waits for the sweep, so that it cannot arrive first.
func (n Notifier) HandleRecord(ctx context.Context, record audit.Record, data []byte) error {
	isTransitionEnd := (record.Action == audit.Sleep || record.Action == audit.Wake) && (record.Outcome == audit.Succeeded || record.Outcome == audit.Failed)
	switch {
	case record.Action == audit.Alert:
		return errors.Join(n.queueNotification(ctx, alertTask, notification{record: record}, data), n.queueTeamAlerts(ctx, record))
	case n.All && isTransitionEnd:
		return n.queueNotification(ctx, transitionTask, notification{record: record}, data)
	}
	return nil
}

func (n Notifier) queueNotification(ctx context.Context, kind tasks.Kind, m notification, data []byte) error {
	if n.getSecret(m.webhook) == "" {
		return nil
	}
	if isSent, err := n.isSent(ctx, m.getKey()); err != nil || isSent {
		return err
	}
	added, err := n.Tasks.Add(ctx, kind, m.getKey(), n.Clock.Now(), data)
	if added && m.record.Outcome == audit.Raised {
		n.sendNotifications(ctx, formatAlert(m.record), m)
	}
	return err
}

// Sweep posts the queued notifications that are due.
func (n Notifier) Sweep(ctx context.Context, pending map[tasks.Kind][]tasks.Task) error {
	now := n.Clock.Now()
	alertTasks, transitionTasks := selectDue(pending[alertTask], alertDebounce, now), selectDue(pending[transitionTask], summaryDebounce, now)
	if len(alertTasks)+len(transitionTasks) == 0 {
		return nil
	}
	// After an outage many sweeps run concurrently. The lock lets one of them post in each interval.
	lock := gcs.Object{Name: sweepLockPrefix + now.Truncate(audit.SweepInterval).Format(time.RFC3339)}
	if acquired, err := n.Tasks.Bucket.Create(ctx, lock, nil); !acquired {
		return err
	}
	alerts, alertsErr := n.listUnsent(ctx, alertTasks)
	// After a failure, the webhook's later messages wait so that they stay in order. Other webhooks continue.
	hasFailed := map[string]bool{}
	for _, m := range alerts {
		hasFailed[m.webhook] = hasFailed[m.webhook] || !n.sendNotifications(ctx, formatAlert(m.record), m)
	}
	transitions, transitionsErr := n.listUnsent(ctx, transitionTasks)
	if len(transitions) > 0 && !hasFailed[""] {
		n.sendNotifications(ctx, formatSummary(transitions), transitions...)
	}
	return errors.Join(alertsErr, transitionsErr)
}

// selectDue returns queued, or nil while its newest task is younger than debounce.
func selectDue(queued []tasks.Task, debounce time.Duration, now time.Time) []tasks.Task {
	if len(queued) > 0 && now.Sub(queued[len(queued)-1].AddedAt) < debounce && now.Sub(queued[0].AddedAt) < maxDebounce {
		return nil
	}
	return queued
}

// listUnsent returns the unsent notifications of queued, oldest first, and deletes the sent and expired tasks.
func (n Notifier) listUnsent(ctx context.Context, queued []tasks.Task) ([]notification, error) {
	var unsent []notification
	for _, task := range queued {
		isSent, err := n.isSent(ctx, task.Key)
		if err != nil {
			return nil, err
		}
		_, webhook, _ := strings.Cut(task.Key, "/")
		if isSent || n.getSecret(webhook) == "" || n.Clock.Now().Sub(task.AddedAt) > notificationTTL {
			if err := n.Tasks.Delete(ctx, task); err != nil {
				return nil, err
			}
			continue
		}
		data, err := n.Tasks.Read(ctx, task.Kind, task.Key)
		if err != nil {
			return nil, err
		}
		record, err := audit.Decode(data)
		if err != nil {
			return nil, err
		}
		unsent = append(unsent, notification{record, webhook})
	}
	slices.SortFunc(unsent, func(a, b notification) int { return audit.Compare(a.record, b.record) })
	return unsent, nil
}

// sendNotifications posts text for notifications, which have the same webhook, and marks them as sent.
// It reports whether the webhook accepted the post.
func (n Notifier) sendNotifications(ctx context.Context, text string, notifications ...notification) bool {
	webhook := notifications[0].webhook
	if err := n.postMessage(ctx, n.getSecret(webhook), text); err != nil {
		n.Log.WarnContext(ctx, "notification was not delivered; the next sweep retries it", "webhook", cmp.Or(webhook, "default"), "error", err)
		return false
	}
	for _, m := range notifications {
		if _, err := n.Tasks.Bucket.Create(ctx, gcs.Object{Name: sentMarkerPrefix + m.getKey()}, nil); err != nil {
			n.Log.WarnContext(ctx, "cannot mark the notification as sent; it may be repeated", "error", err)
		}
	}
	return true
}

func (n Notifier) isSent(ctx context.Context, key string) (bool, error) {
	_, err := n.Tasks.Bucket.Stat(ctx, sentMarkerPrefix+key)
	if errors.Is(err, gcs.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
