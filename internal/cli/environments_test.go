package cli_test

import (
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/service"
)

// The resources of environmentConfig.
const (
	sharedCluster = "platform-dev/europe-west3-a/shared"
	mainDatabase  = "platform-dev/main-db"
	buildVM       = "tools-dev/europe-west3-a/build"
)

const environmentConfig = `version: 1
teams:
  search: {members: [ana@example.com]}
schedules:
  office: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"]}
targets:
  - project: platform-dev
    location: europe-west3-a
    cluster: shared
    schedule: office
    grace: 0
    databases: [platform-dev/main-db]
    namespaces:
      - {names: ["search-*"], team: search}
  - name: tools
    projects: [tools-dev]
    schedule: office
    vms: {labels: {env: dev}}
`

// configWithoutDatabase is for the tests that need no ten-minute database start.
var configWithoutDatabase = strings.Replace(environmentConfig, "    databases: [platform-dev/main-db]\n", "", 1)

var searchAPI = kubernetes.NewDeployment("search-api", "api", 2)

// addEnvironments adds the resources that environmentConfig selects.
func (env *testEnv) addEnvironments() {
	env.expectNoError(env.Cloud.AddClusters(emulator.NewCluster(sharedCluster, emulator.NewPool("main", 2))))
	env.expectNoError(env.Cloud.GetKubernetes(sharedCluster).Add(
		searchAPI, kubernetes.NewStatefulSet("search-index", "index", 1),
		kubernetes.NewDeployment("shop", "web", 3), kubernetes.NewDeployment("shop", "legacy", 1).WithAnnotation("curfew/exclude", "true"),
	))
	env.expectNoError(env.Cloud.AddSQLInstances(emulator.NewSQLInstance(mainDatabase)))
	env.expectNoError(env.Cloud.AddVMs(emulator.NewVM(buildVM).WithLabel("env", "dev").WithExternalIP(emulator.EphemeralIP)))
}

// runWithSleepingEnvironments starts at 20:10, after the scheduled sleep has completed.
func runWithSleepingEnvironments(t *testing.T, config string, test func(*testEnv)) {
	t.Helper()
	runWithDeployment(t, "", sandbox.DeployOptions{}, func(env *testEnv) {
		env.addEnvironments()
		env.expectNoError(env.SetConfig(config))
		time.Sleep(20 * time.Minute)
		env.expectNodeCount(sharedCluster, 0)
		test(env)
	})
}

func (env *testEnv) expectPodCount(namespace string, expected int) {
	env.t.Helper()
	if actual := env.Cloud.GetKubernetes(sharedCluster).CountRunningPods(namespace); actual != expected {
		env.t.Errorf("namespace %s has %d running pods, expected %d", namespace, actual, expected)
	}
}

func (env *testEnv) expectInstancePhase(name string, expected emulator.InstancePhase) {
	if env.t.Helper(); env.Cloud.GetInstancePhase(name) != expected {
		env.t.Errorf("%s is %v, expected %v", name, env.Cloud.GetInstancePhase(name), expected)
	}
}

func TestPlanApplyAndDryRunCoverEveryKind(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.addEnvironments()
		file := env.writeFile(environmentConfig)
		env.expectCommand(0, "plan --config "+file)
		env.expectCommand(0, "apply --yes "+file)
		time.Sleep(2 * time.Minute)
		env.expectCommand(0, "sleep shared -n search-api --dry-run")
		env.expectCommand(0, "sleep tools --dry-run --direct")
		env.expectTranscript("plan-environments")
		env.expectGolden("plan-environment", 0, "plan shared")
		time.Sleep(2 * time.Minute)
		env.expectPodCount("search-api", 2)
		env.expectInstancePhase(buildVM, emulator.InstanceRunning)
	})
}

func TestApplyReportsInstancesThatDoNotExist(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.addEnvironments()
		file := env.writeFile(strings.NewReplacer("main-db", "mian-db", "env: dev", "env: dve").Replace(environmentConfig))
		env.expectCommand(1, "apply "+file, `curfew.yaml:7: database platform-dev/mian-db: is named in the config, but does not exist`,
			`curfew.yaml:15: the selector matches no VM: .* tools-dev .* env=dve`)
		env.denyPermissions("cloudsql.")
		env.expectCommand(1, "apply "+file, `curfew.yaml:7: cannot check the databases of `+sharedCluster)
	})
}

func TestNamedTargetWithTheNameOfAClusterCanBeSelected(t *testing.T) {
	runWithSleepingEnvironments(t, strings.Replace(configWithoutDatabase, "name: tools", "name: shared", 1), func(env *testEnv) {
		env.expectCommand(1, "wake shared --for 1h", `specify one of targets/shared, `+sharedCluster)
		env.expectCommand(0, "wake targets/shared --for 1h --wait")
		env.expectInstancePhase(buildVM, emulator.InstanceRunning)
		env.expectNodeCount(sharedCluster, 0)
		holds := env.decodeCommandJSON[[]service.TargetHold](0, "holds targets/shared")
		if len(holds) != 1 {
			t.Fatalf("the target has %d holds, expected 1", len(holds))
		}
		env.expectCommand(0, "holds cancel "+holds[0].ID+" --wait")
		env.expectInstancePhase(buildVM, emulator.InstanceStopped)
	})
}

func TestNamespaceAndNamedTargetAreWokenAndShown(t *testing.T) {
	runWithSleepingEnvironments(t, environmentConfig, func(env *testEnv) {
		env.expectCommand(0, "wake shared -n search-api --for 2h --wait --actor ana", `shared/search-api  waiting for cluster shared`, `search-api +awake until Tue 22:10 CET$`)
		env.expectPodCount("search-api", 2)
		env.expectPodCount("search-index", 0)
		env.expectInstancePhase(mainDatabase, emulator.InstanceRunning)
		time.Sleep(time.Until(time.Date(2027, time.January, 5, 19, 30, 0, 0, time.UTC)))
		env.transcript.Reset()
		env.expectCommand(0, "status")
		env.expectCommand(0, "status shared")
		env.expectCommand(0, "status shared/search-api")
		env.expectCommand(0, `status -n "search-*"`)
		env.expectCommand(0, "status -l team=search")
		env.expectCommand(0, "status tools")
		env.expectCommand(0, "holds")
		env.expectCommand(1, "wake shared -n shop")
		env.expectCommand(0, "__complete wake shared -n search")
		env.expectCommand(0, `__complete wake ""`)
		env.isTerminal = true
		env.typeAnswer("n")
		env.expectCommand(1, "sleep shared")
		env.expectTranscript("status-environments")
		env.expectGolden("status-environment", 0, "status shared")
		env.expectGolden("status-named-target", 0, "status tools")

		env.expectCommand(0, "wake tools shared --for 1h --wait", `^tools +awake until`, `shared +awake until .*, 2 nodes running`)
		env.expectInstancePhase(buildVM, emulator.InstanceRunning)
		env.expectPodCount("shop", 4)
		env.expectCommand(0, "resume --all --yes --wait")
		env.expectPodCount("search-api", 0)
		env.expectNodeCount(sharedCluster, 0)
	})
}

func TestSleepAllWaitsForClusterAndItsNamespaces(t *testing.T) {
	runWithDeployment(t, "", sandbox.DeployOptions{}, func(env *testEnv) {
		env.addEnvironments()
		env.expectNoError(env.SetConfig(strings.Replace(environmentConfig, "20:00", "23:00", 1)))
		time.Sleep(2 * time.Minute)
		env.expectCommand(0, "sleep --all --wait", `shared +asleep until`, `search-api +asleep until`, `^tools +asleep until`)
		env.expectInstancePhase(mainDatabase, emulator.InstanceStopped)
	})
}

func TestWorkloadThatIsNotReadyIsNamedWithItsReason(t *testing.T) {
	runWithSleepingEnvironments(t, configWithoutDatabase, func(env *testEnv) {
		env.expectNoError(env.Cloud.GetKubernetes(sharedCluster).SetPodFailure(searchAPI.Ref(), kubernetes.CrashLoopBackOff))
		env.expectCommand(1, "wake search-api --for 2h --wait --timeout 4m", `search-api +waking: .*search-api/api.*CrashLoopBackOff`)
		time.Sleep(12 * time.Minute) // past the wake's deadline
		env.expectCommand(1, "status -n search-api", `Deployment +search-api/api +2 .*CrashLoopBackOff`, `Problems:\n  not awake: .*CrashLoopBackOff`)
		env.expectCommand(1, "status shared", `namespace search-api: not awake: .*CrashLoopBackOff`)
	})
}

func TestStatusShowsSavedValuesIfKubernetesIsUnreachable(t *testing.T) {
	runWithSleepingEnvironments(t, environmentConfig, func(env *testEnv) {
		env.expectNoError(env.Cloud.SetKubernetesUnreachable(sharedCluster, true))
		env.expectCommand(2, "status shared", `Deployment +shop/web +\? +3`, `database +platform-dev/main-db +stopped +running`, `search-api .*unknown, last seen asleep`)
	})
}

func TestDirectWakeOfNamespaceStartsItsCluster(t *testing.T) {
	runWithSleepingEnvironments(t, configWithoutDatabase, func(env *testEnv) {
		env.stopFunctions()
		env.expectCommand(0, "wake shared/search-api tools --for 1h --direct", `search-api +awake`, `^tools +awake`)
		env.expectPodCount("search-api", 2)
		env.expectInstancePhase(buildVM, emulator.InstanceRunning)
	})
}

func TestWakeOfNamespaceCreatedDuringSleepWaitsForItsCluster(t *testing.T) {
	runWithSleepingEnvironments(t, configWithoutDatabase, func(env *testEnv) {
		env.expectNoError(env.Cloud.GetKubernetes(sharedCluster).Add(kubernetes.NewNamespace("search-new")))
		env.expectCommand(0, "wake search-new --for 1h --wait", `waiting for cluster shared`)
		env.expectNodeCount(sharedCluster, 2)
	})
}

func TestReleaseWakesEveryKind(t *testing.T) {
	runWithSleepingEnvironments(t, environmentConfig, func(env *testEnv) {
		env.stopFunctions()
		env.stdin = strings.NewReader("y\n")
		env.expectCommand(0, "release", `wake 4 targets now\?`, `Released`)
		env.expectPodCount("", 7)
		env.expectInstancePhase(mainDatabase, emulator.InstanceRunning)
		env.expectInstancePhase(buildVM, emulator.InstanceRunning)
	})
}
