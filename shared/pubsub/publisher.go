package pubsub

import (
	"context"
	"fmt"
	"slices"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2"

	"example.com/curfew/shared/deployment"
)

const (
	publishTimeout = 5 * time.Second
	// A publish request is limited to 10 MB, and curfew's messages are a few kB each.
	messagesPerCall = 200
)

// Publisher publishes to curfew's topics.
type Publisher struct {
	Client  *pubsub.TopicAdminClient
	Project deployment.Project
}

// Publish sends messages to the topic that triggers function, and returns their IDs.
// It does not retry: callers rely on the next tick or on redelivery.
func (p Publisher) Publish(ctx context.Context, function deployment.Function, messages ...Message) ([]string, error) {
	var ids []string
	for chunk := range slices.Chunk(messages, messagesPerCall) {
		request := &pubsubpb.PublishRequest{Topic: p.Project.Topic(function)}
		for _, m := range chunk {
			request.Messages = append(request.Messages, &pubsubpb.PubsubMessage{Data: m.Data, Attributes: m.Attributes})
		}
		response, err := p.Client.Publish(ctx, request, gax.WithTimeout(publishTimeout), gax.WithRetry(nil))
		if err != nil {
			return ids, fmt.Errorf("publishing to %s: %w", request.Topic, err)
		}
		ids = append(ids, response.GetMessageIds()...)
	}
	return ids, nil
}
