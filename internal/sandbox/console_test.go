package sandbox

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
)

func TestConsoleProxy(t *testing.T) {
	start := time.Date(2027, time.March, 22, 12, 0, 0, 0, time.UTC)
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: start})
	t.Cleanup(cloud.Close)
	d, err := Deploy(t.Context(), cloud, DeployOptions{NoJobs: true})
	if err == nil {
		err = d.SetConfig(`{version: 1, admins: [oncall@example.com], teams: {web: {members: ["group:web@example.com"]}}, targets: []}`)
	}
	if err != nil {
		t.Fatal(err)
	}
	proxy, err := newConsoleProxy(t.Context(), d, NewChat(cloud))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		name, route, header string
		expectedStatus      int
		expectedText        string // in the body or in the Location header
	}{
		{"default user is in an emulated group", "GET /", "", http.StatusOK, `You are in <a href="/?team=web">`},
		{"toolbar", "GET /", "", http.StatusOK, `value="visitor@example.com"`},
		{"selected user", "GET /", "Cookie: curfew_example_user=oncall@example.com", http.StatusOK, "You are an admin"},
		{"bearer token", "GET /", "Authorization: Bearer ci@example.com", http.StatusOK, "</span>ci@example.com"},
		{"another host", "GET /", "Host: other.example", http.StatusMisdirectedRequest, "loopback"},
		{"cross-site clock", "POST /_sandbox/clock", "Sec-Fetch-Site: cross-site", http.StatusForbidden, "cross-origin"},
		{"redirect stays on the host", "POST /_sandbox/clock?return=//other.example", "", http.StatusSeeOther, "http://127.0.0.1:1/other.example"},
	} {
		method, path, _ := strings.Cut(test.route, " ")
		r, response := httptest.NewRequest(method, path, strings.NewReader("by=1h")), httptest.NewRecorder()
		r.Host = "127.0.0.1:1"
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if name, value, _ := strings.Cut(test.header, ": "); name == "Host" {
			r.Host = value
		} else if name != "" {
			r.Header.Set(name, value)
		}
		proxy.ServeHTTP(response, r)
		if text := response.Header().Get("Location") + response.Body.String(); response.Code != test.expectedStatus || !strings.Contains(text, test.expectedText) {
			t.Errorf("%s: status %d, expected %d and %q in:\n%s", test.name, response.Code, test.expectedStatus, test.expectedText, text)
		}
	}
	if actual := cloud.Now().Sub(start); actual != time.Hour {
		t.Errorf("the clock advanced by %s, expected 1h", actual)
	}
}
