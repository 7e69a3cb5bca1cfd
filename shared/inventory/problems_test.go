package inventory

import (
	"errors"
	"slices"
	"testing"
	"time"

	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

func expectProblem(t *testing.T, name string, problems []alert.Problem, expected alert.Kind) {
	t.Helper()
	var actual alert.Kind
	if len(problems) > 0 {
		actual = problems[0].Kind
	}
	if actual != expected || len(problems) > 1 {
		t.Errorf("%s: problems %+v, expected only %q", name, problems, expected)
	}
}

func TestEntryListProblems(t *testing.T) {
	awakeByNoon, asleep := desired.State{Awake: true, ReadyBy: noon}, desired.State{ScaleDownAllowed: true}
	for name, test := range map[string]struct {
		desired  desired.State
		stored   state.Summary
		isAbsent bool
		expected alert.Kind
	}{
		"awake":                     {desired: awakeByNoon, stored: state.Summary{Phase: state.Awake}},
		"asleep":                    {desired: asleep, stored: state.Summary{Phase: state.Asleep}},
		"wake not started":          {desired: awakeByNoon, stored: state.Summary{Phase: state.Asleep}, expected: alert.LateWake},
		"waking at its deadline":    {desired: awakeByNoon, stored: state.Summary{Phase: state.Waking, ReadyBy: noon}, expected: alert.LateWake},
		"waking before deadline":    {desired: awakeByNoon, stored: state.Summary{Phase: state.Waking, ReadyBy: noon.Add(time.Second)}},
		"sleeping within timeout":   {desired: asleep, stored: state.Summary{Phase: state.Sleeping, DueAt: noon.Add(-89 * time.Minute)}},
		"sleeping past timeout":     {desired: asleep, stored: state.Summary{Phase: state.Sleeping, DueAt: noon.Add(-90 * time.Minute)}, expected: alert.StuckSleep},
		"failed wake check":         {desired: asleep, stored: state.Summary{Phase: state.Asleep, WakeCheck: state.WakeCheck{Failure: "denied"}}, expected: alert.WakeCheckFailed},
		"pool scaled up externally": {desired: asleep, stored: state.Summary{Phase: state.Asleep, WakeCheck: state.WakeCheck{RunningPools: []string{"main"}}}, expected: alert.StuckSleep},
		"deleted while asleep":      {desired: awakeByNoon, stored: state.Summary{Phase: state.Asleep, SnapshotMissing: true}, isAbsent: true},
		"selected but absent":       {desired: desired.State{Target: new(config.Target)}, isAbsent: true, expected: alert.InvalidConfig},
		"conflicting targets":       {desired: desired.State{Awake: true, Conflict: true}, expected: alert.InvalidConfig},
		"corrupt state":             {desired: awakeByNoon, stored: state.Summary{Corruption: new(state.Corruption)}, expected: alert.LostState},
		"missing snapshot":          {desired: awakeByNoon, stored: state.Summary{Phase: state.Waking, ReadyBy: noon, SnapshotMissing: true}, expected: alert.LostState},
		"outbox within timeout":     {desired: awakeByNoon, stored: state.Summary{OutboxStalledAt: noon.Add(-59 * time.Minute)}},
		"outbox past timeout":       {desired: awakeByNoon, stored: state.Summary{OutboxStalledAt: noon.Add(-time.Hour)}, expected: alert.AuditBacklog},
	} {
		entry := Entry{Ref: resource.NewClusterRef(newRef("pay-dev/dev")), Desired: test.desired, Stored: state.Entry{Summary: test.stored}, Absent: test.isAbsent}
		expectProblem(t, name, entry.ListProblems(noon), test.expected)
	}
}

func TestInventoryListProblems(t *testing.T) {
	sleeping := []Entry{{Ref: resource.NewClusterRef(newRef("pay-dev/dev")), Stored: newStateEntry(state.Asleep)}}
	for name, test := range map[string]struct {
		inventory Inventory
		config    state.StoredConfig
		expected  alert.Kind
	}{
		"invalid config":                   {config: state.StoredConfig{Err: errors.New("invalid")}, expected: alert.InvalidConfig},
		"storage outage":                   {config: state.StoredConfig{Err: errTransient, Unreachable: true}},
		"project denied":                   {inventory: Inventory{ProjectErrors: map[string]error{"pay-dev": errDenied}}, expected: alert.InvalidConfig},
		"project outage":                   {inventory: Inventory{ProjectErrors: map[string]error{"pay-dev": errTransient}}},
		"project denied, with wake checks": {inventory: Inventory{Entries: sleeping, ProjectErrors: map[string]error{"pay-dev": errDenied}}},
		"fleet at the limit":               {inventory: Inventory{Entries: slices.Repeat(sleeping, MaxClusters)}},
		"fleet over the limit":             {inventory: Inventory{Entries: slices.Repeat(sleeping, MaxClusters+1)}, expected: alert.InvalidConfig},
	} {
		expectProblem(t, name, test.inventory.ListProblems(test.config, noon), test.expected)
	}
}
