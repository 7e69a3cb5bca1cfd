package snapshot

import (
	"fmt"
	"testing"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

func TestWakeRestoresStoredResourcesThatAreNoLongerSelected(t *testing.T) {
	web := newWorkload("web", "3")
	web.Usage = audit.Usage{MilliCPU: 1500}
	env := newTestEnv(t, web)
	env.applyChanges("web=0")
	env.findResource("web").RunningReason = "3 pods still running"
	env.expectWaiting("Deployment web: stopping: 3 pods")
	*env.findResource("web") = Resource{Key: web.Key, UID: web.UID, SleepValue: "0", Value: "0", Version: "9"}
	env.expectDone()

	env.startTransition(resource.Wake)
	env.applyChanges("web=3")
	env.findResource("web").NotReadyReason = "0 of 3 pods Ready"
	env.expectWaiting("0 of 1 resource ready; Deployment web: not ready: 0 of 3")
	env.findResource("web").NotReadyReason = ""
	env.expectDone()
	env.expectRecords("web scale succeeded", "web scale succeeded")
	if wake := env.records[1]; !env.set.IsEmpty() || wake.Usage != web.Usage || wake.Before.Value != "0" || wake.After.Value != "3" {
		t.Errorf("IsEmpty is %t and the wake's record is %+v, expected an empty set and the snapshot's usage", env.set.IsEmpty(), wake)
	}
}

func TestSleepSkipsAndReportsOnce(t *testing.T) {
	for name, test := range map[string]struct {
		modify  func(*Resource)
		records []string
	}{
		"already asleep": {func(r *Resource) { r.Value = "0" }, []string{"web difference noted skipped: its value was already 0"}},
		"skip reason":    {func(r *Resource) { r.SkipReason = "it has an owner" }, []string{"web difference noted skipped: it has an owner"}},
		"not selected":   {func(r *Resource) { r.IsSelected = false }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, newWorkload("web", "3"))
			test.modify(env.findResource("web"))
			env.expectDone()
			env.expectDone()
			env.startTransition(resource.Wake)
			env.expectDone()
			env.expectRecords(test.records...)
		})
	}
}

func TestRepeatedSleepKeepsSnapshotAndStopsWhatWasStarted(t *testing.T) {
	env := newTestEnv(t, newWorkload("api", "2"), newWorkload("web", "3"))
	env.applyChanges("api=0", "web=0")
	env.expectDone()
	env.setValue("api", "5")
	env.input.Observation.Resources = append(env.input.Observation.Resources, newWorkload("new", "1"))
	env.expectDone()

	env.startTransition(resource.Sleep)
	env.applyChanges("api=0", "new=0")
	env.startTransition(resource.Wake)
	env.applyChanges("api=5", "new=1", "web=3")
}

func TestWakeWaitsOnlyForWhatWasReady(t *testing.T) {
	broken, owned := newWorkload("broken", "1"), newWorkload("owned", "1")
	broken.NotReadyReason, owned.SkipReason = "CrashLoopBackOff", "it has an owner"
	env := newTestEnv(t, broken, owned)
	env.applyChanges("broken=0")
	env.findResource("owned").NotReadyReason = "no nodes"
	env.startTransition(resource.Wake)
	env.applyChanges("broken=1")
	env.expectWaiting("owned: not ready: no nodes")
	env.findResource("owned").NotReadyReason = ""
	env.expectDone()
}

func TestIncompleteWakeKeepsReadinessForAnHour(t *testing.T) {
	for wakeDuration, isAwaited := range map[time.Duration]bool{time.Minute: true, readinessRetention: false} {
		env := newTestEnv(t, newWorkload("web", "3"))
		env.applyChanges("web=0")
		env.findResource("web").NotReadyReason = "starting"
		for range 2 {
			env.startTransition(resource.Wake)
			env.applyChanges("web=3")
			env.expectChanges()
			env.advanceTime(wakeDuration)
			if env.plan.Done {
				break
			}
			env.startTransition(resource.Sleep)
			env.applyChanges("web=0")
		}
		if env.set.IsEmpty() == isAwaited {
			t.Errorf("after an incomplete wake of %s, the next wake's completion is %t", wakeDuration, env.set.IsEmpty())
		}
	}
}

// newStagedEnv has a scheduler, an application and a webhook backend, in the order of their sleep.
func newStagedEnv(t *testing.T) *testEnv {
	application, backend := newWorkload("application", "3"), newWorkload("backend", "2")
	application.Stage, backend.Stage, backend.Role = 1, 2, Infrastructure
	env := newTestEnv(t, newWorkload("scheduler", "1"), application, backend)
	env.input.Traits.MinReadyRole = Infrastructure
	return env
}

func TestStagesRunInOrderAndWaitForDependencies(t *testing.T) {
	env := newStagedEnv(t)
	env.applyChanges("scheduler=0")
	env.applyChanges("application=0")
	env.findResource("application").RunningReason = "terminating"
	env.expectWaiting("terminating")
	env.findResource("application").RunningReason = ""
	env.applyChanges("backend=0")
	env.expectDone()

	env.startTransition(resource.Wake)
	env.applyChanges("backend=2")
	env.findResource("backend").NotReadyReason, env.findResource("application").NotReadyReason = "starting", "starting"
	if env.expectWaiting("backend: not ready"); env.plan.Ready {
		t.Error("Ready is true before the backend is ready")
	}
	env.findResource("backend").NotReadyReason = ""
	env.applyChanges("application=3")
	if env.applyChanges("scheduler=1"); !env.plan.Ready {
		t.Error("Ready is false although the backend is ready")
	}
}

func TestSlowOrFailingResourceDelaysNextStageOnlyForALimitedTime(t *testing.T) {
	env := newStagedEnv(t)
	env.expectChanges("scheduler=0")
	env.recordErrorResponse(resource.PermissionDenied)
	env.expectWaiting("cannot scale from 1 to 0")
	env.advanceTime(30 * time.Second)
	env.expectChanges("scheduler=0")
	env.recordErrorResponse(resource.PermissionDenied)
	env.applyChanges("application=0")
	env.removeResource("scheduler")
	env.findResource("application").RunningReason = "terminating"
	env.advanceTime(stageTimeout)
	env.applyChanges("backend=0")
	env.expectWaiting("terminating")

	env.startTransition(resource.Wake)
	env.applyChanges("backend=2")
	env.findResource("backend").NotReadyReason = "ImagePullBackOff"
	env.advanceTime(stageTimeout)
	env.applyChanges("application=3")
}

func TestSleepStopsWaitingForResourceThatWasAlreadyBroken(t *testing.T) {
	env := newTestEnv(t, newWorkload("db", "3"))
	env.findResource("db").NotReadyReason, env.findResource("db").RunningReason = "CrashLoopBackOff", "2 pods still running"
	env.applyChanges("db=0")
	env.expectWaiting("still running")
	env.advanceTime(stageTimeout)
	env.expectDone()
}

func TestKeepsInfrastructureWakesOnlyInfrastructure(t *testing.T) {
	env := newStagedEnv(t)
	env.input.KeepsInfrastructure = true
	env.applyChanges("scheduler=0")
	env.applyChanges("application=0")
	env.expectDone()
	for range 2 {
		env.input.KeepsInfrastructure = false
		env.applyChanges("backend=0")
		env.expectDone()
		env.input.KeepsInfrastructure = true
		env.applyChanges("backend=2")
		env.expectDone()
	}
}

func TestBarrierWithTimeoutDelaysLaterStagesAndIsReportedOnce(t *testing.T) {
	env := newStagedEnv(t)
	env.input.Observation.Barriers = []Barrier{{Reason: "JobsRunning", Message: "1 Job running", Stage: 1, Timeout: time.Hour}}
	env.applyChanges("scheduler=0")
	env.advanceTime(time.Hour - time.Second)
	env.expectWaiting("1 Job running")
	env.advanceTime(time.Second)
	env.applyChanges("application=0")
	env.applyChanges("backend=0")
	env.expectDone()
	env.expectRecords("scheduler scale", " difference noted stopped waiting after 1h: 1 Job running", "application scale", "backend scale")
}

func TestBarrierAfterAllStagesBlocksOnlyCompletionOfSleep(t *testing.T) {
	env := newTestEnv(t, newWorkload("web", "3"))
	env.input.Observation.Barriers = []Barrier{{Message: "deadlock", Stage: AfterAllStages}}
	env.applyChanges("web=0")
	env.advanceTime(24 * time.Hour)
	env.expectWaiting("deadlock")
	env.startTransition(resource.Wake)
	env.applyChanges("web=3")
	env.expectDone()
}

func TestBusyResourceIsNotChangedAndDelaysNoOther(t *testing.T) {
	env := newTestEnv(t, newInstance("a"), newInstance("b"))
	env.findResource("a").BusyReason = "a backup is running"
	env.applyChanges("b=stopped")
	env.expectWaiting("waiting, because a backup is running")
	env.findResource("a").BusyReason = ""
	env.applyChanges("a=stopped")
}

func TestConditionsAreBounded(t *testing.T) {
	var resources []Resource
	var changes []string
	for i := range 100 {
		r := newWorkload(fmt.Sprintf("web-%02d", i), "1")
		r.RunningReason = "terminating"
		resources, changes = append(resources, r), append(changes, r.Name+"=0")
	}
	env := newTestEnv(t, resources...)
	env.applyChanges(changes...)
	if env.expectWaiting("0 of 100 resources asleep"); len(env.plan.Conditions) != 1+maxResourceConditions {
		t.Errorf("%d conditions, expected %d", len(env.plan.Conditions), 1+maxResourceConditions)
	}
}

func TestSimulateChainsTransitionsAndModifiesNothing(t *testing.T) {
	env := newStagedEnv(t)
	env.findResource("scheduler").Value = "0"
	env.input.Observation.Barriers = []Barrier{{Message: "1 Job running", Stage: 1, Timeout: time.Hour}, {Message: "deadlock", Stage: AfterAllStages}}
	var actual []string
	for _, simulation := range env.set.Simulate(env.input, resource.Sleep, resource.Wake) {
		summary := fmt.Sprintf("%d skipped, blockers %q, warnings %q:", len(simulation.Skipped), simulation.Blockers, simulation.Warnings)
		for _, stage := range simulation.Stages {
			summary += fmt.Sprint(" ", len(stage), " ", stage[0].Resource, "=", stage[0].After.Value)
		}
		actual = append(actual, summary)
	}
	expected := []string{
		`1 skipped, blockers "deadlock", warnings "1 Job running": 1 application=0 1 backend=0`,
		`0 skipped, blockers "", warnings "": 1 backend=2 1 application=3`,
	}
	if fmt.Sprint(actual) != fmt.Sprint(expected) {
		t.Errorf("simulated %q, expected %q", actual, expected)
	}
	if !env.set.IsEmpty() || env.findResource("application").Value != "3" || len(env.input.Observation.Barriers) != 2 {
		t.Error("Simulate modified the set or the observation")
	}
}

func BenchmarkSleepOf10000Resources(b *testing.B) {
	input := Input{NewChangeID: func() string { return "" }}
	for i := range 10_000 {
		input.Observation.Resources = append(input.Observation.Resources, newWorkload(fmt.Sprint("web-", i), "3"))
	}
	for b.Loop() {
		var set Set
		set.ResolveChanges(input.Observation, nil, input.Now)
		set.Plan(input)
	}
}
