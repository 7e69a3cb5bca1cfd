package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"example.com/curfew/functions/console"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
)

// Package iap tests the other invalid tokens.
func TestNothingIsServedWithoutValidToken(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	services, err := env.NewServices(t.Context(), sandbox.GetServiceAccount(deployment.Console))
	env.expectNoError(err)
	withoutAudience, err := console.NewWithAudience(t.Context(), services, "")
	env.expectNoError(err)
	claims := emulator.NewIAPClaims(env.function.Audience, admin)
	valid, err := env.function.IAP.SignToken(claims)
	env.expectNoError(err)
	claims.ExpiresAt = time.Now().Add(-time.Minute).Unix()
	expired, err := env.function.IAP.SignToken(claims)
	env.expectNoError(err)

	for _, test := range []struct {
		cause, token string
		handler      http.Handler
	}{
		{"header is missing", "", env.function.Handler},
		{"token expired", expired, env.function.Handler},
		{"no IAP audience", valid, withoutAudience},
	} {
		for _, route := range []string{"GET /", "GET /static/console.css", "GET /savings/report", "GET /unknown", "GET /api/v1/targets", "GET /api/v1/openapi.yaml", "POST /api/v1/requests"} {
			method, path, _ := strings.Cut(route, " ")
			r, response := httptest.NewRequest(method, path, strings.NewReader(`{"action":"sleep","all":true}`)), httptest.NewRecorder()
			r.Header.Set(emulator.IAPAssertionHeader, test.token)
			r.Header.Set("X-Goog-Authenticated-User-Email", "accounts.google.com:"+admin)
			test.handler.ServeHTTP(response, r)
			expectContains(t, env.expectStatus(response, http.StatusUnauthorized), "no valid Identity-Aware Proxy token")
			if strings.HasPrefix(path, "/api/") {
				expectDocumentedResponse(t, r, response)
			}
		}
		expectContains(t, env.readLog(), test.cause)
	}
	if count := env.countStoredRequests(); count != 0 {
		t.Errorf("%d requests were stored", count)
	}
}

func TestCrossSitePostIsRefused(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	for header, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://other.example"} {
		for _, r := range []*http.Request{
			newFormRequest(url.Values{"action": {"sleep"}, "target": {paymentsCluster}}),
			httptest.NewRequest(http.MethodPost, "/api/v1/requests", strings.NewReader(`{"action":"sleep","cluster":"dev"}`)),
		} {
			r.Header.Set(header, value)
			expectContains(t, env.expectStatus(env.serve(admin, r), http.StatusForbidden), "came from another site")
		}
	}
	if count := env.countStoredRequests(); count != 0 {
		t.Errorf("%d requests were stored", count)
	}
}

func TestLinksOnlyOpenPagesThatCannotBeFramed(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	for path, expected := range map[string]int{
		"/targets/" + paymentsCluster + "?extend=1h":       http.StatusOK,
		"/confirm/sleep/" + paymentsCluster:                http.StatusOK,
		"/savings/report":                                  http.StatusOK,
		"/requests?action=sleep&target=" + paymentsCluster: http.StatusNotFound,
		"/api/v1/requests?action=sleep&cluster=dev":        http.StatusNotFound,
		"/_sandbox/chat":                                   http.StatusNotFound,
	} {
		response := env.serve(admin, httptest.NewRequest(http.MethodGet, path, nil))
		env.expectStatus(response, expected)
		expectContains(t, response.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'", "default-src 'none'")
	}
	if count := env.countStoredRequests(); count != 0 {
		t.Errorf("%d requests were stored", count)
	}
}
