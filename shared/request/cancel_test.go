package request

import (
	"encoding/json/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/schedule"
)

// newOfficeSchedule returns a schedule that is awake from 07:00 to 20:00 UTC, with a lead of 30 minutes.
func newOfficeSchedule(t *testing.T) *schedule.Schedule {
	t.Helper()
	window, err := schedule.ParseWindow("Mon-Fri 07:00-20:00")
	if err != nil {
		t.Fatal(err)
	}
	return schedule.New("office", schedule.Spec{Location: time.UTC, Awake: []schedule.Window{window}, Lead: 30 * time.Minute})
}

func addRequests(t *testing.T, holds Holds, requests ...Request) Holds {
	t.Helper()
	for _, r := range requests {
		var err error
		if holds, _, err = holds.AddRequest(r); err != nil {
			t.Fatal(err)
		}
	}
	return holds
}

func newStamp(minute int) Stamp {
	return Stamp{strconv.Itoa(minute), noon.Add(time.Duration(minute) * time.Minute)}
}

func TestScopeFromAndCancelAreParsed(t *testing.T) {
	from := noon.Add(24 * time.Hour)
	for data, expected := range map[string]Request{
		`{"cluster":"pay/us-east1/dev","namespace":"web"}`:                   {Kind: KindWake, Scope: Scope{Cluster: "dev", Project: "pay", Location: "us-east1", Namespace: "web"}},
		`{"target":"tools","from":"2027-01-06T13:00:00+01:00","for":"1.5h"}`: {Kind: KindWake, Scope: Scope{Target: "tools"}, From: from, Until: from.Add(90 * time.Minute)},
		`{"cluster":"dev","cancel":12345678901234567890}`:                    {Kind: KindCancel, Scope: Scope{Cluster: "dev"}, Cancel: "12345678901234567890"},
	} {
		expected.Stamp = Stamp{"7", noon}
		actual, err := Parse(newMessage(data, nil), KindWake, noon)
		if diff := cmp.Diff(expected, actual); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", data, err, diff)
		}
	}
}

func TestInvalidActionsAreRejected(t *testing.T) {
	for keys, expected := range map[string]string{
		`"cluster":"dev"`: "action must be",
		`"action":"wake","cluster":"dev","verified":true`:                                              `unknown key "verified"`,
		`"action":"wake","cluster":"dev","resume":true`:                                                `"action": "resume"`,
		`"action":"wake","cluster":"dev","cancel":"1"`:                                                 "require each other",
		`"action":"cancel","cluster":"dev"`:                                                            "require each other",
		`"action":"cancel","cancel":"1"`:                                                               "set cluster, target",
		`"action":"cancel","cluster":"dev","cancel":"1 2"`:                                             "request ID of a hold",
		`"action":"cancel","cluster":"dev","cancel":"1","for":"1h"`:                                    "neither for nor until",
		`"action":"wake","cluster":"dev","target":"tools"`:                                             "only one",
		`"action":"wake","target":"tools","namespace":"web"`:                                           "only with cluster",
		`"action":"wake","target":"a/b"`:                                                               "not a target name",
		`"action":"wake","cluster":"dev","namespace":"../a"`:                                           "namespace",
		`"action":"wake","cluster":"dev","namespace":""`:                                               "namespace is empty",
		`"action":"wake","cluster":"dev","from":"tomorrow"`:                                            "RFC 3339",
		`"action":"wake","cluster":"dev","from":"2027-01-05T11:00:00Z"`:                                "in the past",
		`"action":"wake","cluster":"dev","from":"0001-01-01T00:00:00Z"`:                                "in the past",
		`"action":"wake","cluster":"dev","from":"2027-01-07T00:00:00Z","until":"2027-01-06T00:00:00Z"`: "must end after from",
		`"action":"sleep","cluster":"dev","from":"2027-01-07T00:00:00Z"`:                               "only in a wake request",
		`"action":"resume","cluster":"dev","from":"2027-01-07T00:00:00Z"`:                              "only in a wake request",
	} {
		kind, fields, err := DecodeAction([]byte("{" + keys + "}"))
		if err == nil {
			_, err = fields.Parse(newStamp(0), kind, noon)
		}
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: error %v, expected %q", keys, err, expected)
		}
	}
}

func TestJSONCannotSetVerified(t *testing.T) {
	var r Request
	if err := json.Unmarshal([]byte(`{"verified":true,"Verified":true}`), &r); err != nil || r.Verified {
		t.Errorf("decoded %+v, %v", r, err)
	}
}

func TestFutureHoldStartsOneLeadEarlyAndEndsAtTheNextSleep(t *testing.T) {
	saturday := time.Date(2027, 1, 9, 9, 0, 0, 0, time.UTC)
	unresolved := addRequests(t, Holds{}, Request{Stamp: newStamp(0), Kind: KindWake, From: saturday})
	holds, start := unresolved.ResolveEndTimes(newOfficeSchedule(t)), saturday.Add(-30*time.Minute)
	next, ok := holds.FindNextFuture(noon)
	if mondayEvening := saturday.Add(59 * time.Hour); !ok || !next.GetStart().Equal(start) || !next.Until.Equal(mondayEvening) || next.IsUnresolved() {
		t.Errorf("the next hold is %+v, expected one from %v to %v", next, start, mondayEvening)
	}
	if holds.getEffectiveKind(start.Add(-time.Second)) != "" || holds.getEffectiveKind(start) != KindWake {
		t.Errorf("the hold does not become active at %v", start)
	}
	if actual := unresolved.ResolveEndTimes(nil).List[0].GetStart(); !actual.Equal(saturday.Add(-schedule.DefaultLead)) {
		t.Errorf("without a schedule the hold starts at %v, expected the default lead", actual)
	}
}

func TestFutureHoldPreservesLastChangeTime(t *testing.T) {
	end := noon.Add(time.Hour)
	holds := addRequests(t, Holds{},
		Request{Stamp: newStamp(0), Kind: KindWake, Until: end},
		Request{Stamp: newStamp(90), Kind: KindWake, From: noon.AddDate(0, 0, 3)})
	if actual := holds.GetLastChangeTime(noon.Add(2 * time.Hour)); !actual.Equal(end) {
		t.Errorf("the last change is at %v, expected %v", actual, end)
	}
}

func TestCancellingWakesFromCIRestoresTheHoldThatTheySuperseded(t *testing.T) {
	own := Request{Stamp: newStamp(0), Kind: KindWake, Until: noon.Add(time.Hour), Verified: true}
	holds := addRequests(t, Holds{}, own)
	for minute := 1; minute < MaxHolds; minute++ {
		holds = addRequests(t, holds, Request{Stamp: newStamp(minute), Kind: KindWake, Until: newStamp(minute + 120).Published})
	}
	for minute := 1; minute < MaxHolds; minute++ {
		holds = addRequests(t, holds, Request{Stamp: newStamp(30 + minute), Kind: KindCancel, Cancel: strconv.Itoa(minute)})
	}
	if !slices.Equal(holds.List, []Hold{newHold(own)}) || !holds.List[0].Verified {
		t.Errorf("the holds are %+v, expected only the first", holds.List)
	}
}

func TestCancellationsAreBounded(t *testing.T) {
	var holds Holds
	for minute := 2 * MaxCancellations; minute > 0; minute-- {
		holds = addRequests(t, holds, Request{Stamp: newStamp(minute), Kind: KindCancel, Cancel: "1"})
	}
	if count, oldest := len(holds.Cancellations), holds.Cancellations[0].Stamp; count != MaxCancellations || oldest != newStamp(MaxCancellations+1) {
		t.Errorf("%d cancellations from %v remain, expected the latest %d", count, oldest, MaxCancellations)
	}
}

func TestCheckMaxHold(t *testing.T) {
	office, tomorrow := newOfficeSchedule(t), noon.AddDate(0, 0, 1)
	for name, test := range map[string]struct {
		request  Request
		schedule *schedule.Schedule
		expected string
	}{
		"at the limit":               {request: Request{Kind: KindWake, Until: noon.Add(8 * time.Hour)}},
		"over the limit":             {request: Request{Kind: KindWake, Until: noon.Add(9 * time.Hour)}, expected: "would last 9h, and the target's max_hold is 8h"},
		"counted from from":          {request: Request{Kind: KindWake, From: tomorrow, Until: tomorrow.Add(8 * time.Hour)}},
		"default end":                {request: Request{Kind: KindWake}, schedule: office},
		"default end over the limit": {request: Request{Kind: KindWake, From: tomorrow.Add(9 * time.Hour)}, schedule: office, expected: "would last 23h"},
		"no end":                     {request: Request{Kind: KindWake}, expected: "never expire"},
		"sleep":                      {request: Request{Kind: KindSleep}},
	} {
		test.request.Stamp = newStamp(0)
		if err := test.request.CheckMaxHold(8*time.Hour, test.schedule); (err == nil) != (test.expected == "") || err != nil && !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%s: error %v, expected %q", name, err, test.expected)
		}
	}
}
