package kubernetes

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"

	"k8s.io/client-go/rest"
)

// NewProxy returns a reverse proxy to the API server of config, which adds the credentials of config. Both
// the server and the Host header of each request must be on loopback.
func NewProxy(config *rest.Config) (http.Handler, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	if !isLoopback(server.Host) {
		return nil, fmt.Errorf("server %q is not on loopback: only a local cluster, such as kind, can be attached", server.Redacted())
	}
	if config.Proxy != nil {
		return nil, fmt.Errorf("server %q has a proxy-url: only a direct connection on loopback is allowed", server.Redacted())
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	proxy := &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(server)
			// Other headers could replace the credentials or impersonate another user.
			r.Out.Header = http.Header{}
			for _, name := range []string{"Accept", "Content-Type", "User-Agent"} {
				r.Out.Header[name] = r.In.Header[name]
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeError(w, http.StatusBadGateway, err.Error())
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a web page could use the credentials through DNS rebinding.
		if !isLoopback(r.Host) {
			writeError(w, http.StatusForbidden, fmt.Sprintf("host %q is not on loopback", r.Host))
			return
		}
		proxy.ServeHTTP(w, r)
	}), nil
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	address, _ := netip.ParseAddr(host) // A host name yields the zero address.
	return address.IsLoopback() || host == "localhost"
}

func writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(NewErrorResponse(status, message).Body) // Fails only if the client has disconnected.
}
