package kube

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

var testRef = cluster.Ref{Project: "pay-dev", Location: "europe-west3", Name: "dev"}

// handlerTransport serves every request in memory.
type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "application/json")
	h(recorder, r)
	return recorder.Result(), nil
}

func connectToHandler(t *testing.T, handler handlerTransport) Connection {
	t.Helper()
	client := &Client{NewTransport: func(*x509.CertPool) (http.RoundTripper, error) { return handler, nil }}
	connection, err := client.Connect(cluster.Metadata{Ref: testRef, Endpoint: cluster.Endpoint{DNSName: "gke.invalid"}})
	if err != nil {
		t.Fatal(err)
	}
	return connection
}

func TestEndpointSelection(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for name, test := range map[string]struct {
		emulatorURL string
		endpoint    cluster.Endpoint
		expected    string // the URL and whether the cluster's CA is trusted, or a part of the error
	}{
		"DNS before IP": {"", cluster.Endpoint{DNSName: "gke.invalid", PublicIP: "127.0.0.1", CACertificate: ca}, "https://gke.invalid/api/v1/namespaces?limit=500 false"},
		"public IP":     {"", cluster.Endpoint{PublicIP: "127.0.0.1", CACertificate: ca}, "https://127.0.0.1:443/api/v1/namespaces?limit=500 true"},
		"emulator":      {"http://127.0.0.1:1/a", cluster.Endpoint{DNSName: "gke.invalid"}, "http://127.0.0.1:1/a/kubernetes/pay-dev/europe-west3/dev/api/v1/namespaces?limit=500 false"},
		"no endpoint":   {"", cluster.Endpoint{}, "gcloud container clusters update dev --location=europe-west3 --project=pay-dev --enable-dns-access"},
		"no CA":         {"", cluster.Endpoint{PublicIP: "127.0.0.1"}, "not an IP address with a CA certificate"},
		"invalid CA":    {"", cluster.Endpoint{PublicIP: "127.0.0.1", CACertificate: "AAAA"}, "not a PEM certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			var actual string
			client := &Client{EmulatorURL: test.emulatorURL, NewTransport: func(roots *x509.CertPool) (http.RoundTripper, error) {
				return handlerTransport(func(w http.ResponseWriter, r *http.Request) {
					actual = fmt.Sprint(r.URL, " ", roots != nil)
					fmt.Fprint(w, `{"kind":"NamespaceList"}`)
				}), nil
			}}
			if _, err := client.ListNamespaces(t.Context(), cluster.Metadata{Ref: testRef, Endpoint: test.endpoint}); err != nil {
				actual = err.Error()
			}
			if !strings.Contains(actual, test.expected) {
				t.Errorf("got %q, expected %q", actual, test.expected)
			}
		})
	}
}

func TestListNamespacesReadsAllPages(t *testing.T) {
	namespaces, err := connectToHandler(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("continue") == "" {
			fmt.Fprint(w, `{"kind":"NamespaceList","metadata":{"continue":"next"},"items":[{"metadata":{"name":"a","uid":"1","creationTimestamp":null}}]}`)
		} else {
			fmt.Fprint(w, `{"kind":"NamespaceList","items":[{"metadata":{"name":"b","annotations":{"curfew/exclude":"true"}}}]}`)
		}
	}).ListNamespaces(t.Context())
	if err != nil || len(namespaces) != 2 || namespaces[0].UID != "1" || namespaces[0].IsExcluded || !namespaces[1].IsExcluded {
		t.Errorf("got %+v and error %v, expected a, and b with IsExcluded", namespaces, err)
	}
}

func TestListRejectsResponseThatIsNotAList(t *testing.T) {
	for _, body := range []string{`{}`, `<html>`, `{"kind":"NamespaceList","items":[`} {
		if _, err := connectToHandler(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }).ListNamespaces(t.Context()); err == nil {
			t.Errorf("the response %s was accepted as a list", body)
		}
	}
}

func TestErrorCodes(t *testing.T) {
	for _, test := range []struct {
		status   int
		message  string
		expected resource.ErrorCode
	}{
		{401, "Unauthorized", resource.PermissionDenied},
		{403, "User cannot patch resource deployments/scale", resource.PermissionDenied},
		{403, "admission webhook policy.example.com denied the request: frozen", resource.InvalidRequest},
		{403, "GKE Warden authz [denied by managed-namespaces-limitation]", resource.InvalidRequest},
		{404, "not found", resource.NotFound},
		{409, "the object has been modified", resource.Conflict},
		{422, "invalid", resource.InvalidRequest},
		{429, "too many requests", resource.Throttled},
		{500, "failed calling webhook", resource.OutcomeUnknown},
	} {
		callCount := 0
		_, err := connectToHandler(t, func(w http.ResponseWriter, _ *http.Request) {
			callCount++
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(test.status)
			fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"message":%q}`, test.status, test.message)
		}).Patch(t.Context(), Patch{Resource: Namespaces, Name: "a"}, struct{}{})
		if err == nil || resource.GetErrorCode(err) != test.expected || err.Error() != test.message || callCount != 1 {
			t.Errorf("status %d gave %q with code %d after %d calls, expected code %d after one", test.status, err, resource.GetErrorCode(err), callCount, test.expected)
		}
	}
}
