package bench

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

// measureFirstReport times a report on one night whose records are in no rollup.
func (m matrixEnv) measureFirstReport(c column) {
	usage, output := m.measureCommand(m.t.TempDir(), "report --csv")
	c.addUsage("`curfew report`, one night before its rollup", usage)
	if rowCount := strings.Count(output, "\n") - 1; rowCount < m.fleet.sleepingCount {
		m.t.Errorf("the report has %d targets, expected at least %d", rowCount, m.fleet.sleepingCount)
	}
}

func (m matrixEnv) measureCommands(c column) {
	directory := m.t.TempDir()
	expectNoError(m.t, os.WriteFile(filepath.Join(directory, "curfew.yaml"), []byte(m.fleet.config), 0o644))
	// measure runs the command label, with extra arguments that would not help a reader of the table.
	measure := func(label string, extraArgs ...string) string {
		usage, output := m.measureCommand(directory, strings.Join(append([]string{label}, extraArgs...), " "))
		c.addUsage("`curfew "+label+"`", usage)
		return output
	}
	measure("version")
	measure("demo")
	measure("holidays DE")
	measure("rbac")
	measure("validate", "curfew.yaml")
	measure("preview --to 365d", "office --config curfew.yaml")
	measure("init", append([]string{"--output -"}, m.fleet.ListProjects()...)...)
	measure("estimate")
	measure("plan")
	measure("plan dev-0")
	if rowCount := strings.Count(measure("status"), "\n"); rowCount < m.fleet.targetCount {
		m.t.Errorf("the status has %d rows, expected at least %d", rowCount, m.fleet.targetCount)
	}
	measure("status dev-0")
	measure("history")
	measure("history dev-0")
	measure("history --verify")
	measure("report")
	measure("report --html", "report.html")

	// The functions in this process log the ticks that doctor looks for, and store and cancel the hold.
	m.router.setCapturesAll(false)
	measure("wake dev-0 --for 2h")
	for _, dir := range listDirections() {
		m.publishRequest(dir, deployment.TickPayload)
	}
	m.waitUntilIdle()
	measure("doctor")
	measure("holds")
	var holds []struct {
		ID string `json:"id"`
	}
	_, output := m.measureCommand(directory, "holds dev-0 --json")
	if err := json.Unmarshal([]byte(output), &holds); err != nil || len(holds) == 0 {
		m.t.Fatalf("expected a hold in %q: %v", output, err)
	}
	measure("holds cancel", holds[0].ID)
	m.waitUntilIdle()
	m.router.setCapturesAll(true)
	measure("sleep dev-0", "--yes")
	measure("resume dev-0", "--yes")
	measure("release", "--yes")
	measure("apply", "curfew.yaml --yes")
}

// waitUntilIdle waits in real time until no target has pending work.
func (m matrixEnv) waitUntilIdle() {
	deadline := time.Now().Add(time.Minute)
	for m.cloud.Advance(0); m.countIdleTargets(state.Awake) < m.fleet.targetCount; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			m.t.Fatalf("%d of %d targets are awake and idle", m.countIdleTargets(state.Awake), m.fleet.targetCount)
		}
	}
}
