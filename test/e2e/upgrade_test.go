package e2e

import (
	"encoding/json/v2"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/state"
	"example.com/curfew/test/testenv"
)

// firstReleaseCommit is version 0.1.0, which reads and writes only state format 1.
const firstReleaseCommit = "e2ea8b352f55953e8f24610c635bae3a2dc37fdc"

// release has the paths of a release's source tree and binaries.
type release struct{ checkout, cli, function string }

func buildFirstRelease(t *testing.T) release {
	archive := filepath.Join(t.TempDir(), "source.tar")
	if output, err := exec.CommandContext(t.Context(), "git", "-C", "../..", "archive", "--output", archive, firstReleaseCommit).CombinedOutput(); err != nil {
		t.Skipf("needs commit %s in the git history: %v: %s", firstReleaseCommit, err, output)
	}
	built := release{checkout: t.TempDir(), cli: filepath.Join(t.TempDir(), "curfew")}
	for _, args := range [][]string{{"tar", "-xf", archive}, {"go", "build", "-o", built.cli, "./cmd/curfew"}} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Stderr, cmd.Env = built.checkout, t.Output(), append(os.Environ(), "GOWORK=off")
		expectNoError(t, cmd.Run())
	}
	built.function = buildWithBuildpack(t, os.DirFS(built.checkout))
	return built
}

// newUpgradeEnv returns an environment in which a function that was deployed from $OLD_CHECKOUT runs the code of old.
func newUpgradeEnv(t *testing.T, tools string, old release) testEnv {
	t.Parallel()
	env := newTestEnv(t, tools)
	env.Plane.SetBehavior(control.Behavior{MilliCPUQuota: 100_000}) // 0.1.0 requests 500 instances of 0.167 vCPU
	oldCheckout := t.TempDir()
	expectNoError(t, os.CopyFS(oldCheckout, os.DirFS(old.checkout)))
	env.setVariables("OLD_CHECKOUT="+oldCheckout, "OLD_CURFEW="+old.cli)

	startCurrent := env.Start
	runFunctionsAsProcesses(t, env.Env, func() string { return old.function })
	startOld := env.Start
	env.Start = func(f control.Function) (emulator.Subscriber, error) {
		if f.Source != nil {
			if _, err := fs.Stat(f.Source, "shared/reconcile"); err == nil { // only 0.1.0 has this package
				return startOld(f)
			}
		}
		return startCurrent(f)
	}
	return env
}

func (env testEnv) expectStateFormat(suffix string, expected int) {
	env.t.Helper()
	object, _ := env.Cloud.GetObject(testenv.Project.StateBucket(), "clusters/"+testenv.Cluster+suffix)
	var header struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(object.Data, &header); err != nil || header.Format != expected {
		env.t.Fatalf("the %s object has format %d, expected %d (error: %v)", suffix, header.Format, expected, err)
	}
}

func (env testEnv) publishTicks() {
	env.publishMessage("curfew-scaledown", `{"tick":true}`)
	env.publishMessage("curfew-scaleup", `{"tick":true}`)
}

func (env testEnv) expectClusterSettings(expected emulator.Cluster) {
	env.t.Helper()
	actual, _ := env.Cloud.GetCluster(testenv.Cluster)
	if diff := cmp.Diff(expected.ExtractSettings(), actual.ExtractSettings()); diff != "" {
		env.t.Errorf("the cluster changed (-before +after):\n%s", diff)
	}
}

// expectWakeAfterUpgrade upgrades a deployment whose old functions have put the cluster to sleep.
func (env testEnv) expectWakeAfterUpgrade(deployOld, deployCurrent string) {
	original, _ := env.Cloud.GetCluster(testenv.Cluster)
	env.writeFile("curfew.yaml", buildAsleepConfig())
	env.runShell(deployOld)
	env.publishTicks()
	env.waitForPhase(state.Asleep, 0)
	env.waitForRecord(audit.Sleep, audit.BySchedule)
	env.expectStateFormat(".json", 1)

	env.runShell("curfew status").expectContains(env.t, "asleep")
	env.runShell(deployCurrent)
	env.publishTicks()
	env.runShell("curfew wake dev --for 2h --wait")
	env.waitForPhase(state.Awake, 10)
	env.waitForRecord(audit.Wake, audit.ByRequest)
	env.expectStateFormat(".json", 2)
	env.expectClusterSettings(original)
	env.runShell("curfew doctor && curfew status && curfew history --verify && curfew report")
	env.ExpectNoDenials()
	env.expectNoUnexpectedRequests()
}

func TestUpgradeFromFirstRelease(t *testing.T) {
	tools := requireTools(t)
	old := buildFirstRelease(t)

	t.Run("script", func(t *testing.T) {
		env := newUpgradeEnv(t, tools, old)
		env.expectWakeAfterUpgrade(`CHECKOUT=$OLD_CHECKOUT; export CURFEW_BIN=$OLD_CURFEW; `+deployCommand+" --yes", deployCommand+" --yes")
	})

	t.Run("module", func(t *testing.T) {
		env := newUpgradeEnv(t, tools, old)
		env.configureTofu(tools)
		env.setVariables("TF_VAR_project=ops-tools", "TF_VAR_region=europe-west3", "TF_VAR_config_file="+filepath.Join(env.dir, "curfew.yaml"), `TF_VAR_notify=["dev@example.com"]`)
		env.expectWakeAfterUpgrade(`cd "$OLD_CHECKOUT/deploy/terraform/example"; tofu init; tofu apply -auto-approve`,
			`cd "$CHECKOUT/deploy/terraform/example"; cp "$OLD_CHECKOUT/deploy/terraform/example/terraform.tfstate" .
			tofu init; tofu apply -auto-approve; tofu plan -detailed-exitcode`)
	})

	// During a rollout, the old code can read a state object that the current code has written.
	t.Run("old code reads format 2", func(t *testing.T) {
		env := newUpgradeEnv(t, tools, old)
		original, _ := env.Cloud.GetCluster(testenv.Cluster)
		env.Deploy(requestOnlyConfig)
		env.runShell("curfew wake dev --direct")
		env.expectExitCode(1, `"$OLD_CURFEW" sleep dev --direct`).expectContains(t, "stays awake")
		env.runShell("curfew status && curfew sleep dev --wait")
		env.expectExitCode(1, `"$OLD_CURFEW" wake dev --direct --timeout 5s`).expectContains(t, "no saved size")
		env.expectStateFormat(".recovered.json", 1)
		env.runShell("curfew status").expectContains(t, "1 asleep")
		env.runShell("curfew wake dev --for 2h --wait")
		env.waitForPhase(state.Awake, 10)
		env.expectClusterSettings(original)
	})
}
