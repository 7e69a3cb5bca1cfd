package scheduler

import (
	"context"
	"fmt"
	"slices"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"example.com/curfew/shared/deployment"
)

// JobUpdate is the difference between a job and its desired state.
type JobUpdate struct {
	Job deployment.Function
	// Differences describes the current state, and Steps the corresponding changes. Both are empty if the job is up to date.
	Differences, Steps []string
	// UpdateMask lists the fields to update. Resuming a paused job is a separate call.
	UpdateMask []string
	IsPaused   bool

	current, desired *schedulerpb.Job // current is nil if the job does not exist
}

// CompareJob compares current, which is nil if the job does not exist, with the desired job of function in region.
func (c *Client) CompareJob(region string, function deployment.Function, current *schedulerpb.Job) JobUpdate {
	target := &schedulerpb.PubsubTarget{TopicName: c.project.Topic(function), Data: []byte(deployment.TickPayload)}
	update := JobUpdate{Job: function, current: current, desired: &schedulerpb.Job{
		Name: c.formatParent(region) + "/jobs/" + string(function), Schedule: TickSchedule, TimeZone: "UTC",
		Target: &schedulerpb.Job_PubsubTarget{PubsubTarget: target},
	}}
	addStep := func(difference, step string, fields ...string) {
		update.Differences, update.Steps = append(update.Differences, difference), append(update.Steps, step)
		update.UpdateMask = slices.Compact(append(update.UpdateMask, fields...))
	}
	if current == nil {
		addStep("does not exist", "create it with a one-minute schedule")
		return update
	}
	compareField := func(field, label, actual, expected string) {
		if actual != expected {
			addStep(fmt.Sprintf("%s is %#q, expected %#q", label, actual, expected), fmt.Sprintf("change its %s from %#q to %#q", label, actual, expected), field)
		}
	}
	compareField("schedule", "schedule", current.GetSchedule(), TickSchedule)
	if zone := current.GetTimeZone(); zone != "Etc/UTC" && zone != "" {
		compareField("time_zone", "time zone", zone, "UTC")
	}
	compareField("pubsub_target", "topic", current.GetPubsubTarget().GetTopicName(), target.GetTopicName())
	compareField("pubsub_target", "data", string(current.GetPubsubTarget().GetData()), deployment.TickPayload)
	if len(current.GetPubsubTarget().GetAttributes()) > 0 {
		addStep("has message attributes, which can turn a tick into a request", "drop its attributes", "pubsub_target")
	}
	switch state := current.GetState(); state {
	case schedulerpb.Job_UPDATE_FAILED, schedulerpb.Job_DISABLED:
		addStep("state is "+state.String(), "update it to clear the state "+state.String(), "pubsub_target")
	case schedulerpb.Job_PAUSED:
		update.IsPaused = true
		addStep("is paused", "resume it")
	}
	return update
}

func (c *Client) updateJob(ctx context.Context, region string, update JobUpdate) (err error) {
	if update.current == nil {
		_, err = c.api.CreateJob(ctx, &schedulerpb.CreateJobRequest{Parent: c.formatParent(region), Job: update.desired})
	} else if len(update.UpdateMask) > 0 {
		_, err = c.api.UpdateJob(ctx, &schedulerpb.UpdateJobRequest{Job: update.desired, UpdateMask: &fieldmaskpb.FieldMask{Paths: update.UpdateMask}})
	}
	if err == nil && update.IsPaused {
		_, err = c.api.ResumeJob(ctx, &schedulerpb.ResumeJobRequest{Name: update.desired.GetName()})
	}
	return err
}
