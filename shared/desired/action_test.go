package desired

import (
	"testing"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/state"
)

// setSleepCompleted makes s the summary after Monday's scheduled sleep.
func setSleepCompleted(s *state.Summary) {
	setWakeTime(s)
	s.DueAt, s.EndedAt, s.WakeCheck.NextAt = parseTime("Mon 20:00"), parseTime("Mon 20:03"), parseTime("Mon 23:00")
}

func TestNextActionForEveryPhase(t *testing.T) {
	for phase, expected := range map[state.Phase]struct{ byDay, atNight, withInvalidConfig Action }{
		state.Awake:    {ActionNone, ActionStart, ActionNone},
		state.Sleeping: {ActionStart, ActionContinue, ActionNone},
		state.Asleep:   {ActionStart, ActionNone, ActionNone},
		state.Waking:   {ActionContinue, ActionStart, ActionContinue},
		state.Gone:     {ActionNone, ActionNone, ActionNone},
	} {
		for expectedAction, in := range map[*Action]input{
			&expected.byDay:             {now: "Tue 12:00"},
			&expected.atNight:           {now: "Mon 22:00"},
			&expected.withInvalidConfig: {now: "Mon 22:00", configErr: errInvalidConfig},
		} {
			in.phase, in.modifySummary = phase, setSleepCompleted
			d, summary := in.compute(t)
			if actual := d.NextAction(summary, parseTime(in.now)); actual != *expectedAction {
				t.Errorf("phase %s at %s with config error %v: action %d, expected %d", phase, in.now, in.configErr, actual, *expectedAction)
			}
		}
	}
}

func TestNextActionAfterCompletedSleep(t *testing.T) {
	for name, test := range map[string]struct {
		input     input
		recheckAt string
		expected  Action
	}{
		"later sleep request":   {input: input{now: "Mon 22:00", requests: []request.Request{newNamedSleep("Mon 21:00", "")}}, expected: ActionStart},
		"request during sleep":  {input: input{now: "Mon 22:00", requests: []request.Request{newNamedSleep("Mon 20:02", "")}}, expected: ActionNone},
		"later scheduled sleep": {input: input{now: "Tue 20:00"}, expected: ActionStart},
		"config update":         {input: input{now: "Tue 22:00", configWrittenAt: "Tue 21:00"}, expected: ActionNone},
		"before the recheck":    {input{now: "Mon 20:04"}, "Mon 20:05", ActionNone},
		"at the recheck":        {input{now: "Mon 20:05"}, "Mon 20:05", ActionContinue},
		"recheck under dry run": {input{now: "Mon 20:05", targets: dryRunTarget}, "Mon 20:05", ActionNone},
	} {
		test.input.phase, test.input.modifySummary = state.Asleep, setSleepCompleted
		d, summary := test.input.compute(t)
		summary.RecheckAt = parseTime(test.recheckAt)
		if actual := d.NextAction(summary, parseTime(test.input.now)); actual != test.expected {
			t.Errorf("%s: action %d, expected %d", name, actual, test.expected)
		}
	}
}

func TestNextActionUnderDryRun(t *testing.T) {
	for _, test := range []struct {
		now          string
		dryRunAsleep bool
		expected     Action
	}{
		{"Mon 22:00", false, ActionRecordDryRun},
		{"Mon 22:00", true, ActionNone},
		{"Tue 12:00", true, ActionRecordDryRun},
		{"Tue 12:00", false, ActionNone},
	} {
		d, summary := input{now: test.now, targets: dryRunTarget}.compute(t)
		summary.DryRunAsleep = test.dryRunAsleep
		if actual := d.NextAction(summary, parseTime(test.now)); actual != test.expected {
			t.Errorf("at %s with DryRunAsleep %t: action %d, expected %d", test.now, test.dryRunAsleep, actual, test.expected)
		}
	}
}

func TestIsDue(t *testing.T) {
	const neither = deployment.Function("")
	byDay, asleep := input{now: "Tue 12:00"}, input{now: "Mon 22:00", phase: state.Asleep, modifySummary: setSleepCompleted}
	for name, test := range map[string]struct {
		input       input
		modifyEntry func(*state.Entry)
		expected    deployment.Function
	}{
		"idle and awake":      {byDay, nil, neither},
		"idle and asleep":     {asleep, nil, neither},
		"sleep":               {input{now: "Mon 20:00"}, nil, deployment.ScaleDown},
		"wake":                {input{now: "Tue 06:45", phase: state.Asleep}, nil, deployment.ScaleUp},
		"active lease":        {input{now: "Mon 20:00"}, func(e *state.Entry) { e.Lease.Until = parseTime("Mon 20:01") }, neither},
		"expired lease":       {input{now: "Mon 20:01"}, func(e *state.Entry) { e.Lease.Until = parseTime("Mon 20:01") }, deployment.ScaleDown},
		"new cluster":         {byDay, func(e *state.Entry) { *e = state.Entry{} }, deployment.ScaleUp},
		"unselected cluster":  {input{now: "Tue 12:00", targets: otherTarget}, func(e *state.Entry) { *e = state.Entry{} }, neither},
		"wake check":          {asleep, func(e *state.Entry) { e.WakeCheck.NextAt = parseTime("Mon 22:00") }, deployment.ScaleUp},
		"pending change":      {asleep, func(e *state.Entry) { e.HasPendingChanges = true }, deployment.ScaleDown},
		"outbox flush":        {byDay, func(e *state.Entry) { e.OldestRecordAt, e.FlushAt = parseTime("Tue 11:00"), parseTime("Tue 12:00") }, deployment.ScaleUp},
		"outbox backoff":      {byDay, func(e *state.Entry) { e.OldestRecordAt, e.FlushAt = parseTime("Tue 11:00"), parseTime("Tue 12:01") }, neither},
		"recreated cluster":   {byDay, func(e *state.Entry) { e.ClusterID = "0" }, deployment.ScaleUp},
		"reappeared cluster":  {input{now: "Tue 12:00", phase: state.Gone}, nil, deployment.ScaleUp},
		"deleted cluster":     {input{now: "Tue 12:00", phase: state.Gone, isMetadataMissing: true}, nil, neither},
		"deselected cluster":  {input{now: "Tue 12:00", targets: otherTarget}, nil, deployment.ScaleUp},
		"renamed schedule":    {byDay, func(e *state.Entry) { e.Schedule = "previous" }, deployment.ScaleUp},
		"outdated wake time":  {asleep, func(e *state.Entry) { e.WakeAt = parseTime("Tue 09:00") }, deployment.ScaleDown},
		"unresolved hold end": {input{now: "Tue 12:00", requests: []request.Request{newWake("Tue 11:00", "")}}, nil, deployment.ScaleUp},
	} {
		d, summary := test.input.compute(t)
		entry := state.Entry{Summary: summary, HasSummary: true}
		if test.modifyEntry != nil {
			test.modifyEntry(&entry)
		}
		for _, function := range []deployment.Function{deployment.ScaleUp, deployment.ScaleDown} {
			if actual := d.IsDue(function, entry, parseTime(test.input.now)); actual != (function == test.expected) {
				t.Errorf("%s: IsDue(%s) = %t", name, function, actual)
			}
		}
	}
}

func TestUpdateStatusStoresNextWakeOfSleepingCluster(t *testing.T) {
	d, summary := input{now: "Mon 22:00", phase: state.Asleep}.compute(t)
	d.UpdateStatus(&summary.Status)
	if !summary.WakeAt.Equal(parseTime("Tue 06:45")) || !summary.ReadyBy.Equal(parseTime("Tue 07:00")) {
		t.Errorf("WakeAt %s and ReadyBy %s, expected Tue 06:45 and Tue 07:00", summary.WakeAt, summary.ReadyBy)
	}
}
