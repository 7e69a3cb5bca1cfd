package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"example.com/curfew/functions/console"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/service"
)

func (env *testEnv) expectProgress(requestID, expected string) console.RequestProgress {
	env.t.Helper()
	progress := decodeJSON[console.RequestProgress](env, env.getPage(member, "/api/v1/requests/"+requestID))
	if string(progress.Status) != expected {
		env.t.Errorf("progress %+v, expected status %s", progress, expected)
	}
	return progress
}

func TestJobWakesTargetAndWaitsUntilItIsReady(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.Cloud.Advance(80 * time.Minute)
	targets := decodeJSON[[]service.TargetStatus](env, env.getPage(outsider, "/api/v1/targets"))
	if len(targets) != 3 || targets[1].Team != "payments" || targets[1].Phase != "asleep" || *targets[1].RunningNodeCount != 0 {
		t.Fatalf("targets %+v, expected the second of three to be the sleeping cluster of payments", targets)
	}
	env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{10 * time.Second} })
	id := env.sendRequest(member, `{"action":"wake","cluster":"dev","for":"2h"}`)
	env.expectProgress(id, "queued")
	env.Cloud.Advance(20 * time.Second)
	env.expectProgress(id, "in_progress")
	env.Cloud.Advance(10 * time.Minute)
	env.expectProgress(id, "completed")

	cancelID := env.sendRequest(member, `{"action":"cancel","cluster":"dev","cancel":"`+id+`"}`)
	env.Cloud.Advance(10 * time.Minute)
	env.expectProgress(cancelID, "completed")
	if status := env.getStatus(url.PathEscape(paymentsCluster)); status.Phase != "asleep" {
		t.Errorf("phase %s after the cancellation, expected asleep", status.Phase)
	}
}

func TestProgressReportsRejectionByTheFunction(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{10 * time.Second} })
	id := env.sendRequest(member, `{"action":"wake","cluster":"dev","for":"3d"}`)
	env.expectNoError(env.SetConfig(strings.Replace(testConfig, "max_hold: 7d", "max_hold: 1d", 1)))
	env.Cloud.Advance(time.Minute)
	expectContains(t, env.expectProgress(id, "failed").Message, "max_hold")
}

func TestInvalidRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	for _, test := range []struct {
		body, expectedError string
		expectedStatus      int
	}{
		{`wake`, "JSON object", http.StatusBadRequest},
		{`{"cluster":"dev"}`, "action must be", http.StatusBadRequest},
		{`{"action":"wake"}`, "cluster", http.StatusBadRequest},
		{`{"action":"wake","cluster":"dev","fro":"1h"}`, "unknown key", http.StatusBadRequest},
		{`{"action":"wake","cluster":"dev","for":"long"}`, "not a duration", http.StatusBadRequest},
		{`{"action":"wake","cluster":"dev","for":"8d"}`, "max_hold", http.StatusBadRequest},
		{`{"action":"wake","cluster":"dev","resume":true}`, "resume", http.StatusBadRequest},
		{`{"action":"wake","cluster":"dev","reason":"` + strings.Repeat("x", 1<<20) + `"}`, "limited to", http.StatusBadRequest},
		{`{"action":"wake","cluster":"prod"}`, "prod", http.StatusNotFound},
		{`{"action":"wake","target":"tools"}`, "tools", http.StatusNotFound},
		{`{"action":"wake","cluster":"dev","namespace":"shop"}`, "shop", http.StatusNotFound},
	} {
		expectContains(t, env.expectStatus(env.postJSON(admin, test.body), test.expectedStatus), test.expectedError)
	}
	for _, path := range []string{"/api/v1/targets/prod", "/api/v1/targets/A/B", "/api/v1/requests/123", "/api/v2/targets"} {
		env.expectStatus(env.serve(admin, httptest.NewRequest(http.MethodGet, path, nil)), http.StatusNotFound)
	}
	if count := env.countStoredRequests(); count != 0 {
		t.Errorf("%d requests were stored", count)
	}
}

func TestFailedPublishIsReported(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.Cloud.SetFaultInjector(func(call emulator.Call) emulator.Fault {
		if call.Method == "pubsub.Publish" {
			return emulator.Fault{Kind: emulator.FaultError}
		}
		return emulator.Fault{}
	})
	expectContains(t, env.expectStatus(env.postJSON(member, `{"action":"wake","cluster":"dev"}`), http.StatusServiceUnavailable), "may not have been sent")
}
