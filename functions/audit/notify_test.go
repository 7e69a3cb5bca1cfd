package audit_test

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	auditfunction "example.com/curfew/functions/audit"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/notify"
)

const (
	webhookToken = "T0-B0-token"
	webhookURL   = "http://127.0.0.1:9/services/" + webhookToken + "?key=" + webhookToken
)

// webhook is an in-memory chat service.
type webhook struct {
	mu       sync.Mutex
	messages []string
	failure  func(*http.Request) (*http.Response, error)
}

func (h *webhook) RoundTrip(r *http.Request) (*http.Response, error) {
	h.mu.Lock()
	failure := h.failure
	h.mu.Unlock()
	if failure != nil {
		return failure(r)
	}
	var body struct {
		Text string `json:"text"`
	}
	if err := json.UnmarshalRead(r.Body, &body, json.RejectUnknownMembers(true)); err != nil || r.URL.String() != webhookURL {
		return &http.Response{StatusCode: http.StatusBadRequest, Body: http.NoBody}, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.messages = append(h.messages, body.Text)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func (h *webhook) setFailure(failure func(*http.Request) (*http.Response, error)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failure = failure
}

func (h *webhook) listMessages() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.messages)
}

// enableNotifications configures the Audit function with a secret whose value is secretValue.
func (env *testEnv) enableNotifications(all bool, secretValue string) *webhook {
	env.Cloud.Handle("GET /secretmanager/v1/projects/p/secrets/hook/versions/{version}:access", http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		emulator.WriteJSON(out, map[string]any{"payload": map[string][]byte{"data": []byte(secretValue)}})
	}))
	services, err := env.NewServices(env.t.Context(), sandbox.GetServiceAccount(deployment.Audit))
	env.expectNoError(err)
	h := new(webhook)
	env.replaceAuditHandler(auditfunction.NewWithSettings(services, notify.Settings{Secret: "projects/p/secrets/hook/versions/latest", All: all, Transport: h}))
	return h
}

func (env *testEnv) publishAlert(outcome audit.Outcome, detail string) {
	data, err := audit.Record{ID: string(outcome), Time: env.Cloud.Now(), Action: audit.Alert, Outcome: outcome, Alert: "late_wake", Detail: detail}.Encode()
	env.expectNoError(err)
	env.publishMessage(audit.KindRecord, data)
}

func TestIncidentAndRecoveryArePostedOnce(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, emulator.Behavior{})
	h := env.enableNotifications(false, webhookURL+"\n")
	env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{0, 0, 7 * time.Minute} })
	env.Cloud.AdvanceTo(getMondayTime(24+6, 0))
	removeFault := env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Pool: "main"})
	env.Cloud.AdvanceTo(getMondayTime(24+9, 0))
	removeFault()
	env.Cloud.AdvanceTo(getMondayTime(24+10, 0))
	actual := h.listMessages()
	if len(actual) != 2 || !strings.Contains(actual[0], "*curfew alert:*") || !strings.Contains(actual[0], dev) || !strings.Contains(actual[1], "resolved") {
		t.Errorf("actual %q", actual)
	}
}

func TestSleepOfManyClustersIsOneMessage(t *testing.T) {
	t.Parallel()
	var clusters []emulator.Cluster
	for i := range 11 {
		clusters = append(clusters, emulator.NewCluster(fmt.Sprint(dev, i), emulator.NewPool("main", 1)).WithLabel("env", "dev"))
	}
	env := newTestEnv(t, emulator.Behavior{}, clusters...)
	h := env.enableNotifications(true, webhookURL)
	env.Cloud.AdvanceTo(getMondayTime(21, 0))
	if actual := h.listMessages(); len(actual) != 1 || !strings.Contains(actual[0], "Asleep (12)") || !strings.Contains(actual[0], "and 7 more") {
		t.Errorf("actual %q", actual)
	}
}

func TestWebhookFailureLosesNoRecordAndLeaksNoURL(t *testing.T) {
	for name, failure := range map[string]func(*testEnv, *http.Request) (*http.Response, error){
		"returns 404": func(*testEnv, *http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusNotFound, Status: "404 " + webhookToken, Body: io.NopCloser(strings.NewReader(webhookURL))}, nil
		},
		"redirects": func(*testEnv, *http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusFound, Header: http.Header{"Location": {webhookURL}}, Body: http.NoBody}, nil
		},
		"is unreachable": func(*testEnv, *http.Request) (*http.Response, error) { return nil, errors.New("dial " + webhookURL) },
		"hangs": func(env *testEnv, r *http.Request) (*http.Response, error) {
			if len(env.Cloud.ListObjects(sandbox.Project.AuditBucket(), "")) == 0 {
				env.t.Error("the webhook was called before the record was stored")
			}
			<-r.Context().Done()
			return nil, r.Context().Err()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := newTestEnv(t, emulator.Behavior{})
			h := env.enableNotifications(false, webhookURL)
			h.setFailure(func(r *http.Request) (*http.Response, error) { return failure(env, r) })
			env.publishAlert(audit.Raised, "late")
			env.Cloud.Advance(time.Second)
			env.publishAlert(audit.Cleared, "resolved")
			if n := len(env.listRecords(func(audit.Record) bool { return true })); n != 2 {
				t.Errorf("%d records are stored", n)
			}
			h.setFailure(nil)
			env.Cloud.Advance(30 * time.Minute)
			if actual := h.listMessages(); len(actual) != 2 || !strings.Contains(actual[0], "*curfew alert:*") {
				t.Errorf("unexpected messages after the webhook recovered: %q", actual)
			}
			written := env.log.String()
			for _, object := range env.Cloud.GetHistory().Objects {
				written += string(object.Data)
			}
			if strings.Contains(written, webhookToken) || !strings.Contains(written, "was not delivered") {
				t.Errorf("expected a warning, and no webhook URL in the log or the buckets:\n%s", env.log.String())
			}
		})
	}
}

func TestNonLoopbackWebhookIsRejectedWithEmulator(t *testing.T) {
	for _, stored := range []string{"", "https://chat.example.com/" + webhookToken, "%zz" + webhookToken} {
		env := newTestEnv(t, emulator.Behavior{})
		env.enableNotifications(false, stored).setFailure(func(*http.Request) (*http.Response, error) {
			t.Errorf("posted to %q", stored)
			return nil, errors.ErrUnsupported
		})
		env.publishAlert(audit.Raised, "late")
		if log := env.log.String(); strings.Contains(log, webhookToken) || !strings.Contains(log, "must contain only") {
			t.Errorf("log: %s", log)
		}
	}
}

func TestChatMessageEscapesMarkup(t *testing.T) {
	env := newTestEnv(t, emulator.Behavior{})
	h := env.enableNotifications(false, webhookURL)
	env.publishAlert(audit.Raised, "` <!channel> <users/all> <http://example.com|pay here>\r*bold*\n"+strings.Repeat(strings.Repeat("é", 900)+"\n", 50))
	actual := h.listMessages()
	if len(actual) != 1 || len(actual[0]) > 4096 {
		t.Fatalf("actual %q", actual)
	}
	if line, expected := strings.Split(actual[0], "\n")[1], "`' ‹!channel› ‹users/all› ‹http://example.com|pay here› *bold*`"; line != expected {
		t.Errorf("actual %s, expected %s", line, expected)
	}
}

func TestDeletionOfASleepingClusterIsNotPostedAsAFailedWake(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, emulator.Behavior{})
	env.Cloud.AdvanceTo(getMondayTime(21, 0))
	h := env.enableNotifications(true, webhookURL)
	env.expectNoError(env.Cloud.NewActor(userEmail).DeleteCluster(dev))
	env.Cloud.AdvanceTo(getMondayTime(24+8, 0))
	if actual := strings.Join(h.listMessages(), "\n"); !strings.Contains(actual, "Deleted while not awake (1)") || strings.Contains(actual, "Failed to wake") {
		t.Errorf("unexpected messages %q", actual)
	}
}
