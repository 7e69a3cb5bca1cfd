package console_test

import (
	"encoding/json/v2"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/functions/console"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/verified"
)

const (
	paymentsCluster = "pay-dev/europe-west3/dev"
	webCluster      = "pay-dev/europe-west3/web"
	commonCluster   = "pay-dev/europe-west3/common" // has no team

	admin       = "oncall@example.com"
	member      = "developer@example.com" // of team payments
	groupMember = "designer@example.com"  // of team web, through a nested group
	outsider    = "visitor@example.com"

	testConfig = `
version: 1
admins: [oncall@example.com]
teams:
  payments: {members: [developer@example.com], webhook: payments}
  web: {members: ["group:web@example.com"]}
schedules:
  office: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"], public_holidays: DE}
targets:
  - {project: pay-dev, location: europe-west3, cluster: dev, schedule: office, team: payments, max_hold: 7d}
  - {project: pay-dev, location: europe-west3, cluster: web, schedule: office, team: web}
  - {projects: [pay-dev], labels: {env: dev}, schedule: office}
`
)

// testEnv runs all functions on the emulator, from 19:00 in Berlin on Monday 22 March 2027. The console has
// only the permissions of a real deployment, and the test fails if it attempts anything else.
type testEnv struct {
	*sandbox.Deployment
	t        *testing.T
	function *sandbox.ConsoleFunction
	logPath  string
}

func newTestEnv(t *testing.T, extraClusters ...emulator.Cluster) *testEnv {
	t.Helper()
	start := time.Date(2027, time.March, 22, 18, 0, 0, 0, time.UTC)
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: start.Add(-time.Minute), NoHistory: true})
	env := &testEnv{t: t, logPath: filepath.Join(t.TempDir(), "log")}
	logFile, err := os.Create(env.logPath)
	env.expectNoError(err)
	t.Cleanup(func() { cloud.Close(); logFile.Close() })
	env.Deployment, err = sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{TickSchedule: "*/15 * * * *", Log: slog.New(slog.NewTextHandler(logFile, nil))})
	env.expectNoError(err)
	for _, name := range []string{paymentsCluster, webCluster} {
		extraClusters = append(extraClusters, emulator.NewCluster(name, emulator.NewPool("main", 1)))
	}
	env.expectNoError(cloud.AddClusters(append(extraClusters, emulator.NewCluster(commonCluster, emulator.NewPool("main", 1)).WithLabel("env", "dev"))...))
	env.expectNoError(env.SetConfig(testConfig))
	cloud.SetGroupDirectory(newGroupDirectory())
	cloud.SetAuthorizer(func(caller, permission, resource string) bool {
		isAllowed := caller != sandbox.GetServiceAccount(deployment.Console) || isConsolePermission(permission, resource)
		if !isAllowed {
			t.Errorf("the console attempted %s on %s", permission, resource)
		}
		return isAllowed
	})
	env.function, err = env.DeployConsole(t.Context())
	env.expectNoError(err)
	cloud.AdvanceTo(start)
	return env
}

func newGroupDirectory() emulator.GroupDirectory {
	return emulator.GroupDirectory{Members: map[string][]string{"web@example.com": {"design@example.com"}, "design@example.com": {groupMember}}}
}

func isConsolePermission(permission, resource string) bool {
	switch permission {
	case "storage.objects.create":
		return strings.Contains(resource, sandbox.Project.WorkBucket()+"/objects/"+verified.ObjectPrefix)
	case "pubsub.topics.publish":
		return resource != sandbox.Project.Topic(deployment.Audit)
	}
	return strings.HasSuffix(permission, ".get") || strings.HasSuffix(permission, ".list")
}

func (env *testEnv) expectNoError(err error) {
	env.t.Helper()
	if err != nil {
		env.t.Fatal(err)
	}
}

// serve sends r through IAP as user, and lets the functions handle any message that results.
func (env *testEnv) serve(user string, r *http.Request) *httptest.ResponseRecorder {
	env.t.Helper()
	response := httptest.NewRecorder()
	env.function.ServeAs(response, r, user)
	env.Cloud.Advance(2 * time.Second)
	if strings.HasPrefix(r.URL.Path, "/api/") {
		expectDocumentedResponse(env.t, r, response)
	}
	return response
}

// getPage returns the body of a response with status 200.
func (env *testEnv) getPage(user, path string) string {
	env.t.Helper()
	return env.expectStatus(env.serve(user, httptest.NewRequest(http.MethodGet, path, nil)), http.StatusOK)
}

func (env *testEnv) expectStatus(response *httptest.ResponseRecorder, expected int) (body string) {
	env.t.Helper()
	if response.Code != expected {
		env.t.Fatalf("status %d, expected %d: %s", response.Code, expected, response.Body)
	}
	return response.Body.String()
}

func newFormRequest(form url.Values) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/requests", strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

// submitForm submits form as member, and returns the path to which the form redirects.
func (env *testEnv) submitForm(form url.Values) string {
	env.t.Helper()
	response := env.serve(member, newFormRequest(form))
	env.expectStatus(response, http.StatusSeeOther)
	return response.Header().Get("Location")
}

func (env *testEnv) postJSON(user, body string) *httptest.ResponseRecorder {
	env.t.Helper()
	return env.serve(user, httptest.NewRequest(http.MethodPost, "/api/v1/requests", strings.NewReader(body)))
}

// sendRequest returns the ID of an accepted request.
func (env *testEnv) sendRequest(user, body string) string {
	env.t.Helper()
	return decodeJSON[console.AcceptedResponse](env, env.expectStatus(env.postJSON(user, body), http.StatusAccepted)).ID
}

func decodeJSON[T any](env *testEnv, text string) (value T) {
	env.t.Helper()
	env.expectNoError(json.Unmarshal([]byte(text), &value))
	return value
}

func (env *testEnv) getStatus(target string) service.TargetStatus {
	env.t.Helper()
	return decodeJSON[service.TargetStatus](env, env.getPage(outsider, "/api/v1/targets/"+target))
}

// listRequestRecords returns the records of accepted and rejected requests, once the outboxes are flushed.
func (env *testEnv) listRequestRecords() []audit.Record {
	env.t.Helper()
	env.Cloud.Advance(time.Minute)
	records, err := env.ListRecords()
	env.expectNoError(err)
	return slices.DeleteFunc(records, func(r audit.Record) bool { return r.Action != audit.Request })
}

func (env *testEnv) countStoredRequests() int {
	return len(env.Cloud.ListObjects(sandbox.Project.WorkBucket(), verified.ObjectPrefix))
}

func (env *testEnv) readLog() string {
	env.t.Helper()
	data, err := os.ReadFile(env.logPath)
	env.expectNoError(err)
	return string(data)
}

func expectContains(t *testing.T, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			t.Errorf("expected %q in:\n%s", substring, text)
		}
	}
}
