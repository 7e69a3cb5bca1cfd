package gcp

import (
	"net/http"
	"time"
)

const (
	// maxIdleConnections allows for the concurrent calls of a batch; the default is two per host.
	maxIdleConnections = 256
	// idlePingInterval is the value that Google's own Go clients use.
	idlePingInterval = 31 * time.Second
	pingTimeout      = 10 * time.Second
)

// NewTransport returns a transport with the timeouts of [http.DefaultTransport] and
// HTTP/2 health checks. Without pings, a long-lived process keeps sending requests on
// a connection that the network has dropped, until TCP times out after several minutes.
func NewTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxIdleConnections, maxIdleConnections
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: idlePingInterval, PingTimeout: pingTimeout}
	return transport
}
