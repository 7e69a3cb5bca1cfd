package bench

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

const latency = 50 * time.Millisecond

// getModelTimings returns the assumed GKE durations and quotas.
func getModelTimings() emulator.Timings {
	timings := emulator.DefaultTimings()
	timings.Latency = latency
	return timings
}

// fleetVerifier stores a fleet's original state and compares it with the emulator's VMs, not with a tool's output.
type fleetVerifier struct {
	cloud            *emulator.Emulator
	originalSettings map[string]emulator.Cluster
	originalCounts   map[groupKey]int
}

type groupKey struct{ cluster, pool, zone string }

// newFleetVerifier creates an emulator with the fleet's clusters, which is closed when the test ends.
func newFleetVerifier(t *testing.T, f fleetSpec, o emulator.Options) fleetVerifier {
	verifier := fleetVerifier{emulator.New(o), map[string]emulator.Cluster{}, map[groupKey]int{}}
	t.Cleanup(verifier.cloud.Close)
	expectNoError(t, verifier.cloud.AddClusters(f.buildClusters()...))
	for _, name := range verifier.cloud.ListClusterNames() {
		c, _ := verifier.cloud.GetCluster(name)
		verifier.originalSettings[name] = c.ExtractSettings()
		for pool, zones := range verifier.cloud.GetNodes(name) {
			for _, z := range zones {
				verifier.originalCounts[groupKey{name, pool, z.Zone}] = z.Running
			}
		}
	}
	return verifier
}

// direction is the direction of a transition.
type direction string

const (
	directionSleep direction = "sleep"
	directionWake  direction = "wake"
)

func listDirections() []direction { return []direction{directionSleep, directionWake} }

func (dir direction) getFunction() deployment.Function {
	return map[direction]deployment.Function{directionSleep: deployment.ScaleDown, directionWake: deployment.ScaleUp}[dir]
}

func (dir direction) getPhase() state.Phase {
	return map[direction]state.Phase{directionSleep: state.Asleep, directionWake: state.Awake}[dir]
}

// getCompletionTime returns when the last instance group reached its target size, and whether all are at that size.
func (verifier fleetVerifier) getCompletionTime(dir direction) (time.Time, bool) {
	completedAt := map[groupKey]time.Time{}
	for _, change := range verifier.cloud.GetHistory().Nodes {
		key := groupKey{change.Cluster, change.Pool, change.Zone}
		switch atTarget := dir == directionSleep && change.Running == 0 || dir == directionWake && change.Running >= verifier.originalCounts[key]; {
		case !atTarget:
			delete(completedAt, key)
		case completedAt[key].IsZero():
			completedAt[key] = change.Time
		}
	}
	if len(completedAt) < len(verifier.originalCounts) {
		return time.Time{}, false
	}
	return slices.MaxFunc(slices.Collect(maps.Values(completedAt)), time.Time.Compare), true
}

// getLastChangeTime returns the later of the end of the last GKE operation and the last change of a VM count.
func (verifier fleetVerifier) getLastChangeTime() time.Time {
	history := verifier.cloud.GetHistory()
	changedAt := history.Nodes[len(history.Nodes)-1].Time
	for _, operation := range history.Operations {
		if operation.End.After(changedAt) {
			changedAt = operation.End
		}
	}
	return changedAt
}

// listDifferences lists the differences between the fleet's current and original state.
func (verifier fleetVerifier) listDifferences() []string {
	var differences []string
	for _, name := range slices.Sorted(maps.Keys(verifier.originalSettings)) {
		c, _ := verifier.cloud.GetCluster(name)
		before, now, nodes := verifier.originalSettings[name], c.ExtractSettings(), verifier.cloud.GetNodes(name)
		for _, p := range before.Pools {
			if i := slices.IndexFunc(nodes[p.Name], func(z emulator.ZoneNodes) bool {
				return z.Running != verifier.originalCounts[groupKey{name, p.Name, z.Zone}]
			}); i >= 0 {
				differences = append(differences, fmt.Sprintf("%s has %v nodes", p.Name, nodes[p.Name].RunningCounts()))
			}
			if !cmp.Equal(p, now.GetPool(p.Name)) {
				differences = append(differences, p.Name+" has different settings")
			}
		}
		if before.Pools, now.Pools = nil, nil; !cmp.Equal(before, now) {
			differences = append(differences, name+" has different settings")
		}
	}
	return differences
}
