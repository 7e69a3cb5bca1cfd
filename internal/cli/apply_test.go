package cli_test

import (
	"io"
	"strings"
	"testing"
	"time"

	scheduler "cloud.google.com/go/scheduler/apiv1"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/store"
)

func TestApplyCreatesSchedulerJobsAndIsIdempotent(t *testing.T) {
	runWithDeployment(t, "", sandbox.DeployOptions{NoJobs: true}, func(env *testEnv) {
		file := env.writeFile(officeConfig)
		env.expectCommand(2, "apply --yes "+file, `set --region to create them`)
		if env.getStoredConfig() != "" {
			t.Error("the config was stored without jobs")
		}
		env.expectCommand(0, "apply --yes --region us-east1 "+file, `curfew-scaleup: create it`, `No target will sleep immediately`)
		before := env.countUserWrites()
		env.expectCommand(0, "apply "+file, `Nothing to change`)
		if n := env.countUserWrites() - before; n > 0 || before == 0 {
			t.Errorf("the first apply made %d writes, and the second %d", before, n)
		}
		time.Sleep(15 * time.Minute)
		env.expectNodeCount(devCluster, 0)
	})
}

func TestApplyRepairsExternallyModifiedJobs(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		client, err := scheduler.NewCloudSchedulerRESTClient(env.t.Context(), env.NewConnection("admin@example.com").GetClientOptions("cloudscheduler", "")...)
		env.expectNoError(err)
		_, err = client.UpdateJob(env.t.Context(), &schedulerpb.UpdateJobRequest{Job: &schedulerpb.Job{
			Name: sandbox.GetJobName(deployment.ScaleDown), Schedule: "*/30 * * * *", TimeZone: "Asia/Tokyo",
			Target: &schedulerpb.Job_PubsubTarget{PubsubTarget: &schedulerpb.PubsubTarget{
				TopicName: sandbox.Project.Topic(deployment.Audit), Data: []byte("hello"), Attributes: map[string]string{"all": "true"},
			}},
		}})
		env.expectNoError(err)
		env.expectNoError(env.Cloud.PauseJob(sandbox.GetJobName(deployment.ScaleUp), true))
		file := env.writeFile(officeConfig)
		env.expectCommand(0, "apply --yes "+file, `scaleup: resume it`, `its schedule`, `its time zone`, `its topic`, `its data`, `drop its attributes`)
		env.expectCommand(0, "apply "+file, `Nothing to change`)
	})
}

func TestApplyShowsImmediateEffectsAndPrompts(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		config := strings.NewReplacer("env: dev", "env: prod", "20:00", "19:00").Replace(officeConfig) +
			"  - {project: pay-dev, location: europe-west3-b, cluster: dev}\n  - {project: web-dev, location: europe-west3, cluster: web}\n"
		file := env.writeFile(config)
		for _, answer := range []string{"", "n\n", "\n", "yes please\n"} {
			env.stdin = strings.NewReader(answer)
			env.expectCommand(1, "apply "+file, `^-    labels: \{env: dev\}`, `^\+    labels: \{env: prod\}`,
				`sleep immediately:\n  web-dev/europe-west3/live +until Wed 06:45 CET`, `wake immediately:\n  web-dev/europe-west3/web`,
				`cluster dev does not exist in europe-west3-b .* exists in europe-west3`)
		}
		if env.getStoredConfig() != officeConfig {
			t.Fatal("a declined config was stored")
		}
		env.stdin = strings.NewReader("Y\r\n")
		if env.expectCommand(0, "apply "+file); env.getStoredConfig() != config {
			t.Error("the stored config differs from the file")
		}
	})
}

// delayedConfirmation is a reader that calls the function, and then answers y.
type delayedConfirmation func()

func (duringPrompt delayedConfirmation) Read(p []byte) (int, error) {
	duringPrompt()
	time.Sleep(time.Minute)
	return copy(p, "y\n"), io.EOF
}

func TestApplyFailsIfConfigChangesDuringPrompt(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		concurrentConfig := officeConfig + "# concurrent edit\n"
		env.stdin = delayedConfirmation(func() { _ = env.SetConfig(concurrentConfig) })
		if env.expectCommand(1, "apply "+env.writeFile(officeConfig+"# local edit\n"), `config update conflict`); env.getStoredConfig() != concurrentConfig {
			t.Error("the concurrently stored config was overwritten")
		}
	})
}

func TestTwoAppliesWithinOneSecondSucceed(t *testing.T) {
	runWithDeployment(t, "", sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectCommand(0, "apply --yes "+env.writeFile(officeConfig+"# first\n"))
		if env.expectCommand(0, "apply --yes "+env.writeFile(officeConfig)); env.getStoredConfig() != officeConfig {
			t.Error("the second config was not stored")
		}
	})
}

func TestApplyRejectsInvalidFileAndTerraformDeployment(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectCommand(1, "apply --yes "+env.writeFile(strings.Replace(officeConfig, "Berlin", "Berln", 1)), `curfew.yaml:3:\d+: .*Europe/Berlin`)
		env.expectNoError(env.Cloud.NewActor("terraform").PutObject(sandbox.Project.StateBucket(), store.ConfigName, []byte(officeConfig), map[string]string{"owner": "terraform"}))
		if env.expectCommand(1, "apply --yes "+env.writeFile(officeConfig+"# local edit\n"), `Terraform manages`); env.countUserWrites() > 0 {
			t.Error("a rejected apply made API writes")
		}
	})
}

func TestApplyWarnsIfProjectCannotBeListed(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.denyPermissions("container.")
		if output := env.expectCommand(1, "apply "+env.writeFile(officeConfig+"# edited\n"), `cannot list clusters in project pay-dev, so they may also sleep`); strings.Contains(output, "No target will") {
			t.Error("apply reported that no cluster will sleep, although no project could be listed")
		}
	})
}

func TestTerraformAdviceIsOneLineOutsidePlan(t *testing.T) {
	runWithDeployment(t, "", sandbox.DeployOptions{}, func(env *testEnv) {
		for _, name := range []string{"one", "two"} {
			c := emulator.NewCluster("pay-dev/us-east1/"+name, emulator.NewPool("main", 1))
			env.expectNoError(env.Cloud.AddClusters(c.WithLabel("env", "dev").WithLabel("goog-terraform-provisioned", "true")))
		}
		file := env.writeFile(officeConfig)
		for _, line := range []string{"init pay-dev --timezone UTC --output " + strings.Replace(file, "curfew.yaml", "new.yaml", 1), "plan --config " + file, "apply --yes " + file} {
			output := env.expectCommand(0, line, `Managed by Terraform: pay-dev/us-east1/one, pay-dev/us-east1/two`)
			if n := strings.Count(output, "ignore_changes"); n != 1 || strings.Contains(output, "lifecycle {") != strings.HasPrefix(line, "plan") {
				t.Errorf("%s mentioned ignore_changes %d times; expected once, and the lifecycle block only from plan", line, n)
			}
		}
	})
}

func TestApplyReportsUnmatchedSelectorAndUnmanagedClusters(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.expectCommand(1, "apply "+env.writeFile(strings.Replace(officeConfig, "env: dev", "env: dve", 1)),
			`selects 0 clusters that can sleep`, `curfew.yaml:5: the selector matches no cluster: none in pay-dev, web-dev has the labels env=dve`,
			`No longer managed:\n  pay-dev/europe-west3/dev +is asleep.*\n.*/ci .*\n.*/docs +stays awake\n.*/web `)
	})
}

func TestApplyReportsMisspelledPoolAndCountsOnlyClustersThatCanSleep(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		config := officeConfig + "    pools:\n      runners: {skip: true}\n      bacth: {skip: true}\n" +
			"  - {project: web-dev, location: europe-west3, cluster: live, pools: {gpu: {skip: true}}}\n" +
			"  - {project: web-dev, location: us-east1, cluster: web}\nprotect: {labels: {env: prod}}\n"
		output := env.expectCommand(1, "apply "+env.writeFile(config), `selects 3 clusters that can sleep`,
			`will not sleep:\n.*/docs +skipped: Autopilot\n.*/live +protected`,
			`curfew.yaml:10: .*node pool "bacth".*did you mean "batch"`, `curfew.yaml:11: .*"gpu".*its node pools are default`, `curfew.yaml:12: .*web`)
		if strings.Contains(output, `"runners"`) || strings.Contains(output, "No longer managed") {
			t.Error("apply reported a node pool that exists, or a cluster that is still selected")
		}
	})
}

func TestConfigFileEncodingsAreEquivalent(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		utf16Text := "\xff\xfe" + strings.Join(strings.Split(officeConfig, ""), "\x00") + "\x00"
		for _, text := range []string{"\ufeff" + officeConfig, utf16Text} {
			env.expectCommand(0, "apply "+env.writeFile(text), `Nothing to change`)
		}
		env.expectCommand(1, "apply "+env.writeFile(strings.Replace(utf16Text, "7", "8", 1)), `^\+.*08:00-20:00`)
		env.expectCommand(1, "validate "+env.writeFile(officeConfig+strings.Repeat("#", 1<<20)), `curfew.yaml:1:1: the config is larger than 1 MiB`)
	})
}
