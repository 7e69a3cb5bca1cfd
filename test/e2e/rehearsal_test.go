package e2e

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/test/controlplane"
)

// startEmulate runs `curfew emulate` with flags until the test ends. It returns a terminal whose
// emulator.env has the export lines.
func startEmulate(t *testing.T, tools, flags string, files map[string]string) *terminal {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request to a non-emulator host: %s %s", r.Method, r.RequestURI)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	term := newTerminal(t, tools, proxy.URL)
	for name, content := range files {
		term.writeFile(name, content)
	}
	emulate := term.newCommand("exec curfew emulate --speed 120 " + flags)
	emulate.Cancel, emulate.WaitDelay = func() error { return emulate.Process.Signal(os.Interrupt) }, time.Minute
	exports := bufio.NewReader(must(emulate.StdoutPipe())(t))
	expectNoError(t, emulate.Start())
	t.Cleanup(func() {
		if _ = emulate.Wait(); !emulate.ProcessState.Success() { // Wait itself reports the canceled context.
			t.Errorf("curfew emulate ended with %v", emulate.ProcessState)
		}
	})
	must(exports.Peek(1))(t) // the exports are printed in one write
	term.writeFile("emulator.env", string(must(exports.Peek(exports.Buffered()))(t)))
	return term
}

func TestDeploymentIsRehearsedOnAnEmptyEmulator(t *testing.T) {
	term := startEmulate(t, requireTools(t), "--empty", map[string]string{"curfew.yaml": requestOnlyConfig})
	term.setVariables("CHECKOUT=" + copyCheckout(t))
	term.runShell(`. ./emulator.env
		"$CHECKOUT/scripts/deploy.sh" --project curfew-demo --region europe-west3 --config curfew.yaml --notify dev@example.com --yes
		curfew emulate advance 2m
		curfew doctor
		curfew sleep dev --wait
		curfew release --yes
		"$CHECKOUT/scripts/undeploy.sh" --project curfew-demo --yes`).expectContains(t, "gcloud functions deploy curfew-scaleup", "checks passed", "gcloud functions delete curfew-scaleup")
}

func TestAttachedClusterSleepsAndWakes(t *testing.T) {
	tools := requireTools(t)
	plane := controlplane.Start(t, controlplane.Options{})
	web := kubernetes.NewDeployment("shop", "web", 2)
	plane.Add(t, web)
	plane.WaitUntilReady(t, web)
	term := startEmulate(t, tools, "--config curfew.yaml --kubeconfig kubeconfig", map[string]string{
		"curfew.yaml": "version: 1\ntargets:\n  - {project: local-dev, location: us-central1, cluster: local, workloads: true}\n",
		"kubeconfig":  string(must(os.ReadFile(plane.WriteKubeconfig(t, controlplane.Admin)))(t)),
	})
	for _, step := range []struct {
		command          string
		expectedReplicas int
	}{{"sleep local --wait", 0}, {"wake local --for 1h --wait", 2}} {
		term.runShell(". ./emulator.env; curfew " + step.command)
		if actual := plane.Get(t, web.Ref()); actual.GetReplicas() != step.expectedReplicas || actual.GetReadyReplicas() < step.expectedReplicas {
			t.Errorf("after %s, %d of %d replicas are Ready, expected %d", step.command, actual.GetReadyReplicas(), actual.GetReplicas(), step.expectedReplicas)
		}
	}
}
