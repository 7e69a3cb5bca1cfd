package nodepool

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/resource"
)

// newPool returns a pool with one size for each of the zones a, b and c. It autoscales if maxNodeCount is not 0.
func newPool(name string, initialNodeCount, maxNodeCount int, sizes ...int) cluster.NodePool {
	pool := cluster.NodePool{Name: name, InitialNodeCount: initialNodeCount, Autoscaling: cluster.Autoscaling{Enabled: maxNodeCount > 0, Max: maxNodeCount}}
	for i, size := range sizes {
		zone := string(rune('a' + i))
		pool.Groups = append(pool.Groups, cluster.InstanceGroup{Zone: zone, Name: name + "-" + zone, TargetSize: size, RunningCount: size})
	}
	return pool
}

func newInput(rules map[string]config.Pool, pools ...cluster.NodePool) Input {
	return Input{
		Cluster: &cluster.Cluster{ID: "id", Pools: pools}, Target: config.Target{Pools: rules},
		Now: time.Date(2027, time.January, 4, 19, 0, 0, 0, time.UTC),
	}
}

func newAutoProvisioning(profile string) cluster.AutoProvisioning {
	return cluster.AutoProvisioning{"enableNodeAutoprovisioning": jsontext.Value("true"), "autoscalingProfile": jsontext.Value(`"` + profile + `"`)}
}

func formatChanges(changes []PlannedChange) string {
	descriptions := make([]string, len(changes))
	for i, planned := range changes {
		descriptions[i] = planned.Change.String()
	}
	return strings.Join(descriptions, ", ")
}

// testEnv runs the planner one plan at a time, as the controller does.
type testEnv struct {
	*testing.T
	Input
	plan        Plan
	differences []resource.Reason // of all plans
	changeCount int
}

func newTestEnv(t *testing.T, pools ...cluster.NodePool) *testEnv {
	env := &testEnv{T: t, Input: newInput(map[string]config.Pool{}, pools...)}
	env.State.StartTransition(resource.Sleep, env.Now)
	return env
}

// startWake completes a sleep, and starts the wake.
func (env *testEnv) startWake() *testEnv {
	env.Input = Simulate(env.Input, resource.Sleep).After
	env.Now = env.Now.Add(10 * time.Hour)
	env.State.StartTransition(resource.Wake, env.Now)
	return env
}

func (env *testEnv) getPool(name string) *cluster.NodePool {
	return &env.Cluster.Pools[slices.IndexFunc(env.Cluster.Pools, func(pool cluster.NodePool) bool { return pool.Name == name })]
}

// setSizes changes the instance groups of the pool main without changing its initialNodeCount.
func (env *testEnv) setSizes(sizes ...int) {
	for i, size := range sizes {
		group := &env.getPool("main").Groups[i]
		group.TargetSize, group.RunningCount = size, size
	}
}

func (env *testEnv) resizeExternally(nodeCount int) {
	cluster.Change{Kind: cluster.ResizePool, Pool: "main", NodeCount: nodeCount}.ApplyTo(env.Cluster)
}

func (env *testEnv) advance(duration time.Duration) { env.Now = env.Now.Add(duration) }

// expectPlan computes a plan, checks its changes and the reasons of its conditions, and stores the changes as pending.
func (env *testEnv) expectPlan(changes string, reasons ...resource.Reason) *testEnv {
	env.Helper()
	env.plan = ComputePlan(env.Input)
	env.State, env.differences = env.plan.State, append(env.differences, listReasons(env.plan.Differences)...)
	isDone := changes == "" && len(reasons) == 0
	if formatChanges(env.plan.Changes) != changes || !slices.Equal(listReasons(env.plan.Conditions), reasons) || env.plan.Done != isDone {
		env.Fatalf("the plan has changes %q and conditions %#v, expected %q and %v", formatChanges(env.plan.Changes), env.plan.Conditions, changes, reasons)
	}
	for _, planned := range env.plan.Changes {
		env.changeCount++
		env.State.AddPendingChange(fmt.Sprint(env.changeCount), planned, audit.Origin{}, env.Now)
	}
	return env
}

func listReasons(conditions resource.Conditions) (reasons []resource.Reason) {
	for _, condition := range conditions {
		reasons = append(reasons, condition.Reason)
	}
	return reasons
}

// completeChanges lets every pending change succeed.
func (env *testEnv) completeChanges() {
	for _, pending := range slices.Clone(env.State.Pending) {
		env.completeChange(pending.ID, pending.Change)
	}
}

// acceptChanges starts an operation for every pending change.
func (env *testEnv) acceptChanges() {
	for _, pending := range env.State.Pending {
		env.State.RecordAcceptance(pending.ID, "operation-"+pending.ID, env.Now)
	}
}

func (env *testEnv) rejectChanges(code resource.ErrorCode) {
	for _, pending := range slices.Clone(env.State.Pending) {
		env.State.RecordRejection(pending.ID, &resource.Error{Code: code, Message: "rejected"}, env.Now)
	}
}

// expectDone checks that the transition is complete, and the reasons of all its differences.
func (env *testEnv) expectDone(differences ...resource.Reason) {
	env.Helper()
	if env.expectPlan(""); !slices.Equal(env.differences, differences) {
		env.Errorf("the differences are %v, expected %v", env.differences, differences)
	}
}

func (env *testEnv) expectSnapshot(sizes string) {
	env.Helper()
	if saved := env.State.Pools["main"]; saved == nil || saved.Sizes.String() != sizes {
		env.Errorf("the snapshot of main is %+v, expected the sizes %s", saved, sizes)
	}
}
