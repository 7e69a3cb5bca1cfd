package emulator_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
)

func TestRandomChangesConvergeAndHistoryMatchesNodeHours(t *testing.T) {
	for seed := range uint64(500) {
		e := emulator.New(emulator.Options{Time: emulator.ManualTime, Seed: seed, Behavior: emulator.RandomBehavior(seed)})
		if err := e.AddClusters(newMixedCluster()); err != nil {
			t.Fatal(err)
		}
		applyRandomChanges(e, rand.New(rand.NewPCG(seed, 0)))
		e.Advance(6 * time.Hour)

		if ops := e.ListRunningOperations(dev); len(ops) > 0 {
			t.Errorf("seed %d: still running: %v", seed, ops)
		}
		for pool, n := range e.GetNodes(dev) {
			if !slices.Equal(n.TargetSizes(), n.RunningCounts()) {
				t.Errorf("seed %d: %s has not reached its targets: %v", seed, pool, n)
			}
		}
		hours, last := 0.0, map[string]int{}
		for _, n := range e.GetHistory().Nodes {
			hours += float64(n.Running-last[n.Pool+n.Zone]) * e.Now().Sub(n.Time).Hours()
			last[n.Pool+n.Zone] = n.Running
		}
		if actual := e.GetNodeHours(dev, ""); math.Abs(actual-hours) > 1e-6 {
			t.Errorf("seed %d: %v node-hours, expected from the history %v", seed, actual, hours)
		}
		e.Close()
	}
}

func newMixedCluster() emulator.Cluster {
	return newDevCluster(emulator.NewPool("a", 2, 1), emulator.NewPool("b", 1, 0).WithAutoscaling(0, 4), emulator.NewPool("c", 1).WithAutoprovisioning()).WithNAP()
}

// applyRandomChanges makes random changes and ignores errors, because many are expected to be rejected.
func applyRandomChanges(e *emulator.Emulator, r *rand.Rand) {
	user := e.NewActor("dev@example.com")
	for range 40 {
		pool, n, span := []string{"a", "b", "c"}[r.IntN(3)], r.IntN(4), time.Duration(r.IntN(900))*time.Second
		switch r.IntN(12) {
		case 0, 1, 2:
			_ = user.Resize(dev, pool, n)
		case 3, 4:
			_ = user.ResizeGroup(dev, pool, zoneA, n)
		case 5:
			_ = user.SetAutoscaling(dev, pool, emulator.Autoscaling{Enabled: n > 1, Max: n})
		case 6:
			_ = user.SetNAP(dev, emulator.ClusterAutoscaling{Enabled: n > 1, Limits: newMixedCluster().Autoscaling.Limits})
		case 7:
			_, _ = e.StartMaintenance(emulator.MaintenanceKind(r.IntN(5)), dev, pool, span)
		case 8:
			e.RunAt(e.Now().Add(5*span), e.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.ProvisioningFaultKind(n), Pool: pool}))
		case 9:
			_ = e.SetDrainDuration(dev, pool, span)
		case 10:
			_ = user.RecreatePool(dev, emulator.NewPool(pool, n))
		case 11:
			_ = user.RecreateCluster(newMixedCluster())
		}
		e.Advance(time.Duration(r.IntN(150)) * time.Second)
	}
}

func TestDeliveryFaultsMatchRatesAndAreDeterministic(t *testing.T) {
	u := emulator.DeliveryFaults{Seed: 1, LossRate: 0.2, DelayRate: 0.5, DuplicateRate: 0.5, MaxDelay: time.Hour}
	var byCopies [3]float64
	for i := range 2000 {
		m := emulator.Message{Data: fmt.Append(nil, i)}
		if !slices.Equal(u.ComputeDelays(m), u.ComputeDelays(m)) {
			t.Fatalf("message %d has non-deterministic delays", i)
		}
		byCopies[len(u.ComputeDelays(m))] += 1.0 / 2000
	}
	for copies, expected := range []float64{0.2, 0.4, 0.4} {
		if math.Abs(byCopies[copies]-expected) > 0.05 {
			t.Errorf("%.2f of the messages were delivered %d times, expected about %v", byCopies[copies], copies, expected)
		}
	}
}

func TestParseClustersReportsInvalidInput(t *testing.T) {
	env := &testEnv{t: t}
	for text, expected := range map[string]string{
		"NAME  LOCATION": "invalid JSON cluster list", "[]": "no clusters", `{"clusters":[{"name":"dev"}]}`: "no selfLink",
	} {
		env.expectContains(fmt.Sprint(getError(emulator.ParseClusters([]byte(text)))), expected)
	}
}
