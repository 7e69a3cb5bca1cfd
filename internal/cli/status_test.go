package cli_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"example.com/curfew/internal/cli"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/store"
)

type statusItem struct {
	Cluster  string `json:"cluster"`
	Phase    string `json:"phase"`
	LastSeen string `json:"last_seen"`
}

func TestFleetStatusOfSleepingClusters(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		expected := `TARGET                     DESIRED  CURRENT  NODES  REASON              NEXT
pay-dev/europe-west3/dev   asleep   asleep   0      schedule office     wakes Wed 06:45 CET
pay-dev/europe-west3-a/ci  asleep   asleep   1      schedule office     wakes Wed 06:45 CET
web-dev/europe-west3/docs  awake    awake    -      skipped: Autopilot  -
web-dev/europe-west3/web   asleep   asleep   0      schedule office     wakes Wed 06:45 CET

Total: 4 targets (1 awake, 3 asleep), 1 node running.
`
		if diff := cmp.Diff(expected, env.expectCommand(0, "status")); diff != "" {
			t.Errorf("(-expected +actual):\n%s", diff)
		}
		env.expectCommand(0, "status --problems", `^No problems in 4 targets`)
		if output := env.expectCommand(0, "status --problems --json"); output != "[]\n" {
			t.Errorf("with no problems, the JSON is %q", output)
		}
	})
}

func TestStatusShowsUnreachableClustersAsUnknown(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.Cloud.SetAuthorizer(func(_, _, resource string) bool { return !strings.HasPrefix(resource, "projects/pay-dev") })
		env.expectCommand(2, "status", `dev +asleep +unknown, last seen asleep .* wakes Wed 06:45 CET`, `web +asleep +asleep`, `cannot list clusters in project pay-dev`)
		expected := []statusItem{
			{"projects/pay-dev/locations/europe-west3/clusters/dev", "unknown", "asleep"},
			{"projects/pay-dev/locations/europe-west3-a/clusters/ci", "unknown", "asleep"},
		}
		if diff := cmp.Diff(expected, env.decodeCommandJSON[[]statusItem](2, "status --problems")); diff != "" {
			t.Errorf("(-expected +actual):\n%s", diff)
		}
		env.expectCommand(2, "status dev", `batch +a/b/c +\? +2/1/0`)
		env.expectCommand(0, "status web")
		time.Sleep(90 * time.Minute)
		env.expectCommand(1, "status", `its wake would fail`)
	})
}

func TestStatusReportsOverdueTransition(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectNoError(env.Cloud.PauseJob(sandbox.GetJobName(deployment.ScaleDown), true))
		time.Sleep(10 * time.Minute)
		env.expectCommand(0, "status", `dev +asleep +awake`)
		time.Sleep(3 * time.Minute)
		env.expectCommand(1, "status", "the transition to asleep was due at Tue 20:00 CET and has not started: run `curfew doctor`")
	})
}

func TestStatusNamesTheOperationThatBlocksAWake(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		upgrade, err := env.Cloud.StartMaintenance(emulator.ControlPlaneUpgrade, ciCluster, "", time.Hour)
		env.expectNoError(err)
		env.expectCommand(0, "wake ci --for 2h")
		time.Sleep(20 * time.Minute)
		env.expectCommand(1, "status ci", `Current +waking since Tue 20:10 CET`, `Operation +UPGRADE_MASTER on the cluster \(`+upgrade)
	})
}

func TestStatusOfDryRunTargetAndWrongLocation(t *testing.T) {
	config := officeConfig + "    dry_run: true\n  - {project: web-dev, location: europe-west3-a, cluster: live}\n"
	runWithDeployment(t, config, sandbox.DeployOptions{}, func(env *testEnv) {
		time.Sleep(20 * time.Minute)
		env.expectCommand(0, "status dev", `Desired +asleep \(dry run\)`, `Current +awake`, `Next +would wake Wed 06:45 CET`)
		env.expectCommand(1, "status", `live +awake +gone +- +not found`, `exists in europe-west3, so`)
		env.expectCommand(1, "plan", `Problem +cluster live does not exist`, `the target sets dry_run`)
		env.expectCommand(1, "sleep dev --wait", `stays awake: the target sets dry_run`)
		env.expectNodeCount(devCluster, 9)
	})
}

func TestStatusWithInvalidConfigShowsSleepingClusters(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.expectNoError(env.SetConfig("version: 2\n"))
		env.expectCommand(1, "status", `dev +asleep +asleep +0 +undetermined +wakes Wed 05:45 UTC`, `config.yaml is not valid`)
		env.expectCommand(1, "plan dev", `main +resize from 0/0/0 to 2/2/2`, `config.yaml is not valid`)
	})
}

func TestWrongProjectIsExplained(t *testing.T) {
	runWithDeployment(t, "", sandbox.DeployOptions{}, func(env *testEnv) {
		for _, command := range []string{"status", "holds", "plan", "preview", "wake dev", "sleep dev-*", "history dev", "release --yes", "apply --yes " + env.writeFile(officeConfig)} {
			env.expectCommand(2, command+" --project pay-dev", `--project and CURFEW_PROJECT mean the project that curfew itself is deployed in`)
		}
	})
}

func TestUntrustedTextIsEscaped(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		_, err := env.Publish(deployment.ScaleUp, `{"cluster":"dev","actor":"a\u001b[2J","reason":"one\ntwo\tthree\u202e"}`)
		env.expectNoError(err)
		time.Sleep(time.Minute)
		output := env.expectCommand(0, "status dev", `by a\\x1b\[2J \(unverified\): one\\ntwo\\tthree\\u202e`) + env.expectCommand(0, "apply --yes "+env.writeFile(officeConfig+"# \u202e\n"))
		if strings.ContainsAny(output, "\x1b\u202e") {
			t.Errorf("output contains unescaped control characters: %q", output)
		}
	})
}

func TestPlannedStepCountMatchesExecutedOperations(t *testing.T) {
	type transitionPlan struct {
		Stages [][]struct{} `json:"stages"`
	}
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		plannedCount := 0
		for _, c := range env.decodeCommandJSON[[]struct {
			Sleep transitionPlan `json:"sleep"`
			Wake  transitionPlan `json:"wake"`
		}](0, "plan") {
			for _, stage := range append(c.Sleep.Stages, c.Wake.Stages...) {
				plannedCount += len(stage)
			}
		}
		if env.countUserWrites() > 0 {
			t.Error("plan made API writes")
		}
		env.expectCommand(0, "sleep --all --wait")
		env.expectCommand(0, "wake --all --wait")
		executedCount := 0
		for _, w := range env.Cloud.GetHistory().Writes {
			if w.Operation != "" {
				executedCount++
			}
		}
		if plannedCount != executedCount || executedCount == 0 {
			t.Errorf("%d steps were plannedCount, but %d were executed", plannedCount, executedCount)
		}
	})
}

func TestPlanWithConfigFileShowsWarnings(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectCommand(0, "plan dev --config "+env.writeFile(officeConfig+"    pools: {main: {skip: true}}\n"),
			`Skipped +main: the config sets skip: true`, `Warning +main: is skipped and autoscales`)
	})
}

func TestCompletionOffersClustersAndSchedules(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectNoError(env.Cloud.AddClusters(emulator.NewCluster("web-dev/us-east1/dev", emulator.NewPool("main", 1)).WithLabel("env", "dev")))
		time.Sleep(time.Minute)
		env.expectCommand(0, `__complete wake ""`, `\Aci\ndocs\npay-dev/dev\nweb\nweb-dev/dev\n:4`)
		env.expectCommand(0, `__complete status pay`, `\Apay-dev/dev\npay-dev/europe-west3-a/ci\n:4`)
		env.expectCommand(0, `__complete sleep --schedule ""`, `\Aoffice\n:4`)
	})
}

// BenchmarkThousandClusters has 20 projects of 50 clusters, each with two pools in three zones, and 50 ms latency per call.
func BenchmarkThousandClusters(b *testing.B) {
	timings := emulator.DefaultTimings()
	timings.Latency = 50 * time.Millisecond
	cloud := emulator.New(emulator.Options{Timings: timings, NoHistory: true})
	defer cloud.Close()
	d, err := sandbox.Deploy(b.Context(), cloud, sandbox.DeployOptions{NoJobs: true})
	if err != nil {
		b.Fatal(err)
	}
	services, err := d.NewServices(b.Context(), userEmail)
	if err != nil {
		b.Fatal(err)
	}
	config := "version: 1\nschedules:\n  always: {timezone: Europe/Berlin, awake: [Mon-Sun 00:00-24:00]}\ntargets:\n"
	var setup errgroup.Group
	for p := range 20 {
		config += fmt.Sprintf("  - {projects: [project-%d], labels: {env: dev}, schedule: always}\n", p)
		for c := range 50 {
			ref := cluster.Ref{Project: fmt.Sprint("project-", p), Location: "europe-west3", Name: fmt.Sprint("dev-", c)}
			setup.Go(func() error {
				return cloud.AddClusters(emulator.NewCluster(ref.String(), emulator.NewPool("main", 2).WithAutoscaling(1, 4), emulator.NewPool("batch", 1)).WithLabel("env", "dev"))
			})
			setup.Go(func() error {
				store := store.Store{Bucket: services.State}
				stored, err := store.Load(b.Context(), resource.NewClusterRef(ref))
				if err == nil {
					_, err = store.Save(b.Context(), stored)
				}
				return err
			})
		}
	}
	if setup.Go(func() error { return d.SetConfig(config) }); setup.Wait() != nil {
		b.Fatal(setup.Wait())
	}
	cliEnv := cli.Environment{Stdout: io.Discard, Stderr: b.Output(), Getenv: func(string) string { return "" }, Connection: new(d.NewConnection(userEmail))}
	for _, command := range []string{"status", "plan"} {
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				if status := cli.Run(b.Context(), []string{command, "--project", string(sandbox.Project)}, cliEnv); status != 0 {
					b.Fatal("exit status", status)
				}
			}
		})
	}
}
