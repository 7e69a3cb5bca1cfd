package snapshot

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

// testEnv runs the planner against resources that the test modifies.
type testEnv struct {
	*testing.T
	set        Set
	input      Input
	operations map[string]Operation // by resource name; nil for an API without operations
	plan       Plan                 // the last one
	records    []audit.Record
	idCount    int
}

// newWorkload returns a ready resource with a version precondition.
func newWorkload(name, value string) Resource {
	return Resource{Kind: "Deployment", Name: name, UID: "uid-1", SleepValue: "0", Action: audit.Scale, Value: value, Version: "1", IsSelected: true}
}

// newInstance returns a running resource without a precondition.
func newInstance(name string) Resource {
	return Resource{Kind: "VM", Name: name, UID: "uid-1", SleepValue: "stopped", Action: audit.Stop, Value: "running", IsSelected: true}
}

// newTestEnv starts a sleep. The API has operations if the first resource has no version.
func newTestEnv(t *testing.T, resources ...Resource) *testEnv {
	env := &testEnv{T: t}
	env.input = Input{
		Traits: Traits{Noun: "resource", DeduplicatesWrites: resources[0].Version != ""}, Observation: Observation{Resources: resources},
		Now: time.Date(2027, 1, 4, 19, 0, 0, 0, time.UTC),
		NewChangeID: func() string {
			env.idCount++
			return fmt.Sprint("change-", env.idCount)
		},
	}
	if resources[0].Version == "" {
		env.operations = map[string]Operation{}
	}
	env.startTransition(resource.Sleep)
	return env
}

func (env *testEnv) startTransition(direction resource.Direction) {
	env.set.StartTransition(direction, env.input.Now)
}

func (env *testEnv) advanceTime(d time.Duration) { env.input.Now = env.input.Now.Add(d) }

func (env *testEnv) findResource(name string) *Resource {
	resources := env.input.Observation.Resources
	return &resources[slices.IndexFunc(resources, func(r Resource) bool { return r.Name == name })]
}

func (env *testEnv) removeResource(name string) {
	env.input.Observation.Resources = slices.DeleteFunc(env.input.Observation.Resources, func(r Resource) bool { return r.Name == name })
}

func (env *testEnv) setValue(name, value string) {
	observed := env.findResource(name)
	if observed.Value = value; observed.Version != "" {
		observed.Version += "+"
	}
}

// expectChanges resolves and plans once, and checks the planned changes, each given as "NAME=VALUE".
func (env *testEnv) expectChanges(expected ...string) {
	env.Helper()
	var lookups map[string]Operation
	if env.operations != nil {
		lookups = map[string]Operation{}
		for _, change := range env.set.ListPendingChanges() {
			lookups[change.ID] = env.operations[change.Name]
		}
	}
	env.records = append(env.records, env.set.ResolveChanges(env.input.Observation, lookups, env.input.Now)...)
	env.plan = env.set.Plan(env.input)
	env.records = append(env.records, env.plan.Records...)
	var actual []string
	for _, change := range env.plan.Changes {
		actual = append(actual, change.Name+"="+change.After)
	}
	if !slices.Equal(actual, expected) {
		env.Fatalf("planned %q, expected %q; conditions: %s", actual, expected, env.plan.Conditions)
	}
}

// recordResponse records response for each change of the last plan.
func (env *testEnv) recordResponse(response Response) {
	var responses []Response
	for _, change := range env.plan.Changes {
		response.ChangeID = change.ID
		responses = append(responses, response)
	}
	env.records = append(env.records, env.set.RecordResponses(responses, env.input.Now)...)
}

func (env *testEnv) recordErrorResponse(code resource.ErrorCode) {
	env.recordResponse(Response{Err: &resource.Error{Code: code, Message: "injected error"}})
}

// applyChanges checks the planned changes, and applies them synchronously.
func (env *testEnv) applyChanges(expected ...string) {
	env.Helper()
	env.expectChanges(expected...)
	for _, change := range env.plan.Changes {
		env.setValue(change.Name, change.After)
	}
	env.recordResponse(Response{Done: true})
}

func (env *testEnv) expectDone() {
	env.Helper()
	if env.expectChanges(); !env.plan.Done || len(env.plan.Conditions) > 0 {
		env.Fatalf("Done is %t with the conditions %q, expected a completed transition", env.plan.Done, env.plan.Conditions)
	}
}

// expectWaiting checks that nothing is planned, and that a condition contains substring.
func (env *testEnv) expectWaiting(substring string) {
	env.Helper()
	if env.expectChanges(); env.plan.Done || !strings.Contains(env.plan.Conditions.String(), substring) {
		env.Fatalf("Done is %t with the conditions %q, expected a condition with %q", env.plan.Done, env.plan.Conditions, substring)
	}
}

// expectRecords checks that there is one record for each prefix of "NAME ACTION OUTCOME DETAIL", in order.
func (env *testEnv) expectRecords(prefixes ...string) {
	env.Helper()
	var actual []string
	for _, r := range env.records {
		actual = append(actual, fmt.Sprint(r.Resource, " ", r.Action, " ", r.Outcome, " ", r.Detail))
	}
	if !slices.EqualFunc(actual, prefixes, strings.HasPrefix) {
		env.Errorf("records are %q, expected the prefixes %q", actual, prefixes)
	}
}
