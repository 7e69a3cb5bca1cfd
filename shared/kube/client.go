// Package kube is a thin client for the Kubernetes API of GKE clusters. It contains no policy.
//
// Callers decode responses into small structs of their own. The typed clientset
// would double the binary, and the dynamic client builds a map for every field.
package kube

import (
	"crypto/x509"
	"encoding/base64"
	"net/http"
	"net/netip"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
)

// FieldManager is the name under which curfew owns fields.
const FieldManager = "curfew"

// Client connects to the Kubernetes API of any cluster. It is safe for concurrent use.
type Client struct {
	// EmulatorURL, if set, replaces every cluster's endpoint with EmulatorURL/kubernetes/PROJECT/LOCATION/CLUSTER.
	EmulatorURL string
	// NewTransport returns a transport that adds the credentials, and trusts roots or, if roots
	// is nil, the system's certificates. It is called once for each certificate authority.
	NewTransport func(roots *x509.CertPool) (http.RoundTripper, error)

	transports parallel.Cache[string, http.RoundTripper] // by CA certificate
}

// Connection is the Kubernetes API of one cluster. Its errors are of type [*resource.Error].
type Connection struct{ rest *rest.RESTClient }

// newStatusSerializer returns the decoder of error responses.
var newStatusSerializer = sync.OnceValue(func() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	scheme.AddUnversionedTypes(schema.GroupVersion{Version: "v1"}, &metav1.Status{})
	return serializer.NewCodecFactory(scheme).WithoutConversion()
})

// Connect selects the cluster's endpoint. It makes no call, and the result does not need to be closed.
func (c *Client) Connect(metadata cluster.Metadata) (Connection, error) {
	host, caCertificate, err := c.selectEndpoint(metadata)
	if err != nil {
		return Connection{}, err
	}
	transport, err := c.transports.Get(caCertificate, func() (http.RoundTripper, error) { return c.createTransport(caCertificate) })
	if err != nil {
		return Connection{}, err
	}
	config := &rest.Config{
		Host: host, NegotiatedSerializer: newStatusSerializer(), WarningHandlerWithContext: rest.NoWarnings{},
		QPS: -1, // callers limit their concurrency, and the server has its own flow control
	}
	// The transport would send the token to the target of a redirect.
	rejectRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, &http.Client{Transport: transport, CheckRedirect: rejectRedirect})
	if err != nil {
		return Connection{}, resource.NewErrorf(resource.InvalidRequest, "invalid Kubernetes endpoint %q: %w", host, err)
	}
	return Connection{client}, nil
}

// selectEndpoint prefers the DNS endpoint, whose certificate is from a public CA.
func (c *Client) selectEndpoint(metadata cluster.Metadata) (host, caCertificate string, err error) {
	switch ref, endpoint := metadata.Ref, metadata.Endpoint; {
	case endpoint.DNSName == "" && endpoint.PublicIP == "":
		return "", "", resource.NewErrorf(resource.InvalidRequest,
			"the Kubernetes API is not reachable from outside the cluster's network: run `gcloud container clusters update %s --location=%s --project=%s --enable-dns-access`",
			ref.Name, ref.Location, ref.Project)
	case c.EmulatorURL != "":
		return c.EmulatorURL + "/kubernetes/" + ref.String(), "", nil
	case endpoint.DNSName != "":
		return "https://" + endpoint.DNSName, "", nil
	default:
		address, err := netip.ParseAddr(endpoint.PublicIP)
		if err != nil || endpoint.CACertificate == "" {
			return "", "", resource.NewErrorf(resource.InvalidRequest, "the public endpoint %q is not an IP address with a CA certificate", endpoint.PublicIP)
		}
		return "https://" + netip.AddrPortFrom(address, 443).String(), endpoint.CACertificate, nil
	}
}

func (c *Client) createTransport(caCertificate string) (http.RoundTripper, error) {
	var roots *x509.CertPool
	if caCertificate != "" {
		roots = x509.NewCertPool()
		if pem, err := base64.StdEncoding.DecodeString(caCertificate); err != nil || !roots.AppendCertsFromPEM(pem) {
			return nil, resource.NewErrorf(resource.InvalidRequest, "masterAuth.clusterCaCertificate is not a PEM certificate in base64")
		}
	}
	transport, err := c.NewTransport(roots)
	return transport, classifyError(err)
}
