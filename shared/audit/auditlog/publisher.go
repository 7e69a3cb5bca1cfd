package auditlog

import (
	"context"
	"fmt"
	"slices"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/pubsub"
)

// Publisher sends records to the Audit function and confirms that they are stored.
type Publisher struct {
	PubSub      pubsub.Publisher
	Bucket      *gcs.Bucket // the audit bucket
	StateBucket *gcs.Bucket // stores the overflow objects and the outcomes of requests
}

// Publish publishes records to the audit topic.
func (p Publisher) Publish(ctx context.Context, records ...audit.Record) error {
	return p.publishRecords(ctx, nil, records)
}

func (p Publisher) publishRecords(ctx context.Context, republished, unsent []audit.Record) error {
	messages := make([]pubsub.Message, len(republished)+len(unsent))
	for i, record := range slices.Concat(republished, unsent) {
		data, err := record.Encode()
		if err != nil {
			return fmt.Errorf("encoding audit record %s: %w", record.ID, err)
		}
		messages[i] = pubsub.Message{Data: data, Attributes: map[string]string{audit.KindAttribute: audit.KindRecord}}
		if i < len(republished) {
			messages[i].Attributes[audit.RepublishedAttribute] = "true"
		}
	}
	_, err := p.PubSub.Publish(ctx, deployment.Audit, messages...)
	return err
}

// PublishSweep triggers the Audit function's periodic work.
func (p Publisher) PublishSweep(ctx context.Context) error {
	_, err := p.PubSub.Publish(ctx, deployment.Audit, pubsub.Message{Attributes: map[string]string{audit.KindAttribute: audit.KindSweep}})
	return err
}
