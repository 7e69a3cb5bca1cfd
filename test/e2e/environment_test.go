package e2e

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

const environmentConfig = `version: 1
targets:
  - project: pay-dev
    location: europe-west3
    cluster: dev
    databases: [pay-dev/main-db]
    vms: [pay-dev/europe-west3-a/bastion]
`

func TestGcloudShowsDatabaseAndVMOfEmulatedEnvironment(t *testing.T) {
	tools := requireTools(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request to a non-emulator host: %s %s", r.Method, r.RequestURI)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	term := newTerminal(t, tools, proxy.URL)
	term.writeFile("curfew.yaml", environmentConfig)

	emulate := term.newCommand("exec curfew emulate --config curfew.yaml --speed 200")
	exports := bufio.NewReader(must(emulate.StdoutPipe())(t))
	expectNoError(t, emulate.Start())
	defer func() {
		expectNoError(t, emulate.Process.Signal(os.Interrupt))
		expectNoError(t, emulate.Wait())
	}()
	must(exports.Peek(1))(t) // the exports are printed in one write
	term.writeFile("emulator.env", string(must(exports.Peek(exports.Buffered()))(t)))

	run := func(line string) string { return term.runShell(". ./emulator.env; " + line).stdout }
	expectStatuses := func(expected string) {
		t.Helper()
		actual := run(`gcloud sql instances describe main-db --project pay-dev --format 'value(state)'
			gcloud compute instances describe bastion --zone europe-west3-a --project pay-dev --format 'value(status)'`)
		if actual = strings.Join(strings.Fields(actual), " "); actual != expected {
			t.Fatalf("gcloud shows %q, expected %q", actual, expected)
		}
	}
	const sleep = "curfew sleep pay-dev/europe-west3/dev; curfew emulate advance 5m"

	expectStatuses("RUNNABLE RUNNING")
	run(sleep)
	expectStatuses("STOPPED TERMINATED")
	run("curfew wake pay-dev/europe-west3/dev --for 2h; curfew emulate advance 5m")
	expectStatuses("RUNNABLE RUNNING")

	// The recovery without curfew.
	run(sleep)
	expectStatuses("STOPPED TERMINATED")
	run(`gcloud sql instances patch main-db --project pay-dev --activation-policy ALWAYS
		gcloud compute instances start bastion --zone europe-west3-a --project pay-dev`)
	listed := commandOutput{combined: run(`gcloud sql instances list --project pay-dev --format 'value(name,state)'
		gcloud compute instances list --project pay-dev --format 'value(name,status)'`)}
	listed.expectContains(t, "main-db\tRUNNABLE", "bastion\tRUNNING")
}
