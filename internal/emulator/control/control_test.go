package control

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
)

const owner = "dev@example.com"

// newPlane returns a Plane with two projects, and a function that calls it as their owner.
func newPlane(t *testing.T) (*Plane, func(expected int, method, path, body string)) {
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime})
	t.Cleanup(cloud.Close)
	p := New(cloud, nil)
	p.AddProject("ops", owner)
	p.AddProject("pay", owner)
	return p, func(expected int, method, path, body string) {
		t.Helper()
		request, _ := http.NewRequest(method, emulator.GetEndpoint(owner)+path, strings.NewReader(body))
		response, err := cloud.NewClient().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if response.StatusCode != expected {
			t.Fatalf("%s %s: %s, expected %d", method, path, response.Status, expected)
		}
	}
}

func TestFilters(t *testing.T) {
	entry := Resource{"logName": "projects/p/logs/a%2Fb", "severity": "ERROR", "timestamp": "2027-01-01T10:00:00.5Z", "x": map[string]any{"y": "Left.Right"}}
	for text, expected := range map[string]bool{
		``: true, `x.y="left.right"`: true, `x.y="left"`: false, `x.y:"right"`: true, `x.z!="a"`: false, `NOT x.z="a"`: true,
		`x.y=~"^Left[.]"`: true, `x.y=~"^left"`: false, `log_id("a/b")`: true, `log_id("b")`: false,
		`severity>=WARNING`: true, `severity>ERROR`: false, `timestamp>="2027-01-01T10:00:00Z"`: true,
		`severity=INFO AND x.y:"a" OR x.y:"left"`: false, `(severity=INFO AND x.y:"a") OR x.y:"left"`: true, `x.y:"left" severity=INFO`: false,
	} {
		if matches, err := parseFilter(text); err != nil || matches(entry) != expected {
			t.Errorf("%s: error %v, or the result is not %v", text, err, expected)
		}
	}
	for _, text := range []string{`x.y`, `x.y=`, `(x.y="a"`, `x.y="a")`, `x.y=~"("`, `x.y="a" OR`} {
		if _, err := parseFilter(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestBindingRequiresActiveRoleAccountAndAPI(t *testing.T) {
	p, call := newPlane(t)
	const account, role = "worker@ops.iam.gserviceaccount.com", "projects/pay/roles/reader"
	create := func() { call(200, "POST", "/iam/v1/projects/ops/serviceAccounts", `{"accountId":"worker"}`) }
	grant := fmt.Sprintf(`{"policy":{"bindings":[{"role":%q,"members":["serviceAccount:%s"]},{"role":"roles/owner","members":["user:%s"]}]}}`, role, account, owner)
	expectReadAccess := func(when string, expected bool) {
		t.Helper()
		if p.IsAllowed(account, "container.clusters.get", "projects/pay/locations/l/clusters/c") != expected ||
			p.IsAllowed(account, "container.clusters.update", "projects/pay/locations/l/clusters/c") || p.IsAllowed(account, "container.clusters.get", "projects/ops") {
			t.Errorf("%s: expected read access in project pay to be %v, and no other access", when, expected)
		}
	}
	call(200, "POST", "/iam/v1/projects/pay/roles", `{"roleId":"reader","role":{"includedPermissions":["container.clusters.get"]}}`)
	call(400, "POST", "/cloudresourcemanager/v1/projects/pay:setIamPolicy", grant) // no such account
	create()
	call(400, "POST", "/cloudresourcemanager/v1/projects/ops:setIamPolicy", grant) // another project's role
	call(409, "POST", "/cloudresourcemanager/v1/projects/pay:setIamPolicy", `{"policy":{"etag":"stale"}}`)
	call(200, "POST", "/cloudresourcemanager/v1/projects/pay:setIamPolicy", grant)
	expectReadAccess("with the API disabled", false)
	call(200, "POST", "/serviceusage/v1/projects/ops/services/container.googleapis.com:enable", "")
	expectReadAccess("granted", true)
	call(200, "DELETE", "/iam/v1/"+role, "")
	expectReadAccess("with the role deleted", false)
	call(409, "POST", "/iam/v1/projects/pay/roles", `{"roleId":"reader"}`)
	call(200, "POST", "/iam/v1/"+role+":undelete", "")
	expectReadAccess("with the role undeleted", true)
	call(200, "DELETE", "/iam/v1/"+formatAccountName(account), "")
	create()
	expectReadAccess("as a new account of the same name", false)
}

func TestSinkRoutesOnlyMatchingEntriesOfItsProject(t *testing.T) {
	p, call := newPlane(t)
	const topic = "projects/ops/topics/audit"
	actual := make(chan string, 10)
	p.cloud.Subscribe(topic, "reader", func(_ context.Context, m emulator.Message) error { actual <- string(m.Data); return nil })
	call(200, "POST", "/logging/v2/projects/pay/sinks", `{"name":"s","destination":"pubsub.googleapis.com/`+topic+`","filter":"severity=ERROR"}`)
	log := func(project, severity, text string) {
		fmt.Fprintf(p.NewLogWriter(Function{Project: project}), "{\"severity\":%q,\"message\":%q}\n", severity, text)
	}
	log("pay", "ERROR", "before the writer may publish")
	p.Grant(topic, "roles/pubsub.publisher", getSinkWriterEmail("pay"))
	p.Grant(topic, "roles/pubsub.publisher", getSinkWriterEmail("ops"))
	log("ops", "ERROR", "in another project")
	log("pay", "INFO", "filtered out")
	log("pay", "ERROR", "routed")
	p.cloud.Advance(time.Second)
	if n := len(actual); n != 1 || !strings.Contains(<-actual, `"routed"`) {
		t.Errorf("%d entries arrived, expected only the last", n)
	}
}

func TestLogPolicyNotifiesOnlyWhenIncidentOpens(t *testing.T) {
	p, call := newPlane(t)
	const policy = `{"combiner":"OR","conditions":[{"conditionMatchedLog":{"filter":"severity=ERROR"}}]`
	call(400, "POST", "/monitoring/v3/projects/ops/alertPolicies", policy+"}")
	call(200, "POST", "/monitoring/v3/projects/ops/alertPolicies", policy+`,"alertStrategy":{"autoClose":"1800s","notificationRateLimit":{"period":"300s"}}}`)
	for i, step := range []struct {
		after    time.Duration
		expected int
	}{{0, 1}, {20 * time.Minute, 1}, {20 * time.Minute, 1}, {31 * time.Minute, 2}} {
		p.cloud.Advance(step.after)
		fmt.Fprintln(p.NewLogWriter(Function{Project: "ops"}), `{"severity":"ERROR"}`)
		if actual := len(p.ListNotifications()); actual != step.expected {
			t.Errorf("after line %d there are %d notifications, expected %d", i, actual, step.expected)
		}
	}
}
