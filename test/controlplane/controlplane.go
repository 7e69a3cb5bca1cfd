// Package controlplane runs a real Kubernetes control plane on loopback for tests: etcd, kube-apiserver
// with static tokens and RBAC, kube-controller-manager, and a fake kubelet. Its conformance suite runs on
// both that and the emulator's API.
//
// The programs come from the conda prefix in CURFEW_TOOLS. Without them the tests skip, or fail if
// CURFEW_REQUIRE_TOOLS is 1:
//
//	micromamba create -y -p DIR -c conda-forge kubernetes-server kubernetes-client etcd
//	CURFEW_TOOLS=DIR go test ./test/controlplane
package controlplane

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
)

// Admin is the user with all rights.
const Admin = "admin"

// Options configures [Start].
type Options struct {
	// Users get a token, and no rights until an RBAC binding names them. See kubernetes.NewGrant.
	Users []string
	// APIServerOnly starts no controllers and no kubelet, and enables the watch cache, for benchmarks.
	APIServerOnly bool
}

// ControlPlane is a running control plane. Its Client acts as [Admin].
type ControlPlane struct {
	*Client
	URL string

	directory   string
	certificate []byte
	tokens      map[string]string // by user
	podFailures sync.Map          // kubernetes.PodFailure by podGroup
}

// Start starts a control plane, which takes 5 to 20 seconds, and stops it when the test ends.
func Start(t testing.TB, o Options) *ControlPlane {
	t.Helper()
	etcd, apiServer, controllerManager := FindProgram(t, "etcd"), FindProgram(t, "kube-apiserver"), FindProgram(t, "kube-controller-manager")
	ports := findFreePorts(t, 3)
	p := &ControlPlane{URL: "https://127.0.0.1:" + ports[0], directory: t.TempDir(), tokens: map[string]string{}}
	p.writeCredentials(t, o.Users)
	p.Client = NewClient(t, p.NewConfig(Admin))

	etcdURL, peerURL := "http://127.0.0.1:"+ports[1], "http://127.0.0.1:"+ports[2]
	p.startProcess(t, etcd, "--data-dir", "etcd-data", "--unsafe-no-fsync",
		"--listen-client-urls", etcdURL, "--advertise-client-urls", etcdURL,
		"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL, "--initial-cluster", "default="+peerURL)
	p.startProcess(t, apiServer, "--etcd-servers", etcdURL, "--bind-address", "127.0.0.1", "--secure-port", ports[0],
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "192.0.2.0/24",
		"--tls-cert-file", "tls.crt", "--tls-private-key-file", "tls.key", "--token-auth-file", "tokens.csv", "--authorization-mode", "RBAC",
		"--service-account-issuer", p.URL, "--service-account-key-file", "accounts.key", "--service-account-signing-key-file", "accounts.key",
		"--disable-admission-plugins", "ServiceAccount",
		// A webhook is called at its endpoints, not at its cluster IP. Pods have no IP, so no webhook is ever dialed.
		"--enable-aggregator-routing",
		// etcd 3.4.16 cannot report watch progress, which streamed lists and new watches from the cache need.
		"--feature-gates", "WatchList=false", "--watch-cache="+strconv.FormatBool(o.APIServerOnly))
	p.waitUntilReady(t)
	if !o.APIServerOnly {
		p.startProcess(t, controllerManager, "--kubeconfig", p.WriteKubeconfig(t, Admin), "--leader-elect=false", "--secure-port", "0",
			"--flex-volume-plugin-dir", "flex-volumes", "--kube-api-qps", "200", "--kube-api-burst", "200",
			// Only the controllers that workloads need. The pod garbage collector would delete every pod, because no Node exists.
			"--controllers", "deployment,replicaset,statefulset,job,cronjob,disruption,horizontalpodautoscaling,garbagecollector,namespace,pvc-protection",
			"--horizontal-pod-autoscaler-sync-period", "1s")
		p.startKubelet(t)
	}
	return p
}

func findFreePorts(t testing.TB, count int) []string {
	var ports []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		expectNoError(t, err)
		defer listener.Close() // Held until all are chosen, so that they differ.
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func (p *ControlPlane) writeCredentials(t testing.TB, users []string) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	expectNoError(t, err)
	accountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	expectNoError(t, err)
	p.certificate, p.tokens[Admin] = certificate, rand.Text()
	tokens := fmt.Appendf(nil, "%s,%s,%[2]s,system:masters\n", p.tokens[Admin], Admin)
	for _, user := range users {
		p.tokens[user] = rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s\n", p.tokens[user], user)
	}
	for name, data := range map[string][]byte{"tls.crt": certificate, "tls.key": key, "accounts.key": accountKey, "tokens.csv": tokens} {
		expectNoError(t, os.WriteFile(filepath.Join(p.directory, name), data, 0o600))
	}
}

func (p *ControlPlane) waitUntilReady(t testing.TB) {
	client, err := rest.HTTPClientFor(p.NewConfig(Admin))
	expectNoError(t, err)
	p.WaitUntil(t, "the API server is ready", func() bool {
		response, err := client.Get(p.URL + "/readyz")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

// NewConfig returns the client configuration of user, without a rate limit.
func (p *ControlPlane) NewConfig(user string) *rest.Config {
	return &rest.Config{Host: p.URL, BearerToken: p.tokens[user], CAData: p.certificate, QPS: -1, WarningHandler: rest.NoWarnings{}}
}

// WriteKubeconfig writes the kubeconfig of user, and returns its path.
func (p *ControlPlane) WriteKubeconfig(t testing.TB, user string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	expectNoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: p.URL, CertificateAuthorityData: p.certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {Token: p.tokens[user]}},
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: user}},
		CurrentContext: "local",
	}, path))
	return path
}

// Attach serves the Kubernetes API of an existing cluster of cloud from p. Every call is made as user.
func (p *ControlPlane) Attach(t testing.TB, cloud *emulator.Emulator, cluster, user string) {
	t.Helper()
	proxy, err := kubernetes.NewProxy(p.NewConfig(user))
	expectNoError(t, err)
	expectNoError(t, cloud.AttachKubernetes(cluster, proxy))
}

func expectNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
