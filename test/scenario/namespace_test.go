package scenario

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

// In this cluster, shop follows the cluster, search has the cluster's schedule, and evening stays up half an hour longer.
const namespaceConfig = `version: 1
schedules:
  berlin: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"]}
  late: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:30"]}
teams:
  search: {members: [ana@example.com]}
targets:
- project: pay-dev
  location: europe-west3-a
  cluster: dev
  schedule: berlin
  grace: 0s
  namespaces:
  - {names: ["search*"], team: search}
  - {names: [evening], schedule: late}
`

func runNamespaceScenario(t *testing.T, start string, test func(*testEnv)) {
	t.Helper()
	runScenario(t, envOptions{start: start, config: namespaceConfig, fastOperations: true}, func(env *testEnv) {
		env.deliverAllTicks.Store(true)
		for _, namespace := range []string{"shop", "search", "evening"} {
			env.expectNoError(env.Cloud.GetKubernetes(dev).Add(kubernetes.NewDeployment(namespace, "web", 2)))
		}
		test(env)
		env.expectAlerts(alert.LateWake)
		env.expectAlerts(alert.StuckSleep)
	})
}

// expectRunningNamespaces checks which namespaces have pods, and that the node pool runs if any has.
func (env *testEnv) expectRunningNamespaces(expected ...string) {
	env.Helper()
	var actual []string
	for _, workload := range env.Cloud.GetKubernetes(dev).List(kubernetes.NewDeployment("", "", 0).Ref().Kind, "") {
		if workload.GetReplicas() > 0 {
			actual = append(actual, workload.Ref().Namespace)
		}
		if workload.GetReadyReplicas() != workload.GetReplicas() {
			env.Errorf("%s has %d of %d ready replicas", workload.Ref(), workload.GetReadyReplicas(), workload.GetReplicas())
		}
	}
	if slices.Sort(actual); !slices.Equal(actual, expected) {
		env.Errorf("%s: the namespaces %q run, expected %q", time.Now().In(berlin).Format("Mon 15:04"), actual, expected)
	}
	env.expectNodeCounts(dev, "main", 3*min(len(expected), 1))
}

func TestClusterFollowsTheUnionOfItsNamespaceSchedules(t *testing.T) {
	t.Parallel()
	runNamespaceScenario(t, "Mon 19:58", func(env *testEnv) {
		env.advanceUntil("Mon 20:03")
		env.expectRunningNamespaces("evening", "shop")
		env.expectPhase(dev+"/search", state.Asleep)

		env.advanceUntil("Mon 20:34")
		env.expectRunningNamespaces()
		env.expectPhase(dev, state.Asleep)
		writes := env.Cloud.GetHistory().Writes
		isResize := func(write emulator.Write) bool {
			return !strings.HasPrefix(write.Method, "kubernetes.") && write.Operation != ""
		}
		if first := slices.IndexFunc(writes, isResize); first < 0 || slices.ContainsFunc(writes[first:], func(write emulator.Write) bool { return strings.HasPrefix(write.Method, "kubernetes.") }) {
			env.Errorf("the first resize is write %d of %d, expected it after every scale", first, len(writes))
		}

		env.deliverAllTicks.Store(false)
		env.advanceUntil("Tue 06:52")
		env.expectRunningNamespaces("evening", "search", "shop")
		env.expectRestored(dev)
		for _, record := range env.listRecords(audit.Wake, audit.Succeeded) {
			if isSearch := record.GetTarget().Namespace == "search"; isSearch != (record.Team == "search") {
				env.Errorf("the wake of %s has the team %q", record.GetTarget(), record.Team)
			}
		}
	})
}

func TestNamespaceHoldKeepsOnlyTheInfrastructureAwake(t *testing.T) {
	t.Parallel()
	runNamespaceScenario(t, "Mon 22:00", func(env *testEnv) {
		env.advanceUntil("Mon 22:04")
		env.expectRunningNamespaces()

		env.deliverAllTicks.Store(false)
		env.publishMessage(deployment.ScaleUp, `{"cluster":"dev","namespace":"search","for":"10m"}`)
		env.advanceUntil("Mon 22:08")
		env.expectRunningNamespaces("search")
		env.expectPhase(dev+"/search", state.Awake)

		env.deliverAllTicks.Store(true)
		env.publishMessage(deployment.ScaleUp, `{"cluster":"dev","for":"2m"}`)
		env.advanceUntil("Mon 22:09")
		env.expectRunningNamespaces("search", "shop")
		env.advanceUntil("Mon 22:13")
		env.expectRunningNamespaces("search")
		env.advanceUntil("Mon 22:19")
		env.expectRunningNamespaces()
		env.expectPhase(dev, state.Asleep)
	})
}

func TestSleepRequestForAClusterAppliesToItsNamespaces(t *testing.T) {
	t.Parallel()
	runNamespaceScenario(t, "Mon 12:00", func(env *testEnv) {
		env.publishMessage(deployment.ScaleUp, `{"cluster":"dev","namespace":"search","for":"8h"}`)
		env.advanceUntil("Mon 12:01")
		env.deliverAllTicks.Store(false)
		env.publishMessage(deployment.ScaleDown, `{"cluster":"dev","for":"6m"}`)
		env.advanceUntil("Mon 12:05")
		env.expectRunningNamespaces()

		env.deliverAllTicks.Store(true)
		env.advanceUntil("Mon 12:12")
		env.expectRunningNamespaces("evening", "search", "shop")
	})
}

func TestSleepRequestForAScheduleSparesNamespacesOnAnother(t *testing.T) {
	t.Parallel()
	runNamespaceScenario(t, "Mon 12:00", func(env *testEnv) {
		env.advanceUntil("Mon 12:01")
		env.publishMessage(deployment.ScaleDown, `{"schedule":"berlin"}`)
		env.advanceUntil("Mon 12:04")
		env.expectRunningNamespaces("evening")
	})
}

func TestRecreatedNamespaceLosesItsSnapshot(t *testing.T) {
	t.Parallel()
	runNamespaceScenario(t, "Mon 20:00", func(env *testEnv) {
		env.advanceUntil("Mon 20:02")
		cluster := env.Cloud.GetKubernetes(dev)
		env.expectNoError(cluster.Delete(owner, kubernetes.NewNamespace("search").Ref()))
		env.advanceUntil("Mon 20:04")
		env.expectPhase(dev+"/search", state.Gone)

		recreated := kubernetes.NewDeployment("search", "web", 5)
		env.expectNoError(cluster.Add(recreated))
		env.advanceUntil("Mon 20:06")
		env.expectPhase(dev+"/search", state.Asleep)
		env.publishMessage(deployment.ScaleUp, `{"cluster":"dev","namespace":"search"}`)
		env.advanceUntil("Mon 20:08")
		if actual := cluster.Get(recreated.Ref()).GetReadyReplicas(); actual != 5 {
			env.Errorf("the recreated workload has %d ready replicas, expected 5", actual)
		}
	})
}

func TestNamespacesWakeWithoutAConfig(t *testing.T) {
	t.Parallel()
	runNamespaceScenario(t, "Tue 06:38", func(env *testEnv) {
		env.advanceUntil("Tue 06:42")
		env.expectRunningNamespaces()
		env.expectNoError(env.SetConfig("targets: ["))
		env.advanceUntil("Tue 06:50")
		env.expectRunningNamespaces("evening", "search", "shop")
	})
}

func TestDirectWakeOfANamespaceWakesItsCluster(t *testing.T) {
	t.Parallel()
	runNamespaceScenario(t, "Mon 22:00", func(env *testEnv) {
		env.advanceUntil("Mon 22:04")
		env.deliverAllTicks.Store(false)
		env.expectCommand("wake dev -n search --for 1h --direct", 0)
		env.expectRunningNamespaces("search")
	})
}

func TestUnreachableKubernetesAPIDoesNotDelayTheNodes(t *testing.T) {
	t.Parallel()
	runNamespaceScenario(t, "Tue 06:38", func(env *testEnv) {
		env.advanceUntil("Tue 06:42")
		env.expectNoError(env.Cloud.SetKubernetesUnreachable(dev, true))
		env.advanceUntil("Tue 06:48")
		env.expectNodeCounts(dev, "main", 3)
		env.expectNoError(env.Cloud.SetKubernetesUnreachable(dev, false))
		env.advanceUntil("Tue 06:52")
		env.expectRunningNamespaces("evening", "search", "shop")
	})
}
