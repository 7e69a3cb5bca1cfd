package inventory

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

const testConfig = `version: 1
schedules:
  office: {timezone: UTC, awake: ["Mon-Fri 07:00-20:00"]}
  unused: {timezone: UTC, sleep_at: ["Mon-Sun 20:00"]}
protect: {labels: {keep: "true"}}
targets:
- {projects: [pay-dev, web-dev], labels: {env: dev}, schedule: office}
- {projects: [pay-dev], labels: {team: pay}, schedule: office}
- {project: pay-dev, location: us-east1, cluster: misplaced}
`

var (
	noon         = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)
	errTransient = &resource.Error{Code: resource.OutcomeUnknown, Message: "service unavailable"}
	errDenied    = &resource.Error{Code: resource.PermissionDenied, Message: "permission denied"}
)

// fakeGKE has the response for each project.
type fakeGKE map[string]struct {
	list gke.ClusterList
	err  error
}

func (f fakeGKE) ListClusters(_ context.Context, project string) (gke.ClusterList, error) {
	response, ok := f[project]
	if !ok {
		return gke.ClusterList{}, errors.New("unexpected call for project " + project)
	}
	return response.list, response.err
}

// newRef returns the Ref in europe-west3 for "PROJECT/NAME".
func newRef(name string) cluster.Ref {
	project, name, _ := strings.Cut(name, "/")
	return cluster.Ref{Project: project, Location: "europe-west3", Name: name}
}

func newStateEntry(phase state.Phase) state.Entry {
	return state.Entry{HasSummary: true, Phase: phase, Managed: true, Schedule: "office"}
}

func newLister(t *testing.T) Lister {
	t.Helper()
	parsed, err := config.Parse([]byte(testConfig))
	if err != nil {
		t.Fatal(err)
	}
	dev := map[string]string{"env": "dev"}
	return Lister{
		Config: state.StoredConfig{Config: parsed},
		Now:    noon,
		GKE: fakeGKE{
			"pay-dev": {list: gke.ClusterList{Clusters: []cluster.Metadata{
				{Ref: newRef("pay-dev/dev"), Labels: dev},
				{Ref: newRef("pay-dev/autopilot"), Labels: dev, Autopilot: true},
				{Ref: newRef("pay-dev/protected"), Labels: map[string]string{"env": "dev", "keep": "true"}},
				{Ref: newRef("pay-dev/conflict"), Labels: map[string]string{"env": "dev", "team": "pay"}},
				{Ref: newRef("pay-dev/misplaced")},
				{Ref: newRef("pay-dev/deselected")},
				{Ref: newRef("pay-dev/prod")},
			}}},
			"web-dev": {list: gke.ClusterList{Clusters: []cluster.Metadata{{Ref: newRef("web-dev/dev"), Labels: dev}}}},
		},
		States: map[resource.Ref]state.Entry{
			{Cluster: newRef("pay-dev/deselected")}: newStateEntry(state.Asleep),
			{Cluster: newRef("pay-dev/deleted")}:    newStateEntry(state.Asleep),
			{Cluster: newRef("removed/restored")}:   newStateEntry(state.Awake),
		},
	}
}

func setProjectResponse(l *Lister, project string, list gke.ClusterList, err error) {
	response := l.GKE.(fakeGKE)[project]
	response.list, response.err = list, err
	l.GKE.(fakeGKE)[project] = response
}

func formatNames(entries []Entry) string {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Ref.Cluster.Project+"/"+entry.Ref.Cluster.Name)
	}
	return strings.Join(names, " ")
}

func TestListJoinsConfigClustersAndStates(t *testing.T) {
	inventory := newLister(t).List(t.Context())
	filter := func(predicate func(Entry) bool) string {
		return formatNames(slices.DeleteFunc(slices.Clone(inventory.Entries), func(e Entry) bool { return !predicate(e) }))
	}
	for name, test := range map[string]struct{ actual, expected string }{
		"managed":   {filter(Entry.IsManaged), "pay-dev/autopilot pay-dev/conflict pay-dev/deselected pay-dev/dev pay-dev/protected pay-dev/misplaced web-dev/dev"},
		"unmanaged": {filter(func(e Entry) bool { return !e.IsManaged() }), "pay-dev/deleted removed/restored"},
		"absent":    {filter(func(e Entry) bool { return e.Absent }), "pay-dev/deleted pay-dev/misplaced"},
	} {
		if test.actual != test.expected {
			t.Errorf("%s clusters: %s, expected %s", name, test.actual, test.expected)
		}
	}
	if len(inventory.ProjectErrors) > 0 {
		t.Errorf("unexpected project errors: %v", inventory.ProjectErrors)
	}
}

func TestIncompleteClusterListDoesNotMarkClustersAbsent(t *testing.T) {
	for name, response := range (fakeGKE{"error": {err: errTransient}, "missing zone": {list: gke.ClusterList{MissingZones: []string{"europe-west3-a"}}}}) {
		lister := newLister(t)
		lister.Project = "pay-dev"
		setProjectResponse(&lister, "pay-dev", response.list, response.err)
		inventory := lister.List(t.Context())
		if actual := formatNames(inventory.Entries); actual != "pay-dev/deleted pay-dev/deselected pay-dev/misplaced" || inventory.ProjectErrors["pay-dev"] == nil {
			t.Errorf("%s: entries %s, project errors %v", name, actual, inventory.ProjectErrors)
		}
		for _, entry := range inventory.Entries {
			if entry.Absent || entry.ListErr == nil || !entry.IsManaged() {
				t.Errorf("%s: %s has Absent %t, ListErr %v, IsManaged %t", name, entry.Ref, entry.Absent, entry.ListErr, entry.IsManaged())
			}
		}
	}
}

func TestResolve(t *testing.T) {
	failWebProject := func(err error) func(*Lister) {
		return func(l *Lister) { setProjectResponse(l, "web-dev", gke.ClusterList{}, err) }
	}
	failConfig := func(isUnreachable bool) func(*Lister) {
		return func(l *Lister) {
			l.Config = state.StoredConfig{Config: new(config.Config), Err: errors.New("config error"), Unreachable: isUnreachable}
		}
	}
	type scope = request.Scope
	const wake, sleep = request.KindWake, request.KindSleep
	for name, test := range map[string]struct {
		kind         request.Kind
		scope        scope
		modifyLister func(*Lister)

		clusters, rejection, transientErr string
	}{
		"sleep all":             {kind: sleep, scope: scope{All: true}, clusters: "pay-dev/dev web-dev/dev"},
		"wake all":              {kind: wake, scope: scope{All: true}, clusters: "pay-dev/autopilot pay-dev/conflict pay-dev/deselected pay-dev/dev pay-dev/protected web-dev/dev"},
		"schedule":              {kind: sleep, scope: scope{Schedule: "office"}, clusters: "pay-dev/dev web-dev/dev"},
		"qualified name":        {kind: sleep, scope: scope{Cluster: "dev", Project: "web-dev"}, clusters: "web-dev/dev"},
		"wake deselected":       {kind: wake, scope: scope{Cluster: "deselected"}, clusters: "pay-dev/deselected"},
		"ambiguous name":        {kind: wake, scope: scope{Cluster: "dev"}, rejection: "2 managed clusters"},
		"other location":        {kind: wake, scope: scope{Cluster: "dev", Location: "us-east1"}, rejection: "pay-dev/europe-west3/dev"},
		"unmanaged cluster":     {kind: wake, scope: scope{Cluster: "prod"}, rejection: "no cluster named prod"},
		"absent cluster":        {kind: wake, scope: scope{Cluster: "misplaced"}, rejection: "exists in europe-west3"},
		"unknown schedule":      {kind: wake, scope: scope{Schedule: "paris"}, rejection: `no schedule "paris"`},
		"unused schedule":       {kind: wake, scope: scope{Schedule: "unused"}, rejection: "no cluster is on schedule"},
		"sleep Autopilot":       {kind: sleep, scope: scope{Cluster: "autopilot"}, rejection: "Autopilot"},
		"sleep protected":       {kind: sleep, scope: scope{Cluster: "protected"}, rejection: "is protected"},
		"sleep conflict":        {kind: sleep, scope: scope{Cluster: "conflict"}, rejection: "not put to sleep"},
		"sleep deselected":      {kind: sleep, scope: scope{Cluster: "deselected"}, rejection: "no longer selects"},
		"sleep, invalid config": {kind: sleep, scope: scope{All: true}, modifyLister: failConfig(false), rejection: "config error"},
		"wake, invalid config":  {kind: wake, scope: scope{Cluster: "deselected"}, modifyLister: failConfig(false), clusters: "pay-dev/deselected"},
		"sleep, storage outage": {kind: sleep, scope: scope{All: true}, modifyLister: failConfig(true), transientErr: "config error"},
		"wake, storage outage":  {kind: wake, scope: scope{Cluster: "dev"}, modifyLister: failConfig(true), transientErr: "config error"},
		"all, project outage":   {kind: sleep, scope: scope{All: true}, modifyLister: failWebProject(errTransient), clusters: "pay-dev/dev", transientErr: "unavailable"},
		"all, project denied":   {kind: sleep, scope: scope{All: true}, modifyLister: failWebProject(errDenied), clusters: "pay-dev/dev"},
		"name, project outage":  {kind: wake, scope: scope{Cluster: "shop"}, modifyLister: failWebProject(errTransient), transientErr: "project web-dev"},
		"name, project denied":  {kind: wake, scope: scope{Cluster: "shop"}, modifyLister: failWebProject(errDenied), rejection: "project web-dev"},
	} {
		t.Run(name, func(t *testing.T) {
			lister := newLister(t)
			if test.modifyLister != nil {
				test.modifyLister(&lister)
			}
			entries, err := lister.Resolve(t.Context(), test.kind, test.scope)
			message := test.rejection + test.transientErr
			if (err != nil) != (message != "") || IsRejection(err) != (test.rejection != "") || err != nil && !strings.Contains(err.Error(), message) {
				t.Fatalf("error %v (rejection: %t), expected rejection %q or transient error %q", err, IsRejection(err), test.rejection, test.transientErr)
			}
			if actual := formatNames(entries); actual != test.clusters && test.rejection == "" {
				t.Errorf("clusters %s, expected %s", actual, test.clusters)
			}
		})
	}
}
