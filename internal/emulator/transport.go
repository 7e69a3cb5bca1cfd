package emulator

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// NewClient returns an HTTP client that calls the emulator in memory, regardless of the URL's host.
func (e *Emulator) NewClient() *http.Client { return &http.Client{Transport: e} }

// NewClientAs is like NewClient but attributes requests to caller; see [Emulator.NewHandlerAs].
func (e *Emulator) NewClientAs(caller string) *http.Client {
	return &http.Client{Transport: memoryTransport{e.NewHandlerAs(caller)}}
}

type memoryTransport struct{ http.Handler }

func (t memoryTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return serveInMemory(t, r)
}

// RoundTrip serves a request in memory, on the caller's goroutine.
func (e *Emulator) RoundTrip(r *http.Request) (*http.Response, error) {
	return serveInMemory(e, r)
}

func serveInMemory(h http.Handler, r *http.Request) (*http.Response, error) {
	in := r.WithContext(r.Context())
	in.URL, in.Host = &url.URL{Path: cmp.Or(r.URL.Path, "/"), RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}, r.URL.Host
	if in.Body == nil {
		in.Body = http.NoBody
	}
	defer in.Body.Close()
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	w := &memoryWriter{header: http.Header{}}
	h.ServeHTTP(w, in)
	if err := cmp.Or(w.abortErr, r.Context().Err()); err != nil {
		return nil, err
	}
	status := cmp.Or(w.status, http.StatusOK)
	return &http.Response{
		Status: strconv.Itoa(status) + " " + http.StatusText(status), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: w.header,
		Body: io.NopCloser(&w.body), ContentLength: int64(w.body.Len()), Request: r,
	}, nil
}

type memoryWriter struct {
	header   http.Header
	status   int
	body     bytes.Buffer
	abortErr error
}

func (w *memoryWriter) Header() http.Header         { return w.header }
func (w *memoryWriter) WriteHeader(status int)      { w.status = cmp.Or(w.status, status) }
func (w *memoryWriter) Write(p []byte) (int, error) { return w.body.Write(p) }

// abortConnection ends a request without a response.
func abortConnection(w http.ResponseWriter, err error) {
	m, ok := w.(*memoryWriter)
	if !ok {
		panic(http.ErrAbortHandler)
	}
	m.abortErr = err
}
