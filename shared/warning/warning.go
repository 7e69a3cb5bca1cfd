// Package warning finds the targets whose scheduled sleep is within their warn_before.
//
// Every tick in that interval publishes the same warning to the audit topic, and the Audit
// function posts it once. A lost tick or a webhook failure therefore delays it by a minute.
package warning

import (
	"context"
	"encoding/json/v2"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/pubsub"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// MessageKind is the value of [audit.KindAttribute] in a message that contains a [Warning].
const MessageKind = "warning"

// Warning lists the targets of one team whose warning is due at the same time.
type Warning struct {
	Team    string    `json:"team,omitzero"`    // empty for the targets without a team
	Webhook string    `json:"webhook,omitzero"` // empty for the deployment's webhook
	DueAt   time.Time `json:"due"`
	Targets []Target  `json:"targets"`
}

// Target is a target that is about to sleep.
type Target struct {
	Ref     resource.Ref `json:"target"`
	SleepAt time.Time    `json:"sleep_at"`
	// LocalTime is SleepAt in the time zone of the target's schedule, such as "19:00 CET".
	LocalTime string `json:"local_time"`
}

// GetID returns an ID that is the same at every tick, even if the list of targets changes.
func (w Warning) GetID() string {
	return audit.NewID(MessageKind, w.Team, w.DueAt.UTC().Format(time.RFC3339))
}

// listDue returns the warnings that are due at now.
func listDue(cfg *config.Config, entries []inventory.Entry, now time.Time) []Warning {
	var warnings []Warning
	indexByID := map[string]int{}
	for _, entry := range entries {
		target, sleepAt := entry.Desired.Target, entry.Desired.Next
		if !hasScheduledSleep(entry) || sleepAt.Sub(now) > target.WarnBefore {
			continue
		}
		warning := Warning{Team: target.Team, Webhook: cfg.GetWebhook(target.Team), DueAt: sleepAt.Add(-target.WarnBefore)}
		index, exists := indexByID[warning.GetID()]
		if !exists {
			index, warnings = len(warnings), append(warnings, warning)
			indexByID[warning.GetID()] = index
		}
		localTime := sleepAt.In(target.Schedule.Location()).Format("15:04 MST")
		warnings[index].Targets = append(warnings[index].Targets, Target{entry.Ref, sleepAt, localTime})
	}
	return warnings
}

// hasScheduledSleep reports whether the entry is up only because of its schedule, and will sleep at Desired.Next.
func hasScheduledSleep(entry inventory.Entry) bool {
	d := entry.Desired
	return d.Awake && d.Reason == desired.BySchedule && !d.Next.IsZero() && !d.Target.DryRun && d.Target.Schedule != nil &&
		!entry.Absent && (entry.Stored.Phase == state.Awake || entry.Stored.Phase == state.Waking)
}

// Publish sends the due warnings to the Audit function. It makes no API call if there are none.
func Publish(ctx context.Context, publisher pubsub.Publisher, cfg *config.Config, entries []inventory.Entry, now time.Time) error {
	var messages []pubsub.Message
	for _, warning := range listDue(cfg, entries, now) {
		data, err := json.Marshal(warning)
		if err != nil {
			return err
		}
		messages = append(messages, pubsub.Message{Data: data, Attributes: map[string]string{audit.KindAttribute: MessageKind}})
	}
	_, err := publisher.Publish(ctx, deployment.Audit, messages...)
	return err
}
