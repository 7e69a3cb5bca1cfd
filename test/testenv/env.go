// Package testenv is the environment for deployment tests: an emulator that enforces
// IAM, and a reference deployment that is created without gcloud. The tests in
// test/e2e verify that the script and the Terraform module create the same deployment.
package testenv

import (
	"context"
	"encoding/json/v2"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
)

// The test resources. The cluster is in a different project than curfew.
const (
	Project       deployment.Project = "ops-tools"
	Region                           = "europe-west3"
	TargetProject                    = "pay-dev"
	Cluster                          = TargetProject + "/" + Region + "/dev"
	Owner                            = "dev@example.com" // owner of both projects
)

// Env is an emulator with two empty projects and one cluster.
type Env struct {
	Cloud *emulator.Emulator
	Plane *control.Plane
	// Start starts a function revision. By default the function runs in this process.
	Start func(control.Function) (emulator.Subscriber, error)

	t            testing.TB
	mu           sync.Mutex
	webhookPosts []string
}

// New returns an Env that is closed when the test ends. Its cluster has ten nodes in
// a fixed-size pool and an autoscaled pool with different sizes per zone.
func New(t testing.TB, o emulator.Options) *Env {
	t.Helper()
	env := &Env{Cloud: emulator.New(o), t: t}
	t.Cleanup(env.logDiagnosticsAndClose)
	env.Start, env.Plane = env.startInProcess, control.New(env.Cloud, sandbox.NewRuntime(env.startFunction))
	env.Plane.AddProject(string(Project), Owner)
	env.Plane.AddProject(TargetProject, Owner)
	env.ExpectNoError(env.Cloud.AddClusters(emulator.NewCluster(Cluster, emulator.NewPool("main", 2), emulator.NewPool("web", 2, 1, 1).WithInitialNodeCount(1).WithAutoscaling(0, 5))))
	env.Cloud.Handle("POST "+WebhookPath, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a truncated body fails the test that reads it
		env.mu.Lock()
		defer env.mu.Unlock()
		env.webhookPosts = append(env.webhookPosts, string(body))
	}))
	return env
}

// logDiagnosticsAndClose closes the emulator. If the test failed, it first logs the
// functions' warnings and the denied permissions.
func (env *Env) logDiagnosticsAndClose() {
	defer env.Cloud.Close()
	if !env.t.Failed() {
		return
	}
	entries, _ := env.CallAPI(http.MethodPost, "logging/v2/entries:list", JSON{
		"resourceNames": []string{ProjectResource}, "filter": `severity>=WARNING OR textPayload:""`, "orderBy": "timestamp desc", "pageSize": 5,
	})["entries"].([]any)
	for _, entry := range entries {
		env.t.Logf("logged: %v", entry)
	}
	denials := env.Plane.ListDenials()
	env.t.Logf("denied: %v", denials[:min(len(denials), 10)])
}

// WebhookPath is the path of the emulated chat webhook.
const WebhookPath = "/chat/s3cr3t-t0ken"

// ListWebhookPosts returns the request bodies that the webhook has received.
func (env *Env) ListWebhookPosts() []string {
	env.mu.Lock()
	defer env.mu.Unlock()
	return append([]string(nil), env.webhookPosts...)
}

// ExpectNoError fails the test on an error.
func (env *Env) ExpectNoError(err error) {
	env.t.Helper()
	if err != nil {
		env.t.Fatal(err)
	}
}

func (env *Env) startFunction(f control.Function) (emulator.Subscriber, error) {
	subscriber, err := env.Start(f)
	if err != nil {
		env.t.Errorf("starting %s: %v", f.Name, err)
	}
	return subscriber, err
}

func (env *Env) startInProcess(f control.Function) (emulator.Subscriber, error) {
	return sandbox.StartFunction(env.Cloud, f, sandbox.FunctionOptions{Log: gcp.NewLogger(env.Plane.NewLogWriter(f))})
}

// NewConnection returns an in-memory connection to the emulator with the identity caller.
func (env *Env) NewConnection(caller string) gcp.Connection {
	return gcp.Connection{HTTP: env.Cloud.NewClientAs(caller), Endpoint: emulator.GetEndpoint(caller)}
}

// NewServices returns the clients of caller.
func (env *Env) NewServices(caller string) *gcp.Services {
	services, err := gcp.New(context.Background(), Project, env.NewConnection(caller), env.Cloud, gcp.NewLogger(io.Discard))
	env.ExpectNoError(err)
	return services
}

// JSON is the body of a call.
type JSON = map[string]any

// CallAPI sends one request as [Owner] and fails the test on an error. path starts with the API name.
func (env *Env) CallAPI(method, path string, body JSON) control.Resource {
	env.t.Helper()
	data, err := json.Marshal(body)
	env.ExpectNoError(err)
	reply, err := sandbox.CallAPI(env.Cloud, method, emulator.GetEndpoint(Owner)+"/"+path, data)
	env.ExpectNoError(err)
	return reply
}

// ListAuditRecords returns the records in the audit bucket.
func (env *Env) ListAuditRecords() (records []audit.Record) {
	for _, object := range env.Cloud.ListObjects(Project.AuditBucket(), "records/") {
		record, err := audit.Decode(object.Data)
		env.ExpectNoError(err)
		records = append(records, record)
	}
	return records
}

// ExpectNoDenials fails the test for each permission that was denied.
func (env *Env) ExpectNoDenials() {
	env.t.Helper()
	for _, d := range env.Plane.ListDenials() {
		// Cloud Storage checks this permission when an existing record is written again.
		if d.Permission != "storage.objects.delete" || !strings.Contains(d.Resource, "-audit/objects/records/") {
			env.t.Errorf("%s lacks %s on %s", d.Caller, d.Permission, d.Resource)
		}
	}
}
