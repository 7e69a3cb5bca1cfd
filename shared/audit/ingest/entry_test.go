package ingest

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
)

const (
	poolName  = "projects/pay-dev/zones/europe-west3/clusters/dev/nodePools/main"
	groupName = "projects/123456/zones/europe-west3-a/instanceGroupManagers/gke-dev-main-3f9a1c2e-grp"
)

func newFirstEntry(method, resource, request string) []byte {
	return fmt.Appendf(nil, `{"timestamp":"2027-03-01T18:00:00Z","operation":{"id":"op","first":true},"resource":{"labels":{"project_id":"pay-dev"}},
		"protoPayload":{"methodName":%q,"resourceName":%q,"request":%s,"authenticationInfo":{"principalSubject":"principal://ci"}}}`, method, resource, request)
}

func TestParseEntryExtractsRequestedChange(t *testing.T) {
	newZoneSetting := func(n int) audit.Setting { return audit.Setting{Nodes: cluster.ZoneSizes{"europe-west3-a": n}} }
	for _, c := range []struct {
		method, resource, request string
		action                    audit.Action
		after                     audit.Setting
	}{
		{"google.container.v1beta1.ClusterManager.SetNodePoolSize", poolName, `{}`, audit.Resize, audit.Setting{NodeCount: new(0)}},
		{"google.container.v1.ClusterManager.SetNodePoolAutoscaling", poolName, `{"autoscaling":{}}`,
			audit.Autoscaling, audit.Setting{Autoscaling: &cluster.Autoscaling{}}},
		{"google.container.v1.ClusterManager.UpdateCluster", poolName, `{"update":{"desiredNodePoolAutoscaling":{"enabled":true,"totalMaxNodeCount":4,"locationPolicy":2,"new":1}}}`,
			audit.Autoscaling, audit.Setting{Autoscaling: &cluster.Autoscaling{Enabled: true, TotalMax: 4, LocationPolicy: "ANY"}}},
		{"google.container.v1.ClusterManager.UpdateCluster", poolName, `{"update":{"desiredClusterAutoscaling":{}}}`,
			audit.AutoProvisioning, audit.Setting{AutoProvisioning: jsontext.Value(`{}`)}},
		{"google.container.v1.ClusterManager.UpdateCluster", poolName, `{"update":{"desiredMasterVersion":"latest"}}`, "", audit.Setting{}},
		{"beta.compute.instanceGroupManagers.resize", groupName, `{"size":"3"}`, audit.ResizeGroup, newZoneSetting(3)},
		{"v1.compute.instanceGroupManagers.resize", groupName, `{"size":0}`, audit.ResizeGroup, newZoneSetting(0)},
		{"v1.compute.instanceGroupManagers.resize", groupName, `{}`, audit.ResizeGroup, audit.Setting{}},
		{"v1.compute.instanceGroupManagers.resize", "projects/p/zones/z/instanceGroupManagers/web", `{"size":1}`, "", audit.Setting{}},
		{"google.pubsub.v1.Publisher.CreateTopic", "projects/p/topics/t", `{"size":[]}`, "", audit.Setting{}},
	} {
		e, relevant, err := ParseEntry(newFirstEntry(c.method, c.resource, c.request))
		if err != nil || relevant != (c.action != "") || e.Action != c.action || !cmp.Equal(e.After, c.after) {
			t.Errorf("%s %s: actual %+v, %t, %v", c.method, c.request, e, relevant, err)
		}
		if relevant && (e.Principal != "principal://ci" || e.Cluster.Project+e.Group.Project != "pay-dev") {
			t.Errorf("%s: actual %+v", c.method, e)
		}
	}
}

func TestParseRecordedEntries(t *testing.T) {
	data, err := os.ReadFile("../../../../shared/recorded/8-audit-log-entries.json")
	if err != nil {
		t.Skip("recorded entries not found in ../shared/recorded")
	}
	var entries []jsontext.Value
	if err := json.Unmarshal(data, &entries); err != nil {
		t.Fatal(err)
	}
	var parsed []Entry
	for _, entry := range entries {
		if e, relevant, err := ParseEntry(entry); err != nil {
			t.Fatal(err)
		} else if relevant {
			parsed = append(parsed, e)
		}
	}
	if len(parsed) != 2 || parsed[0].getRecordID() != parsed[1].getRecordID() {
		t.Fatalf("expected the two entries of one operation without the rejected call; actual %+v", parsed)
	}
	at := time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	expected := audit.Record{
		Format: 1, ID: parsed[0].getRecordID(), Time: at, StartedAt: at, Pool: "default-pool", Action: audit.DeletePool, Outcome: audit.Succeeded,
		Cluster:   cluster.Ref{Project: "project-id", Location: "us-central1-a", Name: "gke-basic-1"},
		Operation: "operation-1726191433631-f35aa16e-345f-4a0f-8091-ec613f0635c2",
		Cause:     audit.External, Actor: "user@example.com",
	}
	if diff := cmp.Diff(expected, operation{parsed[0], parsed[1]}.buildRecord()); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

// An accepted entry must produce a storable record, or Pub/Sub would redeliver it for a day.
func FuzzParse(f *testing.F) {
	f.Add(newFirstEntry("google.container.v1.ClusterManager.SetNodePoolSize", poolName, `{"nodeCount":2}`))
	f.Add(newFirstEntry("google.container.v1.ClusterManager.CreateNodePool", poolName, `{"nodePool":{"name":"a","autoscaling":{"enabled":true}}}`))
	f.Add(newFirstEntry("v1.compute.instanceGroupManagers.resize", groupName, `{"size":"3"}`))
	f.Add(newFirstEntry("v1.compute.instances.stop", "projects/pay-dev/zones/europe-west3-a/instances/bastion", `{}`))
	f.Add(newFirstEntry("cloudsql.instances.update", "projects/pay-dev/instances/main-db", `{"body":{"settings":{"activationPolicy":"NEVER"}}}`))
	f.Add([]byte(`{"timestamp":"1960-01-01T00:00:00Z","operation":{"id":"op","last":true},
		"protoPayload":{"methodName":"v1.ClusterManager.DeleteNodePool","resourceName":"` + poolName + `"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		e, relevant, err := ParseEntry(data)
		if err != nil || !relevant || e.Action == "" {
			return
		}
		e.Group.deriveCandidateClusters()
		if _, err := json.Marshal(e); err != nil {
			t.Fatal(err)
		}
		encoded, err := operation{e, e}.buildRecord().Encode()
		if err == nil {
			_, err = audit.Decode(encoded)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestParseEntryIdentifiesStartsAndStops(t *testing.T) {
	const database, vm = "projects/123456/instances/main-db", "projects/pay-dev/zones/europe-west3-a/instances/bastion"
	for _, c := range []struct{ method, resource, request, expected string }{
		{"cloudsql.instances.update", database, `{"body":{"settings":{"activationPolicy":"NEVER"}}}`, "stop database pay-dev/main-db"},
		{"cloudsql.instances.update", database, `{"body":{"settings":{"activationPolicy":"ALWAYS"}}}`, "start database pay-dev/main-db"},
		{"cloudsql.instances.update", database, `{"body":{"settings":{"tier":"db-g1-small"}}}`, "ignored"},
		{"v1.compute.instances.start", vm, `{}`, "start vm pay-dev/europe-west3-a/bastion"},
		{"beta.compute.instances.stop", vm, `{}`, "stop vm pay-dev/europe-west3-a/bastion"},
		{"v1.compute.instances.startWithEncryptionKey", vm, `{}`, "ignored"},
		{"v1.compute.instances.stop", database, `{}`, "invalid"},
	} {
		e, isRelevant, err := ParseEntry(newFirstEntry(c.method, c.resource, c.request))
		actual := fmt.Sprint(e.Action, " ", e.Kind, " ", e.Resource)
		if err != nil {
			actual = "invalid"
		} else if !isRelevant {
			actual = "ignored"
		}
		if actual != c.expected {
			t.Errorf("%s %s: actual %q, expected %q", c.method, c.request, actual, c.expected)
		}
	}
}
