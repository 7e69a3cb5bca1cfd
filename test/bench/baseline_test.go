package bench

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
)

// scriptSpeedup divides the emulator's durations for scripts that would otherwise take 30 minutes.
const scriptSpeedup = 60

// scriptResult is one run of the baseline script, scaled back to the model's durations.
type scriptResult struct {
	reached       bool
	wallTime      time.Duration // valid only without a speedup, which would exaggerate gcloud's startup and polling time
	operationTime time.Duration // critical path of the operations, excluding gcloud's overhead
	rejectedCount int
}

// runScript scales one cluster to zero and back with the real gcloud. It also returns the differences from the original state.
func runScript(t *testing.T, tools, order string, s clusterSpec, locks emulator.LockScope, speedup int) (map[direction]scriptResult, []string) {
	timings := emulator.DefaultTimings().WithSpeedup(speedup)
	timings.ReactionDelay = getModelTimings().ReactionDelay // with a speedup, autoscalers would react during gcloud's startup time
	verifier := newFleetVerifier(t, s.newSingleClusterFleet(), emulator.Options{Timings: timings, Behavior: emulator.Behavior{LockScope: locks}})
	env := slices.Concat(serveEmulator(t, verifier.cloud, latency).envVars, []string{"PATH=" + tools + "/bin:/usr/bin:/bin", "CLOUDSDK_PYTHON=" + tools + "/bin/python3"})
	results := map[direction]scriptResult{}
	for _, dir := range listDirections() {
		args := append([]string{"testdata/baseline.sh", order, string(dir), getProjectID(0), s.location, "dev-0"}, s.buildScriptArguments()...)
		cmd, start := exec.CommandContext(t.Context(), "bash", args...), verifier.cloud.Now()
		cmd.Env = env
		output, err := cmd.CombinedOutput()
		expectNoError(t, err)
		end, reached := verifier.getCompletionTime(dir)
		_, accepted, refused := verifier.countWritesSince(start)
		if accepted == 0 {
			t.Fatalf("the script changed nothing:\n%s", output)
		}
		results[dir] = scriptResult{reached, end.Sub(start), time.Duration(speedup) * verifier.sumCriticalPath(start, end), refused}
	}
	return results, verifier.listDifferences()
}

// buildScriptArguments uses each pool's largest zone size, because gcloud takes one size for all zones.
func (s clusterSpec) buildScriptArguments() (args []string) {
	for _, p := range s.pools {
		arg := fmt.Sprint(p.Name, ":", slices.Max(p.Sizes))
		if p.Autoscaling != nil {
			arg += fmt.Sprint(":", p.Autoscaling.Min, ":", p.Autoscaling.Max)
		}
		args = append(args, arg)
	}
	return args
}

// sumCriticalPath returns the total duration of the longest chain of sequential operations between from and to.
func (verifier fleetVerifier) sumCriticalPath(from, to time.Time) (longest time.Duration) {
	var chains []time.Duration
	operations := slices.DeleteFunc(slices.Clone(verifier.cloud.GetHistory().Operations), func(op emulator.Operation) bool {
		return op.Start.Before(from) || op.End.After(to)
	})
	for i, op := range operations {
		var before time.Duration
		for j, earlier := range operations[:i] {
			if !earlier.End.After(op.Start) {
				before = max(before, chains[j])
			}
		}
		chains = append(chains, before+op.End.Sub(op.Start))
		longest = max(longest, chains[i])
	}
	return longest
}

func TestBaselines(t *testing.T) {
	skipUnlessSelected(t, groupScripts)
	tools := os.Getenv("CURFEW_TOOLS")
	if tools == "" {
		t.Fatal("needs gcloud: set CURFEW_TOOLS (see go doc ./test/e2e)")
	}
	compareWithScript := func(t *testing.T, table table, order string, s clusterSpec, locks emulator.LockScope, speedup int) {
		label, own := s.name+", "+formatLockScope(locks), measureRequestedCycle(t, s, locks)
		results, differences := runScript(t, tools, order, s, locks, speedup)
		for _, dir := range listDirections() {
			script := results[dir]
			ratio := script.operationTime.Seconds() / own[dir].duration.Seconds()
			comparison := fmt.Sprintf("curfew %s, script %s, %.1fx", formatDuration(own[dir].duration), formatDuration(script.operationTime), ratio)
			switch label := fmt.Sprint(label, ", ", dir); {
			case !script.reached || script.rejectedCount > 0:
				table.addRowf(label, "the script fails: GKE rejected %d writes", script.rejectedCount)
			case speedup == 1:
				table.addTarget(label, fmt.Sprintf("%s; %s with gcloud's overhead", comparison, formatDuration(script.wallTime)), "no slower", own[dir].duration <= script.wallTime)
			case dir == directionWake || locks == emulator.LockPool:
				table.addTarget(label, comparison, "4x", ratio >= 4)
			default:
				table.addRowf(label, "%s", comparison)
			}
		}
		table.addRowf(label+", restore is exact", "curfew %s; differences after the script: %s", formatDuration(own[directionWake].totalDuration), cmp.Or(strings.Join(differences, "; "), "none"))
	}
	t.Run("parallel", func(t *testing.T) {
		t.Parallel()
		table := newTable(t, groupScripts, "one cluster against a script that runs gcloud for all pools at once")
		// No speedup where gcloud's overhead affects the comparison.
		compareWithScript(t, table, "parallel", newSixPoolSpec(), emulator.LockPool, 1)
		compareWithScript(t, table, "parallel", newSixPoolSpec(), emulator.LockCluster, scriptSpeedup)
	})
	t.Run("serial", func(t *testing.T) {
		t.Parallel()
		table := newTable(t, groupScripts, "one cluster against a script that runs gcloud for one pool at a time")
		for _, s := range []clusterSpec{newSixPlainPoolSpec(), newSixPoolSpec()} {
			for _, locks := range listLockScopes() {
				compareWithScript(t, table, "serial", s, locks, scriptSpeedup)
			}
		}
	})
}
