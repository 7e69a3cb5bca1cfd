package sandbox

import (
	"fmt"
	"net/http"

	"k8s.io/client-go/tools/clientcmd"

	"example.com/curfew/internal/emulator/kubernetes"
)

// LocalCluster is the name under which a real cluster is attached.
const LocalCluster = "local-dev/us-central1/local"

// NewKubeconfigProxy returns a reverse proxy to the current context of the kubeconfig file at path. It fails
// unless the server is on loopback.
func NewKubeconfigProxy(path string) (http.Handler, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	if file.Contexts[file.CurrentContext] == nil {
		return nil, fmt.Errorf("%s has no current context: select one with `kubectl config use-context`", path)
	}
	// Unlike the deferred loaders, this never falls back to the credentials of an enclosing pod.
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	proxy, err := kubernetes.NewProxy(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return proxy, nil
}
