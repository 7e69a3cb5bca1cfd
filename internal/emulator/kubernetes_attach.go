package emulator

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"example.com/curfew/internal/emulator/kubernetes"
)

// forwardTimeout equals the API server's own request timeout.
const forwardTimeout = time.Minute

// forwardKubernetesCall passes call to an attached API after the lock is released, and then records it.
func (e *Emulator) forwardKubernetesCall(r *request, call *kubernetesCall, attached http.Handler) {
	recorded := *r
	r.Write = false // The status is not known yet.
	e.runAfterUnlock(func() {
		// With FaultApplyLate, the caller's context has already ended.
		ctx, cancel := context.WithTimeout(e.ctx, forwardTimeout)
		defer cancel()
		forwarded := r.http.Clone(ctx)
		forwarded.URL, forwarded.RequestURI = &url.URL{Path: "/" + call.apiPath, RawQuery: r.http.URL.RawQuery}, ""
		forwarded.Body, forwarded.ContentLength = io.NopCloser(bytes.NewReader(r.body)), int64(len(r.body))
		// The response is returned as plain JSON, without its headers.
		forwarded.Header.Set("Accept", getJSONMediaTypes(r.http.Header.Get("Accept")))
		forwarded.Header.Del("Accept-Encoding")
		w := &memoryWriter{header: http.Header{}}
		attached.ServeHTTP(w, forwarded)
		status := cmp.Or(w.status, http.StatusOK)
		if recorded.Write {
			e.withLock(func() { e.recordWrite(&recorded, status, nil) })
		}
		call.result <- kubernetes.Response{Status: status, Body: w.body.Bytes()}
	})
}

// getJSONMediaTypes returns the JSON entries of an Accept header.
func getJSONMediaTypes(accept string) string {
	var result strings.Builder
	for mediaType := range strings.SplitSeq(accept, ",") {
		if strings.HasPrefix(strings.TrimSpace(mediaType), "application/json;") && !strings.Contains(mediaType, "apidiscovery") {
			result.WriteString(mediaType + ",")
		}
	}
	return result.String() + "application/json"
}
