package auditlog_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/deployment"
)

func TestOutboxKeepsRecordsUntilTheyAreStored(t *testing.T) {
	const recordCount = 120 // exceeds the size of one flush
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime})
	t.Cleanup(cloud.Close)
	d, err := sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{NoJobs: true})
	if err != nil {
		t.Fatal(err)
	}
	services, err := d.NewServices(t.Context(), "sender")
	if err != nil {
		t.Fatal(err)
	}
	publisher := auditlog.Publisher{PubSub: services.Publisher, Bucket: services.Audit, StateBucket: services.State}
	var publishedCount atomic.Int64
	cloud.Subscribe(sandbox.Project.Topic(deployment.Audit), "counter", func(context.Context, emulator.Message) error {
		publishedCount.Add(1)
		return nil
	})
	var outbox audit.Outbox
	for i := range recordCount {
		outbox.Add(audit.Record{ID: fmt.Sprint(i), Time: cloud.Now(), Action: audit.Difference})
	}
	countPending := func() int {
		pending, err := auditlog.ReadPendingRecords(t.Context(), services.State, outbox)
		if err != nil {
			t.Fatal(err)
		}
		return len(pending)
	}
	flushFor := func(duration time.Duration) (failureCount int) {
		for end := cloud.Now().Add(duration); cloud.Now().Before(end); cloud.Advance(10 * time.Second) {
			if outbox.IsFlushDue(cloud.Now()) && publisher.Flush(t.Context(), &outbox, 0, cloud.Now()) != nil {
				failureCount++
			}
		}
		return failureCount
	}

	cloud.SetFaultInjector(func(emulator.Call) emulator.Fault {
		return emulator.Fault{Kind: emulator.FaultError, Status: http.StatusForbidden}
	})
	if failureCount := flushFor(30 * time.Minute); failureCount == 0 || failureCount > 15 || len(outbox.Records) != recordCount {
		t.Fatalf("topic unavailable: %d failures in 30 minutes, %d records in the outbox", failureCount, len(outbox.Records))
	}
	cloud.SetFaultInjector(nil)

	d.Triggers[deployment.Audit].SetRetry(false)
	d.Triggers[deployment.Audit].SetUnavailable(true)
	if flushFor(10 * time.Minute); publishedCount.Load() == 0 || countPending() != recordCount {
		t.Fatalf("messages dropped: %d published, %d records pending", publishedCount.Load(), countPending())
	}
	d.Triggers[deployment.Audit].SetUnavailable(false)

	flushFor(15 * time.Minute)
	if stored, err := d.ListRecords(); err != nil || len(stored) != recordCount || len(outbox.Records) > 0 {
		t.Errorf("%d records stored, %d in the outbox, error %v", len(stored), len(outbox.Records), err)
	}
}
