package bench

import (
	"encoding/json/v2"
	"io"
	"net/http"
	"strings"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
)

func getConsoleAudience() string {
	return emulator.GetIAPAudience(string(sandbox.Project), sandbox.Region, string(deployment.Console))
}

// sendRequest sends route, such as "GET /", through the emulated IAP. The response must contain expectedText.
func (m matrixEnv) sendRequest(console instance, route, body, expectedText string) string {
	method, path, _ := strings.Cut(strings.ReplaceAll(route, "TARGET", sampleCluster), " ")
	request, err := http.NewRequestWithContext(m.t.Context(), method, console.url+path, strings.NewReader(body))
	expectNoError(m.t, err)
	if path == "/requests" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	expectNoError(m.t, m.iap.SignRequest(request, getConsoleAudience(), consoleUser))
	response, err := new(http.Transport).RoundTrip(request) // follows no redirect
	expectNoError(m.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	text := response.Header.Get("Location") + string(data)
	if err != nil || response.StatusCode >= http.StatusBadRequest || !strings.Contains(text, expectedText) || strings.Contains(text, "Cannot read") {
		m.t.Errorf("%s: status %d, error %v, expected %q in:\n%.4000s", route, response.StatusCode, err, expectedText, text)
	}
	return text
}

// measurePage sends one request to a new instance that has loaded the config and IAP's keys.
func (m matrixEnv) measurePage(route, body, expectedText string) (usage resourceUsage, response string) {
	console := m.startInstance(deployment.Console)
	defer console.stop()
	m.sendRequest(console, "GET /history?to=2000-01-01", "", "History")
	usage = console.measureUsage(func() { response = m.sendRequest(console, route, body, expectedText) })
	return usage, response
}

func (m matrixEnv) measurePages(c column) {
	var accepted struct {
		ID string `json:"id"`
	}
	for _, page := range []struct{ route, body, expectedText string }{
		{"GET /", "", "/targets/"},
		{"GET /targets/TARGET", "", "succeeded"},
		{"GET /confirm/sleep/TARGET", "", "to sleep now?"},
		{"POST /requests", "action=wake&for=1h&target=" + sampleCluster, "?request="},
		{"GET /schedules", "", "early-"},
		{"GET /history", "", "succeeded"},
		{"GET /savings?days=7", "", "/targets/"},
		{"GET /savings?days=30", "", "/targets/"},
		{"GET /savings/report?days=30", "", "dev-"},
		{"GET /static/console.css", "", "{"},
		{"GET /api/v1/openapi.yaml", "", "openapi"},
		{"GET /api/v1/targets", "", "running_nodes"},
		{"GET /api/v1/targets/TARGET", "", "pool-0"},
		{"POST /api/v1/requests", `{"action":"wake","cluster":"dev-0","for":"1h"}`, `"id"`},
		{"GET /api/v1/requests/ID", "", "queued"},
	} {
		usage, response := m.measurePage(strings.Replace(page.route, "/ID", "/"+accepted.ID, 1), page.body, page.expectedText)
		c.addUsage("Console: `"+page.route+"`", usage)
		if page.route == "POST /api/v1/requests" {
			expectNoError(m.t, json.Unmarshal([]byte(response), &accepted))
		}
	}
}
