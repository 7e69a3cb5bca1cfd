package simulation

import (
	"testing"
	"testing/synctest"
)

// environmentRunSize is constant, so that the seed alone reproduces a run.
var environmentRunSize = Size{Clusters: 6, Nights: 2}

func playEnvironments(t *testing.T, s *EnvironmentScript) (run *EnvironmentRun) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var err error
		if run, err = PlayEnvironments(t.Context(), s); err != nil {
			t.Fatal(err)
		}
	})
	return run
}

// expectNoEnvironmentViolations fails the test with the first violation of the run.
func expectNoEnvironmentViolations(t *testing.T, run *EnvironmentRun) Result {
	t.Helper()
	result := run.CheckGuarantees()
	if len(result.Violations) > 0 {
		v := result.Violations[0]
		t.Errorf("seed %d: %s\n%+v\n%s", run.Seed, v, run.Behavior.Instances, run.FormatTrace(v, *traceLines))
	}
	if result.ClusterNights == 0 {
		t.Error("no target completed a wake")
	}
	return result
}

func TestOneNightOfEnvironments(t *testing.T) {
	expectNoEnvironmentViolations(t, playEnvironments(t, GenerateEnvironments(*firstSeed, Size{Clusters: 3, Nights: 1})))
}
