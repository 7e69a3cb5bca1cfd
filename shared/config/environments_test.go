package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/schedule"
)

// The lines of the targets in testdata/environments.yaml.
const sharedLine, webLine, toolsLine, keepLine = 18, 34, 38, 44

func readEnvironments() string { return string(must(os.ReadFile("testdata/environments.yaml"))) }

// parseLabels parses space-separated KEY=VALUE pairs.
func parseLabels(text string) map[string]string {
	labels := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		labels[key] = value
	}
	return labels
}

func TestSelectorsApplyListsExclusionsAndProtect(t *testing.T) {
	c := mustParse(t, readEnvironments())
	for _, expected := range []struct {
		kind, name, labels string
		line               int
		isConflict         bool
		isProtected        bool
	}{
		{kind: "cluster", name: "web-dev/us-east1/a", labels: "env=dev tier=web", line: webLine},
		{kind: "cluster", name: "web-dev/us-east1/a", labels: "env=test tier=web", line: webLine},
		{kind: "cluster", name: "web-dev/us-east1/a", labels: "env=test"},
		{kind: "cluster", name: "web-dev/us-east1/demo-a", labels: "env=dev tier=web"},
		{kind: "cluster", name: "web-dev/us-east1/a", labels: "env=dev tier=web owner=sre"},
		{kind: "cluster", name: "web-dev/us-east1/a", labels: "env=dev tier=web keep=true", line: keepLine},
		{kind: "cluster", name: "web-dev/us-east1/a", labels: "env=preprod", isProtected: true},
		{kind: "cluster", name: "tools-dev/us-east1/a", labels: "env=dev"},
		{kind: "database", name: "pay-dev/main-db", line: sharedLine},
		{kind: "database", name: "pay-dev/main-db", labels: "env=prod", line: sharedLine, isProtected: true},
		{kind: "database", name: "pay-dev/other", labels: "env=dev"},
		{kind: "database", name: "tools-dev/a", labels: "env=dev", line: toolsLine},
		{kind: "database", name: "tools-dev/a", labels: "env=test"},
		{kind: "vm", name: "tools-dev/us-east1-b/a", labels: "env=test", line: toolsLine},
		{kind: "vm", name: "tools-dev/us-east1-b/jump", labels: "env=test"},
		{kind: "vm", name: "pay-dev/europe-west3-b/bastion"},
		{kind: "vm", name: "tools-dev/europe-west3-a/shared", line: sharedLine},
		{kind: "vm", name: "tools-dev/europe-west3-a/shared", labels: "env=dev", isConflict: true},
	} {
		var actual Selection
		switch labels := parseLabels(expected.labels); expected.kind {
		case "cluster":
			actual = c.Select(must(cluster.Parse(expected.name)), labels)
		case "database":
			actual = c.SelectDatabase(must(ParseDatabase(expected.name)), labels)
		default:
			actual = c.SelectVM(must(ParseVM(expected.name)), labels)
		}
		line := 0
		if actual.Target != nil {
			line = actual.Target.Line
		}
		isInConflict := actual.Conflict != nil && actual.Includes(c.Targets[0]) && actual.Includes(c.FindTarget("tools"))
		if line != expected.line || isInConflict != expected.isConflict || actual.Protected != expected.isProtected {
			t.Errorf("selection is %+v at line %d, expected %+v", actual, line, expected)
		}
	}
}

func TestFirstMatchingNamespaceEntryApplies(t *testing.T) {
	shared := mustParse(t, readEnvironments()).Targets[0]
	for namespace, expected := range map[string]string{
		"search-api example.com/Preview=Open": "bangalore search",
		"pr-1 example.com/Preview=Open":       "previews payments",
		"pr-1 example.com/Preview=true":       "previews payments",
		"pr-1 example.com/Preview=open":       "",
		"web own=":                            "berlin payments",
		"web":                                 "",
		"search-admin":                        "",
		"istio-system own=":                   "",
		"kube-system own=":                    "",
		"gke-managed-cim own=":                "",
		"gmp-system own=":                     "",
	} {
		name, labels, _ := strings.Cut(namespace, " ")
		var actual string
		if target := shared.SelectNamespace(name, parseLabels(labels)); target != nil {
			actual = target.Schedule.Name + " " + target.Team
			inherited := fmt.Sprint(target.DryRun, target.Grace, target.WarnBefore, target.MaxHold, target.Workloads.JobTimeout)
			if expected := "true 1h30m0s 30m0s 168h0m0s 10m0s"; inherited != expected || target.Schedule == shared.Schedule || !target.Databases.IsZero() {
				t.Errorf("namespace %s inherits %s and the target %+v, expected %s without the union or databases", name, inherited, target, expected)
			}
		}
		if actual != expected {
			t.Errorf("namespace %q has the schedule and team %q, expected %q", namespace, actual, expected)
		}
	}
}

func TestClusterScheduleIsTheUnionWithItsNamespaces(t *testing.T) {
	shared := mustParse(t, readEnvironments()).Targets[0]
	tuesday := time.Date(2027, 1, 12, 0, 0, 0, 0, time.UTC)
	expected := []schedule.Transition{
		{At: tuesday, Phase: schedule.Asleep},
		{At: tuesday.Add(210 * time.Minute), Phase: schedule.Awake}, // 09:00 in Bangalore
		{At: tuesday.Add(19 * time.Hour), Phase: schedule.Asleep},   // 20:00 in Berlin
	}
	if diff := cmp.Diff(expected, shared.Schedule.ListTransitions(tuesday, tuesday.AddDate(0, 0, 1))); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
	if name, zone := shared.Schedule.Name, shared.Schedule.Location().String(); name != "berlin" || zone != "Europe/Berlin" {
		t.Errorf("the union is %s in %s, expected the name and zone of the cluster's own schedule", name, zone)
	}
	if unscheduled := mustParse(t, replaceFirst(readEnvironments(), "    schedule: berlin\n", "")).Targets[0]; unscheduled.Schedule != nil {
		t.Error("a cluster without a schedule has that of its namespaces")
	}
}

func TestProjectsAreListedByResourceKind(t *testing.T) {
	c := mustParse(t, readEnvironments())
	for actual, expected := range map[string]string{
		fmt.Sprint(c.ListProjects()):                             "[ads-dev platform-dev web-dev]",
		fmt.Sprint(c.ListWorkloadProjects()):                     "[platform-dev web-dev]",
		fmt.Sprint(c.ListDatabaseProjects(), c.ListVMProjects()): "[pay-dev tools-dev] [pay-dev tools-dev]",
		fmt.Sprint(c.ListAllProjects()):                          "[ads-dev pay-dev platform-dev tools-dev web-dev]",
		fmt.Sprint(c.ListNamedDatabases("pay-dev")):              "[pay-dev/main-db] false",
		fmt.Sprint(c.ListNamedVMs("tools-dev")):                  "[tools-dev/europe-west3-a/shared] true",
		fmt.Sprint(c.ListTargetNames(), c.ListWebhooks()):        "[tools] [payments]",
	} {
		if actual != expected {
			t.Errorf("actual %s, expected %s", actual, expected)
		}
	}
}

func TestPrincipalsMatchEmailsInAnyASCIICase(t *testing.T) {
	c := mustParse(t, replaceFirst(readEnvironments(), "ana@", "kim@"))
	members := c.Teams["payments"].Members
	for email, expected := range map[string]bool{
		"Kim@Example.com": true, "ci@pay-dev.iam.gserviceaccount.com": true,
		"\u212aim@example.com": false, "payments@example.com": false, "oncall@example.com": false, "": false,
	} {
		if actual := members.HasEmail(email); actual != expected {
			t.Errorf("HasEmail(%q) = %t, expected %t", email, actual, expected)
		}
	}
	if groups := fmt.Sprint(members.Groups); groups != "[payments@example.com]" || !c.Admins.HasEmail("oncall@example.com") {
		t.Errorf("groups are %s and admins are %v", groups, c.Admins)
	}
}

func TestWebhookURLIsNotQuotedInTheError(t *testing.T) {
	errs := expectValidationErrors(t, replaceFirst(readEnvironments(), "webhook: payments", "webhook: https://chat.example.com/token123"))
	if strings.Contains(errs.Error(), "token123") {
		t.Errorf("the error contains the URL: %v", errs)
	}
}

func listInvalidEnvironments() map[string]invalidConfig {
	const header = "version: 1\nschedules: {day: {timezone: UTC, awake: Mon 07:00-20:00}, night: {timezone: UTC, sleep_at: Mon 20:00}}\n"
	buildTarget := func(keys string) string { return header + "teams: {pay: }\ntargets:\n  - " + keys }
	buildCluster := func(keys string) string {
		return buildTarget("{project: p, location: us-east1, cluster: c, " + keys + "}")
	}
	buildSelector := func(keys string) string { return buildTarget("{projects: [p], labels: {a: b}, " + keys + "}") }
	buildSchedule := func(keys string) string { return "version: 1\nschedules: {s: {timezone: UTC, " + keys + "}}" }
	return map[string]invalidConfig{
		"workloads is not a boolean":   {buildCluster("workloads: ‸all"), "true or false", true},
		"workloads is a list":          {buildCluster("workloads: ‸[web]"), "use namespaces", true},
		"misspelled job_timeout":       {buildCluster("workloads: {‸job_timout: 1h}"), `did you mean "job_timeout"`, true},
		"long job_timeout":             {buildCluster("workloads: {job_timeout: ‸2d}"), "maximum of 1d", false},
		"misplaced exclude_namespaces": {buildCluster("‸exclude_namespaces: [a]"), "belongs in workloads", true},
		"regular expression":           {buildCluster(`workloads: {exclude_namespaces: [‸"istio.*"]}`), "invalid name pattern", true},
		"unclosed character class":     {buildCluster(`namespaces: [{names: ‸"a[b"}]`), "invalid name pattern", false},
		"namespaces without workloads": {buildCluster("workloads: false, ‸namespaces: [{names: a}]"), "no effect", true},
		"empty namespaces":             {buildCluster("‸namespaces: []"), "is empty", true},
		"namespaces is a mapping":      {buildCluster("namespaces: ‸{names: a}"), "must be a list", true},
		"entry selects nothing":        {buildCluster("namespaces: [‸{schedule: day}]"), "selects no namespaces", true},
		"empty names":                  {buildCluster("namespaces: [{‸names: []}]"), "is empty", true},
		"empty namespace labels":       {buildCluster("namespaces: [{‸labels: {}}]"), "is empty", true},
		"system namespace":             {buildCluster("namespaces: [{names: [‸kube-system]}]"), "is excluded", false},
		"namespace label key":          {buildCluster("namespaces: [{labels: {‸a/b/c: d}}]"), "invalid label key", true},
		"namespace label value":        {buildCluster("namespaces: [{labels: {a: ‸b-}}]"), "invalid label value", true},
		"unknown namespace schedule":   {buildCluster("namespaces: [{names: a, schedule: ‸dai}]"), `did you mean "day"`, false},
		"awake under sleep_at":         {buildCluster("schedule: night, namespaces: [{names: a, schedule: ‸day}]"), "never wakes the cluster", false},

		"database connection name":   {buildCluster(`databases: [‸"p:us-east1:db"]`), "PROJECT/INSTANCE", true},
		"duplicate database":         {buildCluster("databases: [p/db, ‸p/db]"), `duplicate database "p/db"`, true},
		"VM in a region":             {buildCluster("vms: [‸p/us-east1/a]"), "not a zone", true},
		"VM without a zone":          {buildCluster("vms: [‸p/a]"), "PROJECT/ZONE/NAME", true},
		"empty vms":                  {buildCluster("‸vms: []"), "is empty", true},
		"cluster with a VM selector": {buildCluster("vms: ‸{labels: {a: b}}"), "must be a list", true},
		"selector with databases":    {buildSelector("‸databases: [p/db]"), "names one cluster", true},
		"cluster with a name":        {buildCluster("‸name: a"), "also selects clusters", true},
		"name alone":                 {buildTarget("‸{name: a}"), "requires databases or vms", true},
		"invalid name":               {buildTarget("{name: ‸Tools, databases: p/db}"), "not a target name", true},
		"duplicate name":             {buildTarget("{name: a, databases: p/db}\n  - {name: ‸a, databases: p/other}"), "first defined at line 5", false},
		"name with pools":            {buildTarget("{name: a, databases: p/db, ‸pools: {a: {skip: true}}}"), "without a cluster", true},
		"name with grace":            {buildTarget("{name: a, databases: p/db, ‸grace: 1h}"), "without a cluster", false},
		"VM labels without projects": {buildTarget("‸{name: a, vms: {labels: {a: b}}}"), "has no projects", true},
		"VM selector without labels": {buildTarget("{name: a, projects: p, vms: ‸{}}"), "VMs must opt in", true},

		"empty label list":      {buildTarget("{projects: p, labels: {‸a: []}}"), "has no value", true},
		"invalid label in list": {buildTarget("{projects: p, labels: {a: [b, ‸C]}}"), `did you mean "c"`, true},
		"too many label values": {buildTarget("{projects: p, labels: {‸a: [" + repeatFormat(65, "v%[1]d,") + "]}}"), "limit is 64", true},
		"empty exclude":         {buildSelector("‸exclude: {}"), "is empty", true},
		"exclude with a typo":   {buildSelector("exclude: {‸name: [a]}"), `"names"`, true},
		"exclude in upper case": {buildSelector("exclude: {names: ‸Demo}"), "invalid name pattern", true},
		"exclude on a cluster":  {buildCluster("‸exclude: {names: a}"), "no effect", true},
		"zero max_hold":         {buildCluster("max_hold: ‸0"), "reject every wake request", false},
		"max_hold in months":    {buildCluster("max_hold: ‸1M"), "not a duration", true},
		"long warn_before":      {buildCluster("warn_before: ‸2d"), "maximum of 1d", false},

		"unknown team":           {buildCluster("team: ‸paye"), `did you mean "pay"`, false},
		"unknown namespace team": {buildCluster("namespaces: [{names: a, team: ‸search}]"), "define it under teams", false},
		"invalid team name":      {header + `teams: {‸"<a>": }`, "invalid team name", false},
		"admin without a domain": {header + "admins: [‸ana]", "use an email address", true},
		"domain as a member":     {header + `teams: {a: {members: [‸"domain:example.com"]}}`, "not an account or a group", true},
		"group with a space":     {header + "teams: {a: {members: [‸group: a@example.com]}}", "without a space", true},
		"webhook URL":            {header + `teams: {a: {webhook: ‸"https://example.com/a"}}`, "not a URL", true},

		"invalid month rule":            {buildSchedule("awake: ‸day 32 07:00-20:00"), "not a day of the month", true},
		"too many dated windows":        {buildSchedule("‸awake: [" + strings.Repeat("2027-05-31 07:00-20:00,", 401) + "]"), "limit is 400", false},
		"working_days without calendar": {buildSchedule("awake: Mon 07:00-20:00, ‸working_days: 2027-05-31"), "without public_holidays", true},
		"working day is a holiday":      {buildSchedule("awake: Mon 07:00-20:00, public_holidays: DE, holidays: 2027-12-24..2027-12-31, working_days: ‸2027-12-26"), "also listed under holidays", false},
		"long min_sleep":                {buildSchedule("awake: Mon 07:00-20:00, min_sleep: ‸8d"), "maximum of 7d", false},
		"min_sleep with sleep_at":       {buildSchedule("sleep_at: Mon 20:00, ‸min_sleep: 1h"), "no effect", true},
	}
}
