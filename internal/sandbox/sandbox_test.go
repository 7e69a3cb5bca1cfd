package sandbox

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
)

func openSandbox(t testing.TB, o Options) *Sandbox {
	t.Helper()
	o.Speed, o.Log = 40, io.Discard
	o.Fleet.Clusters = []emulator.Cluster{emulator.NewCluster("pay-dev/europe-west3/dev", emulator.NewPool("main", 1))}
	s, err := Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func TestOnlyAnEmptySandboxEnforcesIAM(t *testing.T) {
	for _, isEmpty := range []bool{false, true} {
		s := openSandbox(t, Options{Empty: isEmpty})
		_, isDeployed := s.plane.GetFunction("projects/curfew-demo/locations/europe-west3/functions/curfew-scaleup")
		const clusters = "/container/v1/projects/pay-dev/locations/-/clusters"
		_, ownerErr := CallAPI(s.cloud, http.MethodGet, emulator.GetEndpoint(User)+clusters, nil)
		_, strangerErr := CallAPI(s.cloud, http.MethodGet, emulator.GetEndpoint("stranger@example.com")+clusters, nil)
		if isDeployed == isEmpty || ownerErr != nil || (strangerErr != nil) != isEmpty {
			t.Errorf("with Empty=%t: deployed=%t, owner's error %v, stranger's error %v", isEmpty, isDeployed, ownerErr, strangerErr)
		}
	}
}

// writeKubeconfig writes a kubeconfig with one cluster, whose fields are given in YAML flow style.
func writeKubeconfig(t *testing.T, clusterFields, currentContext string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := `{apiVersion: v1, kind: Config, current-context: "` + currentContext + `", clusters: [{name: c, cluster: {` + clusterFields + `}}],
  users: [{name: u, user: {token: secret}}], contexts: [{name: local, context: {cluster: c, user: u}}]}`
	if err := os.WriteFile(path, []byte("---\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// None of these cases opens a connection.
func TestKubeconfigMustNameAServerOnLoopback(t *testing.T) {
	for path, expected := range map[string]string{
		writeKubeconfig(t, `server: "https://cluster.invalid"`, "local"):                              "is not on loopback",
		writeKubeconfig(t, `server: "https://127.0.0.1.invalid"`, "local"):                            "is not on loopback",
		writeKubeconfig(t, `server: "https://127.0.0.1@cluster.invalid"`, "local"):                    "is not on loopback",
		writeKubeconfig(t, `server: "https://127.0.0.1:1", proxy-url: "http://127.0.0.1:2"`, "local"): "has a proxy-url",
		writeKubeconfig(t, `server: "https://127.0.0.1:1"`, ""):                                       "has no current context",
		filepath.Join(t.TempDir(), "missing"):                                                         "missing",
	} {
		if _, err := NewKubeconfigProxy(path); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected one containing %q", err, expected)
		}
	}
}

func TestAttachedClusterIsCalledWithTheKubeconfigCredentials(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.URL.RequestURI()+" "+r.Header.Get("Authorization")+r.Header.Get("Impersonate-User"))
	}))
	defer server.Close()
	proxy, err := NewKubeconfigProxy(writeKubeconfig(t, `insecure-skip-tls-verify: true, server: "`+server.URL+`"`, "local"))
	if err != nil {
		t.Fatal(err)
	}
	s := openSandbox(t, Options{Kubernetes: proxy, Empty: true})
	if c, _ := s.cloud.GetCluster(LocalCluster); !c.Autopilot.Enabled {
		t.Errorf("%s is not an Autopilot cluster", LocalCluster)
	}
	for host, expected := range map[string]string{"127.0.0.1:1": "/api/v1/pods?limit=5 Bearer secret", "rebound.invalid": "is not on loopback"} {
		request, response := httptest.NewRequest(http.MethodGet, "/kubernetes/"+LocalCluster+"/api/v1/pods?limit=5", nil), httptest.NewRecorder()
		request.Host, request.Header = host, http.Header{"Authorization": {"Bearer other"}, "Impersonate-User": {"other"}}
		s.cloud.NewHandlerAs(User).ServeHTTP(response, request)
		if body := response.Body.String(); !strings.Contains(body, expected) || strings.Contains(body, "other") {
			t.Errorf("the response for host %s is %q, expected %q", host, body, expected)
		}
	}
}

func BenchmarkAdvanceOneDay(b *testing.B) {
	s := openSandbox(b, Options{Config: []byte("{version: 1, targets: [{project: pay-dev, location: europe-west3, cluster: dev}]}")})
	for b.Loop() {
		s.cloud.Advance(24 * time.Hour)
	}
}
