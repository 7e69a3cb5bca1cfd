package emulator

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// AnonymousCaller is the caller of a request without an /as/ prefix.
const AnonymousCaller = "anonymous"

// GetEndpoint returns a base URL for [Emulator.NewClient] that identifies caller. No server listens on it.
func GetEndpoint(caller string) string {
	return "http://127.0.0.1:1/as/" + url.PathEscape(cmp.Or(caller, AnonymousCaller))
}

type requestOrigin struct {
	caller, invocation string
	prefix             string
	url                *url.URL // without the prefix
}

type originKey struct{}

func getOrigin(r *http.Request) requestOrigin {
	o, _ := r.Context().Value(originKey{}).(requestOrigin)
	return o
}

// GetCaller returns the caller of a request passed to a handler registered with [Emulator.Handle].
func GetCaller(r *http.Request) string { return getOrigin(r).caller }

// GetBaseURL returns the emulator's base URL as seen by the caller of r.
func GetBaseURL(r *http.Request) string { return "http://" + r.Host + getOrigin(r).prefix }

// ServeHTTP serves all APIs. It records and rejects proxy and metadata server requests.
func (e *Emulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.serveAs(AnonymousCaller, w, r)
}

// NewHandlerAs returns a handler that attributes requests without an /as/ prefix to caller. Google's
// storage clients drop the endpoint's path from uploads, so the prefix does not identify those.
func (e *Emulator) NewHandlerAs(caller string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { e.serveAs(caller, w, r) })
}

func (e *Emulator) serveAs(identity string, w http.ResponseWriter, r *http.Request) {
	o := requestOrigin{url: r.URL}
	path := r.URL.EscapedPath()
	if rest, ok := strings.CutPrefix(path, "/as/"); ok {
		escaped, _, _ := strings.Cut(rest, "/")
		path = cmp.Or(rest[len(escaped):], "/")
		identity, _ = url.PathUnescape(escaped) // EscapedPath is always valid.
		o.prefix, o.url = "/as/"+escaped, withPath(r.URL, path)
	}
	o.caller, o.invocation, _ = strings.Cut(identity, "~")
	o.invocation = cmp.Or(o.invocation, GetInvocation(r.Context()))
	if r.Method == http.MethodConnect || r.URL.IsAbs() || strings.HasPrefix(o.url.Path, "/computeMetadata") {
		e.withLock(func() {
			e.unexpectedRequests = append(e.unexpectedRequests, r.Method+" "+cmp.Or(r.RequestURI, r.URL.String()))
		})
		WriteError(w, Errorf(http.StatusForbidden, "The emulator is neither a proxy nor a metadata server."))
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), originKey{}, o))
	r.URL = o.url
	if split := splitVerb(path); split != path && !strings.Contains(path, "/storage/v1/") {
		r.URL = withPath(o.url, split)
	}
	e.builtinMux.ServeHTTP(w, r)
}

func withPath(u *url.URL, escaped string) *url.URL {
	if !strings.Contains(escaped, "%") {
		// Without RawPath, later EscapedPath calls skip validating and unescaping it.
		return &url.URL{Path: escaped, RawQuery: u.RawQuery}
	}
	path, _ := url.PathUnescape(escaped) // Callers pass part of an EscapedPath, which is always valid.
	return &url.URL{Path: path, RawPath: escaped, RawQuery: u.RawQuery}
}

// splitVerb converts ".../x:verb" to ".../x/:verb", because a ServeMux wildcard matches a whole segment.
func splitVerb(path string) string {
	if i := strings.LastIndexByte(path, ':'); i > strings.LastIndexByte(path, '/') {
		return path[:i] + "/" + path[i:]
	}
	return path
}

// Handle registers a custom route. pattern is an http.ServeMux pattern without the /as/ prefix, and may
// end in a custom verb: "POST /run/v1/services/{name}:setIamPolicy". See [GetCaller] and
// [Emulator.Authorize].
func (e *Emulator) Handle(pattern string, h http.Handler) {
	split := splitVerb(pattern)
	if split == pattern {
		e.customMux.Handle(pattern, h)
		return
	}
	e.customVerbMux.HandleFunc(split, func(w http.ResponseWriter, r *http.Request) {
		r.URL = getOrigin(r).url
		h.ServeHTTP(w, r)
	})
}

func (e *Emulator) serveCustomRoute(w http.ResponseWriter, r *http.Request) {
	e.setDateHeader(w)
	mux := e.customVerbMux
	if _, pattern := mux.Handler(r); pattern == "" {
		mux, r.URL = e.customMux, getOrigin(r).url
	}
	if _, pattern := mux.Handler(r); pattern == "" {
		WriteError(w, newNotFound("The emulator has no route for %s %s.", r.Method, r.URL.Path))
		return
	}
	mux.ServeHTTP(w, r)
}

// setDateHeader reports the emulated time, which clients can synchronize their clock with.
func (e *Emulator) setDateHeader(w http.ResponseWriter) {
	w.Header().Set("Date", e.Now().Format(http.TimeFormat))
}

// ListUnexpectedRequests returns the rejected proxy and metadata server requests, each as "METHOD TARGET".
func (e *Emulator) ListUnexpectedRequests() []string {
	e.lock()
	defer e.unlock()
	return slices.Clone(e.unexpectedRequests)
}
