package gcp

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// droppableConn discards all writes once isDropped is set, like a connection whose NAT mapping has expired.
type droppableConn struct {
	net.Conn
	isDropped atomic.Bool
}

func (c *droppableConn) Write(data []byte) (int, error) {
	if c.isDropped.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

// pipeListener accepts in-memory connections, so that fake time can advance.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error { close(l); return nil }

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// countFailuresAfterDrop drops an established HTTP/2 connection, and returns how many
// of the next requestCount requests fail. Each request has a 10-second timeout.
func countFailuresAfterDrop(t *testing.T, transport *http.Transport, requestCount int) (failureCount int) {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	listener := make(pipeListener)
	server := &http.Server{Protocols: &protocols, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
	go func() { _ = server.Serve(listener) }() // returns ErrServerClosed
	defer server.Close()

	var current atomic.Pointer[droppableConn]
	transport.Protocols, transport.Proxy = &protocols, nil
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		clientConn, serverConn := net.Pipe()
		listener <- serverConn
		conn := &droppableConn{Conn: clientConn}
		current.Store(conn)
		return conn, nil
	}
	sendRequest := func() error {
		response, err := (&http.Client{Transport: transport, Timeout: 10 * time.Second}).Get("http://127.0.0.1/")
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	if err := sendRequest(); err != nil {
		t.Fatal(err)
	}
	current.Load().isDropped.Store(true)
	for range requestCount {
		if sendRequest() != nil {
			failureCount++
		}
	}
	return failureCount
}

func TestDroppedHTTP2ConnectionIsReplaced(t *testing.T) {
	const requestCount = 30
	synctest.Test(t, func(t *testing.T) {
		if actual := countFailuresAfterDrop(t, NewTransport(), requestCount); actual == 0 || actual > 5 {
			t.Errorf("%d of %d requests failed, expected 1 to 5", actual, requestCount)
		}
		withoutPings := NewTransport()
		withoutPings.HTTP2 = nil
		if actual := countFailuresAfterDrop(t, withoutPings, requestCount); actual <= 5 {
			t.Errorf("without pings %d of %d requests failed, so the test does not reproduce a dropped connection", actual, requestCount)
		}
	})
}

func TestTransportHasConnectionTimeouts(t *testing.T) {
	if transport := NewTransport(); transport.DialContext == nil || transport.TLSHandshakeTimeout == 0 || transport.IdleConnTimeout == 0 {
		t.Errorf("the transport lacks a dial, TLS handshake or idle timeout: %+v", transport)
	}
}
