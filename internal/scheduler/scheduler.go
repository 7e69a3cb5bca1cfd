// Package scheduler compares the resources that deliver ticks, the two Cloud Scheduler
// jobs and the functions' trigger subscriptions, with their desired state. deploy, apply
// and doctor share the comparison. Only [Plan.Apply] writes.
package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	cloudscheduler "cloud.google.com/go/scheduler/apiv1"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"google.golang.org/api/pubsub/v1"
	"google.golang.org/genproto/googleapis/cloud/location"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/parallel"
)

// TickSchedule is the cron schedule of both jobs.
const TickSchedule = "* * * * *"

// ErrNoRegion means that no region was given and no job exists to infer it from.
var ErrNoRegion = errors.New("no Scheduler jobs exist yet: set --region to create them")

// scheduledFunctions lists ScaleUp first, so that a partial update never enables sleeps without wakes.
var scheduledFunctions = []deployment.Function{deployment.ScaleUp, deployment.ScaleDown}

// Client accesses the jobs and subscriptions of one deployment.
type Client struct {
	api     *cloudscheduler.CloudSchedulerClient
	pubsub  *pubsub.Service
	project deployment.Project
}

// NewClient returns a client for the deployment in project. It makes no API call.
func NewClient(ctx context.Context, conn gcp.Connection, project deployment.Project) (*Client, error) {
	api, schedulerErr := cloudscheduler.NewCloudSchedulerRESTClient(ctx, conn.GetClientOptions("cloudscheduler", "")...)
	subscriptions, pubsubErr := pubsub.NewService(ctx, conn.GetClientOptions("pubsub", "/")...)
	return &Client{api, subscriptions, project}, errors.Join(schedulerErr, pubsubErr)
}

func (c *Client) formatParent(region string) string {
	return "projects/" + string(c.project) + "/locations/" + region
}

// GetJob returns the job of function in region.
func (c *Client) GetJob(ctx context.Context, region string, function deployment.Function) (*schedulerpb.Job, error) {
	return c.api.GetJob(ctx, &schedulerpb.GetJobRequest{Name: c.formatParent(region) + "/jobs/" + string(function)})
}

// findJob is like GetJob, but returns nil if the job does not exist.
func (c *Client) findJob(ctx context.Context, region string, function deployment.Function) (*schedulerpb.Job, error) {
	job, err := c.GetJob(ctx, region, function)
	if err == nil || gcp.IsNotFound(err) {
		return job, nil
	}
	return nil, fmt.Errorf("reading Scheduler job %s: %w", function, err)
}

// findRegion returns the region that contains either job. Scheduler cannot list jobs across regions.
func (c *Client) findRegion(ctx context.Context) (string, error) {
	var regions []string
	for region, err := range c.api.ListLocations(ctx, &location.ListLocationsRequest{Name: "projects/" + string(c.project)}).All() {
		if err != nil {
			return "", fmt.Errorf("listing Scheduler regions (set --region to skip this call): %w", err)
		}
		regions = append(regions, region.GetLocationId())
	}
	hasJob, errs := make([]bool, len(regions)), make([]error, len(regions))
	parallel.ForEach(regions, len(regions), func(i int, region string) {
		for _, function := range scheduledFunctions {
			job, err := c.findJob(ctx, region, function)
			if hasJob[i], errs[i] = job != nil, err; job != nil || err != nil {
				return
			}
		}
	})
	// An organization policy can deny some regions, so errs matters only if no job is found.
	switch i := slices.Index(hasJob, true); {
	case i < 0:
		return "", cmp.Or(cmp.Or(errs...), ErrNoRegion)
	case slices.Contains(hasJob[i+1:], true):
		return "", errors.New("several regions contain curfew's Scheduler jobs: select one with --region and delete the other jobs")
	default:
		return regions[i], nil
	}
}
