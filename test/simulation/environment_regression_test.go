package simulation

import (
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/request"
)

// Each test reproduces a bug that the simulation of environments found, reduced to one environment and one night.

var directedCronJob = Resource{Kind: KindCronJob, Project: directedProject, Namespace: "shop", Name: "report", Value: 1}

// withOnly replaces the script's resources, and removes its namespace target.
func (s *EnvironmentScript) withOnly(resources ...Resource) *EnvironmentScript {
	s.Environments[0].Resources, s.Environments[0].Namespaces = resources, nil
	return s
}

func (s *EnvironmentScript) withAutopilot() *EnvironmentScript {
	*s.Environments[0].Cluster = s.Environments[0].Cluster.WithAutopilot()
	return s
}

func (s *EnvironmentScript) withEvent(offset string, e EnvironmentEvent) *EnvironmentScript {
	e.At = parseOffset(offset)
	s.EnvironmentEvents = append(s.EnvironmentEvents, e)
	return s
}

func (s *EnvironmentScript) withFault(from, to, methodPrefix string, fault emulator.Fault) *EnvironmentScript {
	s.Script.withFault(from, to, methodPrefix, fault)
	return s
}

// expectEnvironmentGuarantees plays s, and fails the test if a guarantee is violated or the script's events and faults do not occur.
func expectEnvironmentGuarantees(t *testing.T, s *EnvironmentScript) {
	t.Helper()
	run := playEnvironments(t, s)
	expectNoEnvironmentViolations(t, run)
	if len(run.AppliedEvents) != len(s.EnvironmentEvents) || len(run.Faults) < len(s.FaultWindows) {
		t.Errorf("the script was not fully exercised: %d of %d events applied, %d faults in %d windows",
			len(run.AppliedEvents), len(s.EnvironmentEvents), len(run.Faults), len(s.FaultWindows))
	}
}

func TestDatabaseWaitsForPodsThatCannotBeListed(t *testing.T) {
	expectEnvironmentGuarantees(t, newEnvironmentScript().withOnly(directedDatabase, directedDeployment).withAutopilot().
		withFault("15m", "16m", "kubernetes.pods.list", errorResponse))
}

func TestCronJobThatUserSuspendedAgainIsNotResumed(t *testing.T) {
	expectEnvironmentGuarantees(t, newEnvironmentScript().withOnly(directedCronJob).
		withEvent("25m", EnvironmentEvent{Kind: SetValue, Resource: directedCronJob, Value: 1}).
		withEvent("26m", EnvironmentEvent{Kind: SetValue, Resource: directedCronJob, Value: 0}))
}

func TestLateResumeOfCronJobIsRecorded(t *testing.T) {
	expectEnvironmentGuarantees(t, newEnvironmentScript().withOnly(directedCronJob).withAutopilot().
		withFault("40m", "40m10s", "kubernetes.cronjobs.patch", newDelayedWrite(15*time.Second)))
}

func TestFailedListDuringSleepKeepsUnreadyWorkloadAwaited(t *testing.T) {
	s := newEnvironmentScript().withOnly(directedDeployment).withAutopilot().
		withEvent("30m", EnvironmentEvent{Kind: FailStart, Resource: directedDeployment, For: 25 * time.Minute}).
		withFault("45m", "47m", "kubernetes.cronjobs.list", errorResponse)
	s.Requests = []Request{{At: parseOffset("45m10s"), Kind: request.KindSleep, Cluster: s.Environments[0].getRootTarget(), For: time.Minute, Delays: []time.Duration{0}}}
	expectEnvironmentGuarantees(t, s)
}

func TestFailedLateCopyOfDatabaseStartIsRepeated(t *testing.T) {
	expectEnvironmentGuarantees(t, newEnvironmentScript().withOnly(directedDatabase).
		withEvent("39m", EnvironmentEvent{Kind: FailStart, Resource: directedDatabase, For: 10 * time.Minute}).
		withFault("40m", "40m10s", "sqladmin.instances.patch", newDelayedWrite(200*time.Second)))
}
