package scheduler

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"

	"google.golang.org/api/pubsub/v1"

	"example.com/curfew/deploy"
	"example.com/curfew/shared/deployment"
)

// AckDeadlineSeconds is the maximum that Pub/Sub allows, and exceeds the function timeout.
const AckDeadlineSeconds = 600

// ErrNoSubscription means that a function's topic has no subscription created by Eventarc.
var ErrNoSubscription = errors.New("the topic has no trigger subscription")

// SubscriptionUpdate is a trigger subscription whose ack deadline is shorter than the function
// timeout, so that Pub/Sub redelivers a message while the function still processes it.
type SubscriptionUpdate struct {
	Name                      string // projects/P/subscriptions/ID
	CurrentAckDeadlineSeconds int64
}

// CompareSubscriptions returns the updates that the trigger subscriptions of function need.
func (c *Client) CompareSubscriptions(ctx context.Context, function deployment.Function) (updates []SubscriptionUpdate, err error) {
	triggerID := regexp.MustCompile(`^eventarc-[a-z]+-[a-z]+[0-9]+-` + regexp.QuoteMeta(string(function)) + `-`)
	var names []string
	err = c.pubsub.Projects.Topics.Subscriptions.List(c.project.Topic(function)).Pages(ctx, func(page *pubsub.ListTopicSubscriptionsResponse) error {
		for _, name := range page.Subscriptions {
			if triggerID.MatchString(path.Base(name)) {
				names = append(names, name)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the subscriptions of topic %s: %w", function, err)
	} else if len(names) == 0 {
		return nil, ErrNoSubscription
	}
	for _, name := range names {
		subscription, err := c.pubsub.Projects.Subscriptions.Get(name).Context(ctx).Do()
		if err != nil {
			return nil, fmt.Errorf("reading subscription %s: %w", path.Base(name), err)
		} else if subscription.AckDeadlineSeconds < deploy.LoadManifest().Limits.TimeoutSeconds {
			updates = append(updates, SubscriptionUpdate{name, subscription.AckDeadlineSeconds})
		}
	}
	return updates, nil
}

func (c *Client) updateSubscription(ctx context.Context, update SubscriptionUpdate) error {
	request := &pubsub.UpdateSubscriptionRequest{UpdateMask: "ackDeadlineSeconds", Subscription: &pubsub.Subscription{AckDeadlineSeconds: AckDeadlineSeconds}}
	_, err := c.pubsub.Projects.Subscriptions.Patch(update.Name, request).Context(ctx).Do()
	return err
}
