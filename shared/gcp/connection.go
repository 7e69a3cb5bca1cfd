// Package gcp configures endpoints and credentials, and creates the Google API
// clients and the logger. Only wiring code imports it.
//
// If an endpoint is set, every request goes to loopback without credentials, and
// no client queries the metadata server.
package gcp

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"google.golang.org/api/option"
	htransport "google.golang.org/api/transport/http"

	"example.com/curfew/shared/deployment"
)

// Connection is the HTTP client and endpoint for Google's APIs or the emulator.
type Connection struct {
	HTTP     *http.Client // adds the credentials, if any
	Endpoint string       // the emulator's URL; empty for Google Cloud
}

// Connect returns a connection to Google Cloud with the application default
// credentials or, if endpoint is not empty, to the emulator at endpoint.
func Connect(ctx context.Context, endpoint string) (Connection, error) {
	transport := NewTransport()
	if endpoint != "" {
		if err := CheckLoopback(endpoint); err != nil {
			return Connection{}, fmt.Errorf("%s: %w", deployment.EndpointVariable, err)
		}
		transport.Proxy = nil
		rejectRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		return Connection{&http.Client{Transport: quotaProjectTransport{transport}, CheckRedirect: rejectRedirect}, strings.TrimSuffix(endpoint, "/")}, nil
	}
	// The transport refreshes tokens with this context after the caller has returned.
	authenticated, err := htransport.NewTransport(context.WithoutCancel(ctx), quotaProjectTransport{transport},
		option.WithScopes("https://www.googleapis.com/auth/cloud-platform"), option.WithTelemetryDisabled())
	if err != nil {
		return Connection{}, fmt.Errorf("no Google credentials (run `gcloud auth application-default login`): %w", err)
	}
	return Connection{HTTP: &http.Client{Transport: authenticated}}, nil
}

// CheckLoopback returns an error unless address is an http URL with a loopback host.
func CheckLoopback(address string) error {
	u, err := url.Parse(address)
	if err == nil && u.Scheme == "http" && u.User == nil && u.RawQuery == "" && u.Fragment == "" {
		if ip, _ := netip.ParseAddr(u.Hostname()); ip.IsLoopback() || u.Hostname() == "localhost" {
			return nil
		}
	}
	return fmt.Errorf("%q is not a loopback URL such as http://127.0.0.1:8085; unset it to use Google Cloud", address)
}

// GetBaseURL returns the base URL of an API such as "container", without a trailing slash.
func (c Connection) GetBaseURL(api string) string {
	if c.Endpoint == "" {
		return "https://" + api + ".googleapis.com"
	}
	return c.Endpoint + "/" + api
}

// GetClientOptions returns the options for a REST client of api. suffix is "" for a
// client from cloud.google.com/go, and the base path for one from google.golang.org/api.
func (c Connection) GetClientOptions(api, suffix string) []option.ClientOption {
	baseURL := c.GetBaseURL(api)
	if c.Endpoint == "" && (api == "storage" || api == "compute") {
		baseURL += "/" + api // these APIs repeat their name in the path
	}
	client := c.HTTP
	if u, err := url.Parse(c.Endpoint); api == "storage" && err == nil && u.Path != "" {
		client = new(*client)
		client.Transport = uploadPrefixTransport{u.Path, client.Transport}
	}
	// Without WithoutAuthentication, a client searches for credentials although c.HTTP has them.
	return []option.ClientOption{option.WithEndpoint(baseURL + suffix), option.WithHTTPClient(client), option.WithoutAuthentication()}
}

// uploadPrefixTransport restores the endpoint's path prefix, which the storage client omits from upload URLs.
type uploadPrefixTransport struct {
	path string
	next http.RoundTripper
}

func (t uploadPrefixTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasPrefix(r.URL.Path, "/upload/") {
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = t.path+r.URL.Path, ""
	}
	return t.next.RoundTrip(r)
}
