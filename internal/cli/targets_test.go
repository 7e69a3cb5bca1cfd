package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/service"
)

// officesConfig manages the clusters of [testEnv.addOfficeClusters] beside the built-in ones.
const officesConfig = `version: 1
teams:
  payments: {members: [ana@example.com]}
schedules:
  berlin: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"], public_holidays: DE-BY}
  bangalore: {timezone: Asia/Kolkata, awake: ["Mon-Fri 09:00-19:00"]}
targets:
  - {projects: [pay-dev], labels: {env: dev}, schedule: berlin, team: payments}
  - {projects: [web-dev], labels: {env: dev}, schedule: berlin}
  - {projects: [search-dev], labels: {env: dev}, schedule: bangalore}
`

// addOfficeClusters adds a second cluster named dev, in India.
func (env *testEnv) addOfficeClusters() {
	env.expectNoError(env.Cloud.AddClusters(emulator.NewCluster("search-dev/asia-south1/dev", emulator.NewPool("main", 1)).WithLabel("env", "dev").WithLabel("team", "search")))
}

func runWithOffices(t *testing.T, test func(*testEnv)) {
	t.Helper()
	runWithDeployment(t, "", sandbox.DeployOptions{}, func(env *testEnv) {
		env.addOfficeClusters()
		env.expectNoError(env.SetConfig(officesConfig))
		time.Sleep(20 * time.Minute)
		test(env)
	})
}

func TestTargetsAreSelectedAsPeopleTypeThem(t *testing.T) {
	runWithOffices(t, func(env *testEnv) {
		env.expectCommand(0, "status")
		env.expectCommand(0, "status ci web")
		env.expectCommand(0, `status "d*"`)
		env.expectCommand(0, `status "web-dev/*" --schedule berlin`)
		env.expectCommand(0, "status --schedule bangalore")
		env.expectCommand(0, `status -l "team in (payments,search)"`)
		env.expectCommand(0, "status search-dev/dev")
		env.expectCommand(0, "wake gke_pay-dev_europe-west3-a_ci --for 1.5h")
		env.expectCommand(0, `sleep "web-dev/*" --for 1w`) // skips the Autopilot cluster
		env.expectCommand(1, "sleep web docs")
		env.expectCommand(1, "wake dev")
		env.expectCommand(1, "wake wbe")
		env.expectCommand(1, "wake web-dev/ci")
		env.expectCommand(1, "wake -l team=billing")
		env.expectCommand(2, `status "prod-*"`)
		env.expectCommand(2, "status Dev")
		env.expectCommand(2, `status "dev["`)
		env.expectCommand(2, `sleep -l ""`)
		env.expectCommand(2, "status -l team=a=b")
		env.expectCommand(2, "status --project pay-dev")
		env.expectTranscript("targets")

		if output := env.expectCommand(0, "status -l team=payments -o json"); output != env.expectCommand(0, "status pay-dev/* --json") || !strings.Contains(output, `"team": "payments"`) {
			t.Errorf("-o json printed %s", output)
		}
		env.expectCommand(0, "wake pay-dev/dev search-dev/dev --for 1h --wait", `s  pay-dev/dev  waking$`, `s  search-dev/dev  waking$`)
	})
}

func TestTimesAreReadInScheduleZoneAndEchoedInUserZone(t *testing.T) {
	runWithOffices(t, func(env *testEnv) {
		env.stopFunctions() // so that each prediction is independent of the earlier requests
		env.expectCommand(0, "wake search-dev/dev --until 23:30")
		for _, flags := range []string{"--until 11pm", "--until midnight", `--until "tomorrow 9:00"`, "--until Monday", `--for "2 hours"`, `--from "tomorrow 9pm" --until "tomorrow 11pm"`} {
			env.expectCommand(0, "wake web "+flags)
		}
		env.expectCommand(2, "wake -l env=dev --until 7pm")
		env.expectCommand(2, "wake web --until soon")
		env.expectCommand(2, `wake web --from "tomorrow 9pm" --until "tomorrow 8pm"`)
		env.expectTranscript("times")
	})
}

func TestGlobOverTheLimitIsRefused(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{NoJobs: true}, func(env *testEnv) {
		for i := range service.MaxSelectedTargets + 1 {
			env.expectNoError(env.Cloud.AddClusters(emulator.NewCluster(fmt.Sprint("pay-dev/us-east1-b/extra-", i), emulator.NewPool("main", 0)).WithLabel("env", "dev")))
		}
		if env.expectCommand(2, "wake extra-*", `matches 201 targets, and the limit for one command is 200`); env.countUserWrites() > 0 {
			t.Error("a refused command made API writes")
		}
	})
}

func TestInitProposesSelectorsSchedulesAndWorkloads(t *testing.T) {
	runWithDeployment(t, "", sandbox.DeployOptions{}, func(env *testEnv) {
		env.addOfficeClusters()
		pool := emulator.NewPool("main", 1)
		env.expectNoError(env.Cloud.AddClusters(
			emulator.NewCluster("search-dev/us-west1/index", pool).WithLabel("env", "dev").WithLabel("team", "ranking"),
			emulator.NewCluster("search-dev/us-west1/query", pool).WithLabel("env", "dev").WithLabel("team", "ranking"),
			emulator.NewCluster("search-dev/us-west1/canary", pool).WithLabel("env", "preprod"),
		))
		env.expectCommand(0, "init pay-dev search-dev web-dev --output -")
		env.expectTranscript("init")
	})
}
