package simulation

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/request"
)

// GenerateEnvironments returns the script for seed, with size.Clusters environments.
// It ends with a fault-free period and a valid config, in which every target is requested to wake.
func GenerateEnvironments(seed uint64, size Size) *EnvironmentScript {
	base := &Script{Seed: seed, Behavior: emulator.RandomBehavior(seed), Timings: newEnvironmentTimings(), Start: time.Date(2027, time.January, 11, 0, 0, 0, 0, time.UTC)}
	g := generator{rand.New(rand.NewPCG(seed, 4)), base, base.Start.Add(time.Duration(size.Nights) * Day)}
	base.End = g.faultsEnd.Add(settlePeriod / 2)
	g.addSchedules()
	base.Schedules = base.Schedules[:2] // those with a window
	s := &EnvironmentScript{Script: base}
	for i := range size.Clusters {
		s.Environments = append(s.Environments, g.drawEnvironment(i))
	}
	g.addConfigOutages()
	for range size.Clusters * size.Nights / 2 {
		base.Requests = append(base.Requests, g.drawTargetRequest(chooseOne(g.Rand, chooseOne(g.Rand, s.Environments...).listTargets()...)))
	}
	wakeAt := g.faultsEnd.Add(settlePeriod / 5)
	for _, e := range s.Environments {
		for _, target := range e.listTargets() {
			wakeAt = wakeAt.Add(time.Second) // a request is identified by its time
			base.Requests = append(base.Requests, Request{At: wakeAt, Kind: request.KindWake, Cluster: target, For: 24 * time.Hour, Delays: []time.Duration{0}})
		}
	}
	for range size.Clusters * size.Nights * chooseOne(g.Rand, 2, 4, 8) {
		s.EnvironmentEvents = append(s.EnvironmentEvents, g.drawEnvironmentEvent(chooseOne(g.Rand, chooseOne(g.Rand, s.Environments...).Resources...)))
	}
	for range size.Nights * chooseOne(g.Rand, 2, 5, 10) {
		base.FaultWindows = append(base.FaultWindows, g.drawEnvironmentFaultWindow())
	}
	return s
}

// newEnvironmentTimings returns timings in which a whole sleep or wake fits into a fraction of a Day.
func newEnvironmentTimings() emulator.Timings {
	timings := newFastTimings()
	timings.Instances.SQLStart, timings.Instances.SQLStop, timings.Instances.SQLBackup = 150*time.Second, 40*time.Second, time.Minute
	timings.Instances.VMStart, timings.Instances.VMStop = 15*time.Second, 30*time.Second
	return timings
}

// drawEnvironment returns, in rotation, a Standard cluster, an Autopilot cluster, and a target without a cluster.
func (g generator) drawEnvironment(index int) Environment {
	e := Environment{Project: fmt.Sprintf("env%d-dev", index), Schedule: chooseOne(g.Rand, g.Schedules...).Name}
	addResource := func(kind ResourceKind, namespace string) {
		r := Resource{Kind: kind, Project: e.Project, Namespace: namespace, Name: fmt.Sprint("r", len(e.Resources)), IsExempt: g.drawOneIn(10)}
		r.Value = g.drawValue(r, 10)
		e.Resources = append(e.Resources, r)
	}
	for _, kind := range []ResourceKind{KindDatabase, KindVM, chooseOne(g.Rand, KindDatabase, KindVM)} {
		addResource(kind, "")
	}
	if index%3 == 2 {
		return e
	}
	e.Cluster = new(emulator.NewCluster(e.Project+"/"+zonalLocation+"/dev", emulator.NewPool("main", 2)))
	if index%3 == 1 {
		*e.Cluster = e.Cluster.WithAutopilot()
	}
	for _, namespace := range []string{"shop", "search", "preview"} {
		if namespace != "shop" && g.drawOneIn(2) {
			e.Namespaces = append(e.Namespaces, NamespaceEntry{namespace, chooseOne(g.Rand, g.Schedules...).Name})
		}
		addResource(KindDeployment, namespace)
		addResource(chooseOne(g.Rand, KindDeployment, KindStatefulSet, KindCronJob), namespace)
	}
	return e
}

// drawValue returns a valid value for r, which is 0 with probability 1/zeroOdds.
func (g generator) drawValue(r Resource, zeroOdds int) int {
	switch {
	case g.drawOneIn(zeroOdds):
		return 0
	case r.isScalable():
		return 1 + g.IntN(4)
	}
	return 1
}

// addConfigOutages adds the valid config, and intervals in which it is invalid or missing.
func (g generator) addConfigOutages() {
	g.Configs = []Config{{From: g.Start}}
	for t := g.Start.Add(drawDuration(g.Rand, 4*Day)); t.Before(g.faultsEnd); t = t.Add(drawDuration(g.Rand, 4*Day)) {
		isInvalid, from := g.drawOneIn(2), t
		t = t.Add(g.drawLength(t, 5, 80))
		g.Configs = append(g.Configs, Config{From: from, Invalid: isInvalid, Missing: !isInvalid}, Config{From: t})
	}
}

func (g generator) drawTargetRequest(target string) Request {
	r := Request{At: g.drawTime(), Cluster: target, Kind: chooseOne(g.Rand, request.KindWake, request.KindWake, request.KindSleep, request.KindSleep, request.KindResume)}
	if r.Kind != request.KindResume {
		r.For = chooseOne(g.Rand, g.drawMinutes(1, 5), g.drawMinutes(15, 40))
	}
	delay := drawDuration(g.Rand, 15*time.Minute)
	r.Delays = chooseOne(g.Rand, [][]time.Duration{{0}, {0}, {0}, {0}, {0, 0}, {0, delay}, {delay}}...)
	return r
}

func (g generator) drawEnvironmentEvent(r Resource) EnvironmentEvent {
	e := EnvironmentEvent{At: g.drawTime(), Kind: SetValue, Resource: r, Value: g.drawValue(r, 3)}
	switch n := g.IntN(20); {
	case n < 2:
		e.Kind = RecreateResource
	case n < 3 && r.isWorkload():
		e.Kind = RecreateNamespace
	case n < 6:
		e.Kind, e.For = FailStart, g.drawLength(e.At, 5, 90)
	case n < 7:
		e.Kind, e.For = MakeUnreachable, g.drawLength(e.At, 1, 30)
	case n < 11 && r.Kind == KindDatabase:
		e.Kind, e.For = LockDatabase, g.drawLength(e.At, 1, 20)
	}
	return e
}

func (g generator) drawEnvironmentFaultWindow() FaultWindow {
	start := g.drawTime()
	w := FaultWindow{Interval: Interval{start, start.Add(g.drawLength(start, 1, 12))}, Kind: chooseOne(g.Rand, RandomFaults, Crashes), Rate: chooseOne(g.Rand, 0.03, 0.1, 0.3)}
	switch n := g.IntN(12); {
	case n < 5: // writes are a small share of all calls, but their faults matter most
		w.Rate, w.MethodPrefix = 0.5, chooseOne(g.Rand, "sqladmin.instances.patch", "compute.instances.st", "kubernetes.deployments/scale", "kubernetes")
	case n < 7:
		w.Kind, w.Rate = FixedFault, 1
		w.Fault = emulator.Fault{Kind: emulator.FaultError, Status: chooseOne(g.Rand, http.StatusServiceUnavailable, http.StatusForbidden, http.StatusTooManyRequests)}
		w.MethodPrefix = chooseOne(g.Rand, "sqladmin", "sqladmin.operations", "compute.instances", "compute.zoneOperations", "kubernetes", "container", "storage")
	case n < 8:
		w.Kind, w.Rate = DeliveryFaults, 0.6
	}
	return w
}
