package gcp

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// headerTransport sets the quota project, as the transport of the application default credentials does.
type headerTransport struct {
	quotaProject string
	next         http.RoundTripper
}

func (t headerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set(quotaProjectHeader, t.quotaProject)
	return t.next.RoundTrip(request)
}

func TestQuotaProjectErrorIncludesFix(t *testing.T) {
	for name, test := range map[string]struct{ quotaProject, reason, consumer, expectedFix string }{
		"API disabled in the quota project":      {"personal", "SERVICE_DISABLED", "personal", "gcloud services enable container.googleapis.com --project=personal"},
		"API disabled in a project number":       {"personal", "SERVICE_DISABLED", "1234", "set-quota-project"},
		"no permission to use the quota project": {"personal", "USER_PROJECT_DENIED", "personal", "may not use their quota project personal"},
		"API disabled in the resource's project": {"personal", "SERVICE_DISABLED", "pay-dev", ""},
		"no quota project":                       {"", "SERVICE_DISABLED", "1234", ""},
		"another permission error":               {"personal", "IAM_PERMISSION_DENIED", "personal", ""},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusForbidden)
				fmt.Fprintf(w, `{"error": {"code": 403, "message": "original message", "status": "PERMISSION_DENIED", "details": [{
					"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": %q, "domain": "googleapis.com",
					"metadata": {"service": "container.googleapis.com", "consumer": "projects/%s"}}]}}`, test.reason, test.consumer)
			}))
			defer server.Close()
			conn, err := Connect(t.Context(), server.URL)
			if err != nil {
				t.Fatal(err)
			}
			conn.HTTP.Transport = headerTransport{test.quotaProject, conn.HTTP.Transport}
			services, err := New(t.Context(), "ops-tools", conn, clock.System{}, slog.New(slog.DiscardHandler))
			if err != nil {
				t.Fatal(err)
			}
			_, gkeErr := services.GKE.ObserveCluster(t.Context(), cluster.Ref{Project: "pay-dev", Location: "us-east1", Name: "dev"})
			if code := resource.GetErrorCode(gkeErr); code != resource.PermissionDenied {
				t.Errorf("error code is %v, expected PermissionDenied", code)
			}
			for _, err := range []error{gkeErr, getError(services.State.Stat(t.Context(), "config.yaml"))} {
				message := fmt.Sprint(err)
				if !strings.Contains(message, "original message") || !strings.Contains(message, test.expectedFix) ||
					strings.Contains(message, "set-quota-project") != (test.expectedFix != "") {
					t.Errorf("error is %q, expected the original message and the fix %q", message, test.expectedFix)
				}
			}
		})
	}
}
