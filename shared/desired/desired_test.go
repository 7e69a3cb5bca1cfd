package desired

import (
	"cmp"
	"errors"
	"strconv"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/state"
)

const (
	schedules = `version: 1
schedules:
  office: {timezone: UTC, awake: ["Mon-Fri 07:00-20:00"]}
  nightly: {timezone: UTC, sleep_at: ["Mon-Sun 20:00"]}
`
	labelTarget      = "targets:\n- {projects: [pay-dev], labels: {env: dev}, schedule: office}\n"
	dryRunTarget     = "targets:\n- {projects: [pay-dev], labels: {env: dev}, schedule: office, dry_run: true}\n"
	sleepOnlyTarget  = "targets:\n- {projects: [pay-dev], labels: {env: dev}, schedule: nightly}\n"
	otherTarget      = "targets:\n- {projects: [pay-dev], labels: {env: test}, schedule: office}\n"
	conflictTargets  = labelTarget + "- {projects: [pay-dev], labels: {team: pay}, schedule: nightly}\n"
	namedTarget      = "targets:\n- {project: pay-dev, location: europe-west3, cluster: dev, schedule: office}\n"
	noScheduleTarget = "targets:\n- {project: pay-dev, location: europe-west3, cluster: dev}\n"
)

var devRef = cluster.Ref{Project: "pay-dev", Location: "europe-west3", Name: "dev"}

// parseTime returns a UTC time such as "Tue 06:45" in the week from Monday 2027-01-04, or zero for "".
func parseTime(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	day := map[string]string{"Mon": "04", "Tue": "05", "Wed": "06", "Thu": "07", "Fri": "08"}[text[:3]]
	parsed, err := time.Parse("2006-01-02 15:04", "2027-01-"+day+text[3:])
	if err != nil {
		panic(err)
	}
	return parsed
}

func newRequest(kind request.Kind, scope request.Scope, published, until string) request.Request {
	stamp := request.Stamp{ID: strconv.FormatInt(parseTime(published).Unix(), 10), Published: parseTime(published)}
	return request.Request{Stamp: stamp, Kind: kind, Scope: scope, Until: parseTime(until), Actor: "ci"}
}

func newWake(published, until string) request.Request {
	return newRequest(request.KindWake, request.Scope{Cluster: "dev"}, published, until)
}

func newNamedSleep(published, until string) request.Request {
	return newRequest(request.KindSleep, request.Scope{Cluster: "dev"}, published, until)
}

func newFleetSleep(published, until string) request.Request {
	return newRequest(request.KindSleep, request.Scope{All: true}, published, until)
}

// input describes the arguments of Compute. By default, the cluster is old, awake and selected by labelTarget.
type input struct {
	now      string
	targets  string
	requests []request.Request
	phase    state.Phase

	configErr                  error
	configWrittenAt, createdAt string
	isReleased, isAutopilot    bool
	isMetadataMissing          bool
	modifySummary              func(*state.Summary)
}

func (in input) compute(t *testing.T) (State, state.Summary) {
	t.Helper()
	text := schedules + cmp.Or(in.targets, labelTarget)
	if in.configErr != nil || in.isReleased {
		text = "version: 1"
	}
	parsed, err := config.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	stored := state.StoredConfig{Config: parsed, Err: in.configErr, Released: in.isReleased, WrittenAt: parseTime(in.configWrittenAt)}
	metadata := &cluster.Metadata{
		Ref: devRef, ID: "1", Labels: map[string]string{"env": "dev", "team": "pay"}, Created: parseTime(in.createdAt), Autopilot: in.isAutopilot,
	}
	if in.isMetadataMissing {
		metadata = nil
	}
	summary := state.Summary{ClusterID: "1", Phase: cmp.Or(in.phase, state.Awake), Managed: true, Schedule: "office"}
	for _, r := range in.requests {
		if summary.Requests, _, err = summary.Requests.AddRequest(r); err != nil {
			t.Fatal(err)
		}
	}
	if in.modifySummary != nil {
		in.modifySummary(&summary)
	}
	return Compute(FindRule(stored, devRef, metadata), summary, parseTime(in.now)), summary
}

var errInvalidConfig = errors.New("invalid config")

func setWakeTime(s *state.Summary) {
	s.WakeAt, s.ReadyBy = parseTime("Tue 06:45"), parseTime("Tue 07:00")
}

func setCorruption(s *state.Summary) { s.Corruption = &state.Corruption{} }

func TestCompute(t *testing.T) {
	type outcome string
	const (
		awake        outcome = "awake"
		asleep       outcome = "asleep"
		asleepLocked outcome = "asleep, with scale-down forbidden"
		dryRunAsleep outcome = "awake, and asleep in the dry run"
	)
	type result struct {
		outcome              outcome
		reason               Reason
		since, next, readyBy string
	}
	type requests = []request.Request
	for name, test := range map[string]struct {
		input    input
		expected result
	}{
		"inside the window":    {input{now: "Tue 12:00"}, result{awake, BySchedule, "Tue 06:45", "Tue 20:00", "Tue 07:00"}},
		"start of the lead":    {input{now: "Tue 06:45"}, result{awake, BySchedule, "Tue 06:45", "Tue 20:00", "Tue 07:00"}},
		"before the lead":      {input{now: "Tue 06:44"}, result{asleep, BySchedule, "Mon 20:00", "Tue 06:45", "Tue 07:00"}},
		"end of the window":    {input{now: "Mon 20:00"}, result{asleep, BySchedule, "Mon 20:00", "Tue 06:45", "Tue 07:00"}},
		"config update by day": {input{now: "Tue 12:00", configWrittenAt: "Tue 11:58"}, result{awake, BySchedule, "Tue 11:58", "Tue 20:00", "Tue 12:08"}},
		"no schedule":          {input{now: "Mon 22:00", targets: noScheduleTarget, configWrittenAt: "Mon 09:00"}, result{awake, NoSchedule, "Mon 09:00", "", "Mon 09:10"}},

		"wake request":              {input{now: "Mon 22:00", requests: requests{newWake("Mon 21:00", "Mon 23:00")}}, result{awake, ByRequest, "Mon 21:00", "Mon 23:00", "Mon 21:15"}},
		"wake request without end":  {input{now: "Mon 22:00", requests: requests{newWake("Mon 21:00", "")}}, result{awake, ByRequest, "Mon 21:00", "Tue 20:00", "Mon 21:15"}},
		"expired wake request":      {input{now: "Mon 23:00", requests: requests{newWake("Mon 21:00", "Mon 23:00")}}, result{asleep, BySchedule, "Mon 23:00", "Tue 06:45", "Tue 07:00"}},
		"longer of two wake holds":  {input{now: "Mon 22:00", requests: requests{newWake("Mon 21:00", "Tue 02:00"), newWake("Mon 21:30", "Mon 23:00")}}, result{awake, ByRequest, "Mon 21:00", "Tue 02:00", "Mon 21:15"}},
		"wake overrides sleep hold": {input{now: "Tue 10:30", requests: requests{newNamedSleep("Mon 12:00", "Fri 12:00"), newWake("Tue 10:00", "Tue 12:00")}}, result{awake, ByRequest, "Tue 10:00", "Tue 12:00", "Tue 10:15"}},
		"sleep hold after the wake": {input{now: "Tue 12:00", requests: requests{newNamedSleep("Mon 12:00", "Fri 12:00"), newWake("Tue 10:00", "Tue 12:00")}}, result{asleep, ByRequest, "Tue 12:00", "Fri 12:00", "Fri 12:10"}},
		"sleep request without end": {input{now: "Mon 13:00", requests: requests{newNamedSleep("Mon 12:00", "")}}, result{asleep, ByRequest, "Mon 12:00", "Tue 06:45", "Tue 07:00"}},
		"sleep hold ends at night":  {input{now: "Mon 13:00", requests: requests{newNamedSleep("Mon 12:00", "Tue 22:00")}}, result{asleep, ByRequest, "Mon 12:00", "Wed 06:45", "Wed 07:00"}},
		"sleep without schedule":    {input{now: "Fri 13:00", targets: noScheduleTarget, requests: requests{newNamedSleep("Mon 12:00", "")}}, result{asleep, ByRequest, "Mon 12:00", "", ""}},

		"grace period":                    {input{now: "Mon 21:59", createdAt: "Mon 21:00"}, result{awake, InGracePeriod, "", "Mon 22:00", ""}},
		"end of the grace period":         {input{now: "Mon 22:00", createdAt: "Mon 21:00"}, result{asleep, BySchedule, "Mon 22:00", "Tue 06:45", "Tue 07:00"}},
		"fleet sleep in the grace period": {input{now: "Mon 12:30", createdAt: "Mon 12:00", requests: requests{newFleetSleep("Mon 12:10", "")}}, result{awake, InGracePeriod, "", "Mon 13:00", ""}},
		"named sleep in the grace period": {input{now: "Mon 12:30", createdAt: "Mon 12:00", requests: requests{newNamedSleep("Mon 12:10", "")}}, result{asleep, ByRequest, "Mon 12:10", "Tue 06:45", "Tue 07:00"}},

		"protected": {input{now: "Mon 22:00", targets: labelTarget + "protect: {labels: {team: pay}}", requests: requests{newNamedSleep("Mon 21:00", "")}}, result{awake, Protected, "", "", ""}},
		"Autopilot": {input{now: "Mon 22:00", isAutopilot: true}, result{awake, Autopilot, "", "", ""}},
		"released":  {input{now: "Mon 22:00", isReleased: true, configWrittenAt: "Mon 21:50", phase: state.Asleep, modifySummary: setWakeTime}, result{awake, Released, "Mon 21:50", "", "Mon 22:05"}},

		"deselected while awake":       {input{now: "Mon 22:00", targets: otherTarget}, result{awake, Deselected, "", "", ""}},
		"deselected while asleep":      {input{now: "Tue 06:44", targets: otherTarget, phase: state.Asleep, modifySummary: setWakeTime}, result{asleepLocked, Deselected, "", "Tue 06:45", "Tue 07:00"}},
		"deselected at the wake time":  {input{now: "Tue 06:45", targets: otherTarget, phase: state.Asleep, modifySummary: setWakeTime}, result{awake, Deselected, "Tue 06:45", "", "Tue 07:00"}},
		"deselected without wake time": {input{now: "Mon 22:00", targets: otherTarget, phase: state.Asleep}, result{awake, Deselected, "", "", ""}},
		"missing config":               {input{now: "Mon 22:00", configErr: state.ErrConfigMissing, phase: state.Asleep}, result{awake, Deselected, "", "", ""}},

		"invalid config while awake":       {input{now: "Mon 22:00", configErr: errInvalidConfig}, result{awake, Undetermined, "", "", ""}},
		"invalid config during the sleep":  {input{now: "Mon 22:00", configErr: errInvalidConfig, phase: state.Sleeping, modifySummary: setWakeTime}, result{asleepLocked, Undetermined, "", "Tue 06:45", "Tue 07:00"}},
		"invalid config at the wake time":  {input{now: "Tue 06:45", configErr: errInvalidConfig, phase: state.Asleep, modifySummary: setWakeTime}, result{awake, Undetermined, "Tue 06:45", "", "Tue 07:00"}},
		"invalid config without wake time": {input{now: "Tue 12:00", configErr: errInvalidConfig, phase: state.Asleep}, result{asleepLocked, Undetermined, "", "", ""}},
		"invalid config and wake request":  {input{now: "Mon 22:00", configErr: errInvalidConfig, phase: state.Asleep, requests: requests{newWake("Mon 21:00", "Mon 23:00")}}, result{awake, ByRequest, "Mon 21:00", "", "Mon 21:15"}},
		"conflicting targets":              {input{now: "Mon 22:00", targets: conflictTargets}, result{awake, Undetermined, "", "", ""}},
		"unknown labels":                   {input{now: "Mon 22:00", isMetadataMissing: true}, result{awake, Undetermined, "", "", ""}},
		"unreadable named cluster":         {input{now: "Mon 22:00", targets: namedTarget, isMetadataMissing: true}, result{awake, Undetermined, "Mon 20:00", "Tue 06:45", "Tue 07:00"}},
		"corrupt state while awake":        {input{now: "Mon 22:00", modifySummary: setCorruption}, result{awake, Undetermined, "Mon 20:00", "Tue 06:45", "Tue 07:00"}},
		"corrupt state while asleep":       {input{now: "Mon 22:00", phase: state.Asleep, modifySummary: setCorruption}, result{asleepLocked, BySchedule, "Mon 20:00", "Tue 06:45", "Tue 07:00"}},

		"dry run while awake":  {input{now: "Mon 22:00", targets: dryRunTarget}, result{dryRunAsleep, BySchedule, "Mon 20:00", "Tue 06:45", "Tue 07:00"}},
		"dry run while asleep": {input{now: "Mon 22:00", targets: dryRunTarget, phase: state.Asleep}, result{asleepLocked, BySchedule, "Mon 20:00", "Tue 06:45", "Tue 07:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			formatTime := func(t time.Time) string {
				if t.IsZero() {
					return ""
				}
				return t.UTC().Format("Mon 15:04")
			}
			d, _ := test.input.compute(t)
			outcomes := map[[3]bool]outcome{{true, false, false}: awake, {false, true, false}: asleep, {}: asleepLocked, {true, false, true}: dryRunAsleep}
			actual := result{outcomes[[3]bool{d.Awake, d.ScaleDownAllowed, d.DryRunAsleep}], d.Reason, formatTime(d.Since), formatTime(d.Next), formatTime(d.ReadyBy)}
			if actual != test.expected {
				t.Errorf("actual %q, expected %q", actual, test.expected)
			}
		})
	}
}

func TestSleepOnlyScheduleStartsWhenClusterIsSelected(t *testing.T) {
	first, _ := input{now: "Mon 21:00", targets: sleepOnlyTarget}.compute(t)
	if !first.Awake || !first.Membership.JoinedAt.Equal(parseTime("Mon 21:00")) {
		t.Errorf("at selection: Awake = %t, Membership = %+v", first.Awake, first.Membership)
	}
	later, _ := input{now: "Tue 20:00", targets: sleepOnlyTarget, modifySummary: func(s *state.Summary) { s.Membership = first.Membership }}.compute(t)
	if later.Awake || later.Membership != first.Membership || !later.Next.IsZero() {
		t.Errorf("at sleep_at: Awake = %t, Membership = %+v, Next = %s", later.Awake, later.Membership, later.Next)
	}
}

func TestMembershipIsKeptOnlyWhileSelectionIsUndetermined(t *testing.T) {
	if d, _ := (input{now: "Mon 12:00", configErr: errInvalidConfig}).compute(t); !d.Membership.Managed {
		t.Error("an invalid config cleared Managed")
	}
	if d, _ := (input{now: "Mon 12:00", targets: otherTarget}).compute(t); d.Membership.Managed {
		t.Error("a deselected cluster is still Managed")
	}
}

func TestNewOrigin(t *testing.T) {
	wake := newWake("Mon 21:00", "Mon 23:00")
	for name, test := range map[string]struct {
		input    input
		expected audit.Origin
	}{
		"scheduled sleep": {input{now: "Mon 20:01"}, audit.Origin{Cause: audit.BySchedule, Schedule: "office", DueAt: parseTime("Mon 20:00")}},
		"requested wake": {input{now: "Mon 21:01", requests: []request.Request{wake}}, audit.Origin{
			Cause: audit.ByRequest, Schedule: "office", RequestID: wake.ID, Actor: "ci", DueAt: wake.Published, ReadyBy: parseTime("Mon 21:15"),
		}},
		"wake of a deselected cluster": {input{now: "Mon 22:00", targets: otherTarget, phase: state.Asleep}, audit.Origin{
			Cause: audit.BySchedule, Reason: string(Deselected), DueAt: parseTime("Mon 22:00"), ReadyBy: parseTime("Mon 22:15"),
		}},
	} {
		d, _ := test.input.compute(t)
		if diff := gocmp.Diff(test.expected, d.NewOrigin(parseTime(test.input.now))); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
	}
}
