package gcp

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"

	"google.golang.org/api/option"
	htransport "google.golang.org/api/transport/http"

	"example.com/curfew/shared/kube"
)

// NewKubernetesClient returns a client for the Kubernetes API of GKE's clusters, or of the emulator's.
// It looks up the credentials only when it first connects to a cluster.
func (c Connection) NewKubernetesClient(ctx context.Context) *kube.Client {
	newTransport := func(roots *x509.CertPool) (http.RoundTripper, error) {
		if c.Endpoint != "" {
			return c.HTTP.Transport, nil
		}
		transport := NewTransport()
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
		// Without the email scope, GKE identifies a service account by its numeric ID, and RBAC bindings do not match.
		return htransport.NewTransport(context.WithoutCancel(ctx), transport, option.WithTelemetryDisabled(),
			option.WithScopes("https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"))
	}
	return &kube.Client{EmulatorURL: c.Endpoint, NewTransport: newTransport}
}
