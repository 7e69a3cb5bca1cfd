package audit_test

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/pubsub"
)

const (
	dev       = "pay-dev/europe-west3/dev"
	userEmail = "dev@example.com"
	config    = `
version: 1
schedules:
  office: {timezone: UTC, awake: ["Mon-Fri 07:15-20:00"]}
targets:
  - projects: [pay-dev]
    labels: {env: dev}
    schedule: office
`
)

// getMondayTime returns a time on Monday 1 March 2027. An hour of 24 or more selects a later day.
func getMondayTime(hour, minute int) time.Time {
	return time.Date(2027, time.March, 1, hour, minute, 0, 0, time.UTC)
}

// testEnv runs the three functions on the emulator, with a tick every five minutes.
// The Audit function has the same permissions as in a real deployment.
type testEnv struct {
	*sandbox.Deployment
	t   *testing.T
	log syncBuffer
}

type syncBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func newTestEnv(t *testing.T, behavior emulator.Behavior, extraClusters ...emulator.Cluster) *testEnv {
	t.Helper()
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: getMondayTime(17, 58), Behavior: behavior})
	t.Cleanup(cloud.Close)
	env := &testEnv{t: t}
	var err error
	env.Deployment, err = sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{TickSchedule: "*/5 * * * *", Log: gcp.NewLogger(&env.log)})
	env.expectNoError(err)
	env.expectNoError(cloud.AddClusters(append(extraClusters,
		emulator.NewCluster(dev, emulator.NewPool("main", 2), emulator.NewPool("web", 1, 2, 1).WithAutoscaling(0, 5)).WithLabel("env", "dev"))...))
	env.expectNoError(env.SetConfig(config))
	cloud.SetAuthorizer(func(caller, permission, resource string) bool {
		verb := strings.TrimPrefix(permission, "storage.objects.")
		switch {
		case caller != sandbox.GetServiceAccount(deployment.Audit):
			return true
		case strings.Contains(resource, sandbox.Project.AuditBucket()):
			return verb == "create" || verb == "get" || verb == "list"
		case strings.Contains(resource, sandbox.Project.StateBucket()):
			return verb == "get"
		}
		return strings.Contains(resource, sandbox.Project.WorkBucket()) || permission == "secretmanager.versions.access"
	})
	cloud.AdvanceTo(getMondayTime(18, 2))
	return env
}

func (env *testEnv) expectNoError(err error) {
	env.t.Helper()
	if err != nil {
		env.t.Fatal(err)
	}
}

func (env *testEnv) routeAuditLogs() {
	env.Cloud.RouteAuditLogs("pay-dev", sandbox.Project.Topic(deployment.Audit))
}

// publishMessage publishes to the audit topic and waits for the delivery.
func (env *testEnv) publishMessage(kind string, data []byte) {
	env.t.Helper()
	attributes := map[string]string{}
	if kind != "" {
		attributes[audit.KindAttribute] = kind
	}
	_, err := env.Cloud.Publish(sandbox.Project.Topic(deployment.Audit), data, attributes)
	env.expectNoError(err)
	env.Cloud.Advance(0)
}

func (env *testEnv) listRecords(keep func(audit.Record) bool) []audit.Record {
	env.t.Helper()
	all, err := env.ListRecords()
	env.expectNoError(err)
	var kept []audit.Record
	for _, r := range all {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

func isExternal(r audit.Record) bool { return r.Cause == audit.External }

func (env *testEnv) listWorkObjects(prefix string) []emulator.Object {
	return env.Cloud.ListObjects(sandbox.Project.WorkBucket(), prefix)
}

// replaceAuditHandler subscribes handle to the audit topic instead of the deployed function.
func (env *testEnv) replaceAuditHandler(handle func(context.Context, event.Event) error) {
	env.Triggers[deployment.Audit].Close()
	env.Cloud.Subscribe(sandbox.Project.Topic(deployment.Audit), "other-audit", func(ctx context.Context, m emulator.Message) (err error) {
		e := event.New()
		e.DataEncoded, err = json.Marshal(map[string]pubsub.Message{"message": {ID: m.ID, PublishedAt: m.PublishTime, Data: m.Data, Attributes: m.Attributes}})
		if err != nil {
			return err
		}
		return handle(ctx, e)
	})
}
