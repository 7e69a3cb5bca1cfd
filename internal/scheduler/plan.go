package scheduler

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
)

const timeout = time.Minute

// Plan lists the updates that bring the jobs and trigger subscriptions to their desired state.
type Plan struct {
	// SubscriptionErr is set if the subscriptions could not be read. It does not block the
	// job updates, because changing the config requires no Pub/Sub permission.
	SubscriptionErr error

	jobs          []JobUpdate
	subscriptions []SubscriptionUpdate
	client        *Client
	region        string
}

// PlanUpdates compares the jobs in region, and the trigger subscriptions, with their
// desired state. If region is empty, it searches all regions for the jobs.
func PlanUpdates(ctx context.Context, services *gcp.Services, region string) (*Plan, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client, err := NewClient(ctx, services.Connection, services.Project)
	if err == nil && region == "" {
		region, err = client.findRegion(ctx)
	}
	if err != nil {
		return nil, err
	}
	plan := &Plan{client: client, region: region}
	for _, function := range scheduledFunctions {
		current, err := client.findJob(ctx, region, function)
		if err != nil {
			return nil, err
		}
		if update := client.CompareJob(region, function, current); len(update.Steps) > 0 {
			plan.jobs = append(plan.jobs, update)
		}
	}
	for _, function := range []deployment.Function{deployment.ScaleUp, deployment.ScaleDown, deployment.Audit} {
		updates, err := client.CompareSubscriptions(ctx, function)
		plan.subscriptions = append(plan.subscriptions, updates...)
		// Only a redeploy can create a missing trigger; doctor reports it.
		if err != nil && !gcp.IsNotFound(err) && !errors.Is(err, ErrNoSubscription) {
			plan.SubscriptionErr = err
		}
	}
	return plan, nil
}

// DescribeUpdates returns one sentence for each job or subscription that [Plan.Apply] would change.
func (p *Plan) DescribeUpdates() (lines []string) {
	for _, update := range p.jobs {
		lines = append(lines, fmt.Sprintf("Scheduler job %s: %s.", update.Job, strings.Join(update.Steps, ", ")))
	}
	for _, update := range p.subscriptions {
		lines = append(lines, fmt.Sprintf("Subscription %s: change its ack deadline from %d s to %d s.", path.Base(update.Name), update.CurrentAckDeadlineSeconds, AckDeadlineSeconds))
	}
	return lines
}

// Apply makes the updates in order and stops at the first error.
func (p *Plan) Apply(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for _, update := range p.jobs {
		if err := p.client.updateJob(ctx, p.region, update); err != nil {
			return fmt.Errorf("updating Scheduler job %s: %w", update.Job, err)
		}
	}
	for _, update := range p.subscriptions {
		if err := p.client.updateSubscription(ctx, update); err != nil {
			return fmt.Errorf("updating subscription %s: %w", path.Base(update.Name), err)
		}
	}
	return nil
}
