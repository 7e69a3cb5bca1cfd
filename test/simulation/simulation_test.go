package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

var (
	firstSeed   = flag.Uint64("seed", 1, "the first seed")
	minNights   = flag.Int("nights", 0, "run consecutive seeds until this many cluster-nights are complete; 0 runs one seed")
	hasAllKinds = flag.Bool("environments", false, "simulate workloads, namespaces, databases and VMs instead of node pools alone")
	traceLines  = flag.Int("trace-lines", 30, "the number of history lines that a failure prints")
)

// runSize is constant, so that the seed alone reproduces a run.
var runSize = Size{Clusters: 24, Nights: 5}

func TestMain(m *testing.M) {
	debug.SetGCPercent(300) // a run has a high allocation rate and a small live heap
	for range 2000 {
		go holdLargeStack()
	}
	m.Run()
}

// holdLargeStack blocks forever with a 12 KiB stack frame. The runtime starts new goroutines with the average stack
// size of the existing ones. Without this, growing a new stack for each API call takes 8% of a run's CPU time.
func holdLargeStack() {
	var frame [12 << 10]byte
	<-make(chan struct{})
	runtime.KeepAlive(&frame)
}

func playScript(t *testing.T, s *Script) (run *Run) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var err error
		if run, err = Play(t.Context(), s); err != nil {
			t.Fatal(err)
		}
	})
	return run
}

// expectNoViolations fails the test with the first violation on each cluster.
func expectNoViolations(t *testing.T, run *Run) Result {
	t.Helper()
	result := run.CheckGuarantees()
	reported := map[string]bool{}
	for _, v := range result.Violations {
		if !reported[v.Cluster] {
			t.Errorf("seed %d: %s\n%+v\n%s", run.Seed, v, run.Behavior, run.FormatTrace(v, *traceLines))
		}
		reported[v.Cluster] = true
	}
	return result
}

// totals accumulates the results of consecutive seeds.
type totals struct {
	mu                                            sync.Mutex
	seedCount, nightCount, faultCount, eventCount int
	minuteCount, excusedMinuteCount               int
	failedSeeds                                   []uint64
}

// claimSeed returns the next seed, or false if enough cluster-nights are complete.
func (s *totals) claimSeed() (uint64, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seedCount > 0 && s.nightCount >= *minNights {
		return 0, false
	}
	s.seedCount++
	return *firstSeed + uint64(s.seedCount) - 1, true
}

// simulateSeed plays and checks the script of seed.
func simulateSeed(t *testing.T, seed uint64) Result {
	if *hasAllKinds {
		return expectNoEnvironmentViolations(t, playEnvironments(t, GenerateEnvironments(seed, environmentRunSize)))
	}
	return expectNoViolations(t, playScript(t, Generate(seed, runSize)))
}

func (s *totals) runSeed(t *testing.T, seed uint64) {
	var result Result
	passed := t.Run(fmt.Sprint(seed), func(t *testing.T) { result = simulateSeed(t, seed) })
	s.mu.Lock()
	defer s.mu.Unlock()
	if !passed {
		s.failedSeeds = append(s.failedSeeds, seed)
		fmt.Printf("seed %d failed; its history is printed at the end\n", seed)
	}
	if result.ClusterMinutes == 0 {
		t.Fatalf("seed %d could not be played", seed)
	}
	s.nightCount += result.ClusterNights
	s.faultCount += result.FaultCount
	s.eventCount += result.EventCount
	s.minuteCount += result.ClusterMinutes
	s.excusedMinuteCount += result.ExcusedMinutes
}

func TestSimulation(t *testing.T) {
	var s totals
	t.Run("seeds", func(t *testing.T) {
		for worker := range runtime.GOMAXPROCS(0) {
			t.Run(fmt.Sprint("worker ", worker), func(t *testing.T) {
				t.Parallel()
				for seed, ok := s.claimSeed(); ok; seed, ok = s.claimSeed() {
					s.runSeed(t, seed)
				}
			})
		}
	})
	slices.Sort(s.failedSeeds)
	fmt.Printf("seeds %d to %d: %d cluster-nights, %d injected faults, %d external events\n",
		*firstSeed, *firstSeed+uint64(s.seedCount)-1, s.nightCount, s.faultCount, s.eventCount)
	fmt.Printf("faults excuse delays in %.1f%% of cluster-minutes\n", 100*float64(s.excusedMinuteCount)/float64(s.minuteCount))
	fmt.Printf("%d of %d seeds failed: %v\n", len(s.failedSeeds), s.seedCount, s.failedSeeds)
}

func TestSeedIsDeterministic(t *testing.T) {
	recordHistory := func() []string {
		run := playScript(t, Generate(*firstSeed, Size{Clusters: 8, Nights: 2}))
		var lines []string
		for _, w := range run.Writes {
			if w.Cluster != "" {
				lines = append(lines, fmt.Sprintln(w.Time, w.Caller, w.Method, w.Resource, w.Size, string(w.Body), w.Status))
			}
		}
		for _, n := range run.Nodes {
			lines = append(lines, fmt.Sprintln(n))
		}
		if nightCount := run.CheckGuarantees().ClusterNights; len(run.Faults) == 0 || nightCount == 0 {
			t.Fatalf("the run has %d faults and %d cluster-nights, expected at least 1 of each", len(run.Faults), nightCount)
		}
		return lines
	}
	if diff := cmp.Diff(recordHistory(), recordHistory()); diff != "" {
		t.Errorf("two runs of the same seed differ (-first +second):\n%s", diff)
	}
}
