package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"time"
	_ "time/tzdata" // the schedules' time zones must load on any host

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/request"
)

// Size is the number of clusters and of simulated days in a generated script.
type Size struct{ Clusters, Nights int }

const (
	regionalLocation = "europe-west3"
	zonalLocation    = "us-central1-a"
	// settlePeriod is the fault-free period at the end of a run. It covers the longest drain and one wake.
	settlePeriod = 100 * time.Minute
)

// generator builds a random script. It is not safe for concurrent use.
type generator struct {
	*rand.Rand
	*Script
	faultsEnd time.Time // the start of the settle period
}

// Generate returns the script for seed. The script ends with a fault-free period,
// a valid config and a request that wakes all clusters.
func Generate(seed uint64, size Size) *Script {
	s := &Script{Seed: seed, Behavior: emulator.RandomBehavior(seed), Start: time.Date(2027, time.January, 11, 0, 0, 0, 0, time.UTC)}
	g := generator{rand.New(rand.NewPCG(seed, 0)), s, s.Start.Add(time.Duration(size.Nights) * Day)}
	s.End = g.faultsEnd.Add(settlePeriod)
	if !g.drawOneIn(4) {
		s.Timings = newFastTimings()
	}
	g.addSchedules()
	g.addClusters(size.Clusters)
	g.addConfigEdits(size)
	for range size.Clusters * size.Nights / 5 {
		s.Requests = append(s.Requests, g.drawRequest(size))
	}
	s.Requests = append(s.Requests, Request{At: g.faultsEnd.Add(settlePeriod / 2), Kind: request.KindWake, For: 24 * time.Hour, Delays: []time.Duration{0}})
	for range size.Clusters * size.Nights * chooseOne(g.Rand, 1, 2, 4) {
		s.Events = append(s.Events, g.drawEvent())
	}
	for range size.Nights * chooseOne(g.Rand, 2, 4, 8) {
		s.FaultWindows = append(s.FaultWindows, g.drawFaultWindow())
	}
	return s
}

// newFastTimings returns timings in which a drain ends within AutoscalerLag. They also need fewer polls.
func newFastTimings() emulator.Timings {
	timings := emulator.DefaultTimings()
	timings.Resize, timings.Restart = 45*time.Second, 90*time.Second
	return timings
}

func chooseOne[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// drawDuration returns a uniform random duration in [0, limit).
func drawDuration(r *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(r.Int64N(int64(limit)))
}

// drawOneIn returns true with probability 1/n.
func (g generator) drawOneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) drawMinutes(minMinutes, maxMinutes int) time.Duration {
	return time.Duration(minMinutes+g.IntN(maxMinutes-minMinutes+1)) * time.Minute
}

// drawTime returns a time before faultsEnd, biased toward scheduled sleeps and wakes.
func (g generator) drawTime() time.Time {
	for {
		t := g.Start.Add(drawDuration(g.Rand, g.faultsEnd.Sub(g.Start)))
		if schedule := chooseOne(g.Rand, g.Schedules...); !g.drawOneIn(3) {
			t = chooseOne(g.Rand, schedule.getNextSleep(t), schedule.getNextWake(t)).Add(drawDuration(g.Rand, 7*time.Minute) - 2*time.Minute)
		}
		if t.After(g.Start) && t.Before(g.faultsEnd) {
			return t
		}
	}
}

// drawLength returns the length of an interval that begins at start, truncated at faultsEnd.
func (g generator) drawLength(start time.Time, minMinutes, maxMinutes int) time.Duration {
	return min(g.drawMinutes(minMinutes, maxMinutes), g.faultsEnd.Sub(start))
}

func (g generator) addSchedules() {
	for i, zone := range []string{"Europe/Berlin", "Asia/Kolkata", "America/New_York"} {
		s := Schedule{Name: []string{"early", "late", "sandbox"}[i], Lead: g.drawMinutes(0, 10), SleepOnly: i == 2}
		s.Zone, _ = time.LoadLocation(zone) // cannot fail: tzdata is embedded
		s.WindowStart = g.drawMinutes(0, 20) - 20*time.Minute
		s.WindowEnd = s.WindowStart + g.drawMinutes(40, 70)
		g.Schedules = append(g.Schedules, s)
	}
}

func (g generator) drawScheduleName() string {
	return g.Schedules[chooseOne(g.Rand, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2)].Name
}

// addClusters adds the clusters and the initial config.
func (g generator) addClusters(count int) {
	initial := Config{From: g.Start, Entries: map[string]Entry{}}
	for i := range count {
		c := g.drawCluster(fmt.Sprint("c", i))
		if g.drawOneIn(2) {
			initial.Entries[c.FullName()] = g.drawEntry(c)
		} else if !g.drawOneIn(12) {
			c.Labels = g.drawLabels()
		}
		g.Clusters = append(g.Clusters, c)
	}
	g.Configs = []Config{initial}
}

func (g generator) drawCluster(name string) emulator.Cluster {
	location, zoneCount := zonalLocation, 1
	if g.drawOneIn(2) {
		location, zoneCount = regionalLocation, 3
	}
	c := emulator.NewCluster(chooseOne(g.Rand, "pay-dev", "web-dev", "data-dev") + "/" + location + "/" + name)
	for _, pool := range []string{"main", "batch", "gpu"}[:chooseOne(g.Rand, 1, 1, 2, 2, 3)] {
		c.Pools = append(c.Pools, g.drawPool(pool, zoneCount))
	}
	switch g.IntN(30) {
	case 0:
		c = c.WithAutopilot()
	case 1, 2, 3:
		c = c.WithNAP()
	case 4, 5, 6:
		c = c.WithNAP()
		c.Pools = append(c.Pools, emulator.NewPool("nap-pool", 1+g.IntN(2)).WithAutoprovisioning())
	case 7, 8:
		p := emulator.NewPool(skippedPool, 1)
		c.Pools = append(c.Pools, chooseOne(g.Rand, p.WithLocalSSD(), p.WithMixedLocalSSD(), p.WithFlexStart(), p.WithQueuedProvisioning(), p.WithTPUSlice(), p.WithAutopilot()))
	case 9:
		c = c.WithNAP()
		c.Pools = append(c.Pools, emulator.NewPool(skippedPool, 1).WithAutopilot())
	case 10:
		// If GKE both clears the service account and rejects it, no request can restore auto-provisioning.
		if !g.Behavior.NAPOffClearsSettings || !g.Behavior.NAPUpdateRejectsServiceAccount {
			c = c.WithNAPServiceAccount("nodes@example.com")
		}
	case 11, 12:
		c = chooseOne(g.Rand, c, c.WithNAP()).WithComputeClass("spot")
		if g.drawOneIn(2) {
			c.Pools = append(c.Pools, emulator.NewPool("class-pool", 1+g.IntN(2)).WithComputeClass("spot"))
		}
	}
	return c
}

func (g generator) drawPool(name string, zoneCount int) emulator.Pool {
	sizes := []int{1 + g.IntN(4)}
	if g.drawOneIn(2) {
		for range zoneCount - 1 {
			sizes = append(sizes, g.IntN(4))
		}
	}
	p := emulator.NewPool(name, sizes...)
	if g.drawOneIn(3) {
		p = p.WithInitialNodeCount(g.IntN(7))
	}
	return chooseOne(g.Rand, p, p, p, p.WithAutoscaling(0, 5), p.WithAutoscaling(1, 6), p.WithTotalAutoscaling(0, 5*zoneCount))
}

func (g generator) drawLabels() map[string]string {
	labels := map[string]string{scheduleLabel: g.drawScheduleName()}
	if g.drawOneIn(10) {
		labels[chooseOne(g.Rand, protectLabel, conflictLabel)] = "yes"
	}
	return labels
}

func (g generator) drawEntry(c emulator.Cluster) Entry {
	e := Entry{SkipDrain: g.drawOneIn(6), DryRun: g.drawOneIn(15), Pools: map[string]PoolRule{}}
	if !g.drawOneIn(15) {
		e.Schedule = g.drawScheduleName()
	}
	for _, p := range c.Pools {
		if g.drawOneIn(3) {
			e.Pools[p.Name] = chooseOne(g.Rand, PoolRule{Skip: true}, PoolRule{SizeOnly: true}, PoolRule{NightSize: 1}, PoolRule{FallbackSize: 2})
		}
	}
	return e
}

// addConfigEdits adds modified, invalid and missing configs. The last config is valid.
func (g generator) addConfigEdits(size Size) {
	for t := g.Start; t.Before(g.faultsEnd); {
		previous := g.Configs[len(g.Configs)-1]
		t = t.Add(drawDuration(g.Rand, Day))
		if previous.Invalid || previous.Missing {
			t = previous.From.Add(drawDuration(g.Rand, 50*time.Minute))
		}
		c := Config{From: minTime(t, g.faultsEnd), Entries: maps.Clone(previous.Entries)}
		if t.Before(g.faultsEnd) && !previous.Missing {
			c.Invalid = g.drawOneIn(6)
			c.Missing = !c.Invalid && g.drawOneIn(20)
		}
		for range 1 + size.Clusters/10 {
			if edited := chooseOne(g.Rand, g.Clusters...); g.drawOneIn(4) {
				delete(c.Entries, edited.FullName())
			} else {
				c.Entries[edited.FullName()] = g.drawEntry(edited)
			}
		}
		g.Configs = append(g.Configs, c)
	}
}

func (g generator) drawRequest(size Size) Request {
	r := Request{At: g.drawTime(), Kind: chooseOne(g.Rand, request.KindWake, request.KindWake, request.KindSleep, request.KindSleep, request.KindResume), DryRun: g.drawOneIn(20)}
	if !g.drawOneIn(size.Clusters/2 + 1) {
		r.Cluster = chooseOne(g.Rand, g.Clusters...).FullName()
	} else if g.drawOneIn(2) {
		r.Schedule = g.drawScheduleName()
	}
	if r.Kind != request.KindResume && !g.drawOneIn(4) {
		r.For = chooseOne(g.Rand, g.drawMinutes(1, 8), g.drawMinutes(10, 90))
	}
	delay := drawDuration(g.Rand, 30*time.Minute)
	r.Delays = chooseOne(g.Rand, [][]time.Duration{{0}, {0}, {0}, {0}, {0}, {0}, {0, 0}, {0, delay}, {delay}, nil}...)
	return r
}
