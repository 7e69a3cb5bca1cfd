package nodepool

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/resource"
)

// formatStages separates stages with " | ".
func formatStages(simulation Simulation) string {
	stages := make([]string, len(simulation.Stages))
	for i, stage := range simulation.Stages {
		stages[i] = formatChanges(stage)
	}
	return strings.Join(stages, " | ")
}

func TestSimulateSleepAndWake(t *testing.T) {
	for name, test := range map[string]struct {
		input           Input
		sleep, wake     string
		differenceCount int
	}{
		"fixed size": {
			newInput(nil, newPool("main", 3, 0, 3, 3)),
			"resize main to 0 per zone", "resize main to 3 per zone", 0,
		},
		"already at zero": {newInput(nil, newPool("main", 0, 0, 0)), "", "", 0},
		"no scale-down while another pool autoscales": {
			newInput(nil, newPool("main", 1, 0, 1), newPool("spare", 0, 4, 0)),
			"set autoscaling of spare to off | resize main to 0 per zone",
			"resize main to 1 per zone, set autoscaling of spare to 0-4 per zone", 0,
		},
		"uneven zones": {
			newInput(nil, newPool("web", 1, 0, 2, 1, 0)),
			"resize web to 0 per zone", "resize web to 1 per zone | resize web to 2 in a, resize web to 0 in c", 0,
		},
		"initialNodeCount above the pool's maximum": {
			newInput(nil, newPool("web", 5, 3, 2)),
			"set autoscaling of web to off | resize web to 0 per zone",
			"resize web to 5 per zone | resize web to 2 in a | set autoscaling of web to 0-3 per zone", 0,
		},
		"initialNodeCount below night_size": {
			newInput(map[string]config.Pool{"web": {NightSize: 1}}, newPool("web", 0, 0, 3)),
			"resize web to 1 per zone", "resize web to 3 in a", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			sleep := Simulate(test.input, resource.Sleep)
			wake := Simulate(sleep.After, resource.Wake)
			if formatStages(sleep) != test.sleep || formatStages(wake) != test.wake || len(wake.Differences) != test.differenceCount {
				t.Errorf("sleep: %s\nwake: %s\ndifferences: %v", formatStages(sleep), formatStages(wake), wake.Differences)
			}
		})
	}
}

func TestRandomClusterIsRestoredAndConverges(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		rules := map[string]config.Pool{}
		var pools []cluster.NodePool
		for i := range 1 + random.IntN(4) {
			name := fmt.Sprint("pool-", i)
			pools = append(pools, newPool(name, random.IntN(4), random.IntN(2)*5, random.IntN(5), random.IntN(5), random.IntN(5)))
			rules[name] = config.Pool{NightSize: random.IntN(4) / 3, SizeOnly: random.IntN(6) == 0}
		}
		input := newInput(rules, pools...)
		input.Target.SkipDrain = random.IntN(4) == 0
		originalInput := fmt.Sprint(input.Cluster)
		sleep := Simulate(input, resource.Sleep)
		wake := Simulate(Simulate(sleep.After, resource.Sleep).After, resource.Wake)
		for i, original := range pools {
			asleep, awake := sleep.After.Cluster.Pools[i], wake.After.Cluster.Pools[i]
			isReported := strings.Contains(wake.Differences.String(), original.Name+": initialNodeCount")
			if asleep.TargetSizes().Total() > original.TargetSizes().Total() || !maps.Equal(awake.RunningSizes(), original.RunningSizes()) ||
				awake.Autoscaling != original.Autoscaling || (awake.InitialNodeCount != original.InitialNodeCount) != isReported {
				t.Fatalf("seed %d: %+v\nasleep: %+v\nawake: %+v\n%v", seed, original, asleep, awake, wake.Differences)
			}
		}
		repeated := formatStages(Simulate(sleep.After, resource.Sleep)) + formatStages(Simulate(wake.After, resource.Wake))
		if repeated != "" || len(wake.Blockers) > 0 || fmt.Sprint(input.Cluster) != originalInput {
			t.Fatalf("seed %d: further changes %q, blockers %v, or a modified input", seed, repeated, wake.Blockers)
		}
	}
}

func TestListWarnings(t *testing.T) {
	input := newInput(map[string]config.Pool{"gpu": {Skip: new(true)}}, newPool("gpu", 0, 4, 0), newPool("main", 3, 0, 3))
	warnings := ListWarnings(input)
	if len(warnings) != 1 || !strings.HasPrefix(warnings[0].String(), "gpu: is skipped and autoscales") {
		t.Errorf("ListWarnings = %v", warnings)
	}
}
