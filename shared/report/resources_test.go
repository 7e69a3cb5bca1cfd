package report_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/report"
	"example.com/curfew/shared/request"
)

// The hourly list prices of the resources below, in us-central1.
const (
	podsPrice     = 4*0.0445 + 16*0.0049225
	databasePrice = 2*0.0413 + 8*0.007
	vmPrice       = 4*0.021812 + 16*0.002924
	idleIPPrice   = 0.01

	autopilotCluster = "pay-dev/us-central1/auto"
)

func newWorkload(namespace string) audit.Record {
	return audit.Record{Action: audit.Scale, Kind: "Deployment", Namespace: namespace, Resource: "api", Usage: audit.Usage{Region: "us-central1", MilliCPU: 4000, MemoryMiB: 16 << 10}}
}

func newDatabase() audit.Record {
	return audit.Record{Action: audit.Stop, Kind: "database", Resource: "data-dev/main", Usage: audit.Usage{Region: "us-central1", Tier: "db-custom-2-8192", StaticIPCount: 1}}
}

func newVM() audit.Record {
	return audit.Record{Action: audit.Stop, Kind: "vm", Resource: "pay-dev/us-central1-a/bastion", MachineType: "e2-standard-4", Usage: audit.Usage{Region: "us-central1"}}
}

func (env testEnv) newResourceWriter(name string, resources ...audit.Record) *recordWriter {
	writer := env.newRecordWriter(name)
	writer.resources = resources
	return writer
}

func expectAmounts(t *testing.T, expected, actual map[string]float64) {
	t.Helper()
	if diff := cmp.Diff(expected, actual, cmpopts.EquateApprox(0, 0.006)); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func getTargetAmounts(rows []report.Cluster) map[string]float64 {
	amounts := map[string]float64{}
	for _, row := range rows {
		amounts[row.GetTarget().String()] = *row.Estimate
	}
	return amounts
}

func getGroupAmounts(groups []report.Group) map[string]float64 {
	amounts := map[string]float64{}
	for _, group := range groups {
		amounts[group.Name] = *group.Estimate
	}
	return amounts
}

// In each case, a VM is stopped at 20:00, and the period ends 12 hours later.
func TestSavingsOfOneStop(t *testing.T) {
	midnight, morning := getMarchTime(2, 0, 0), getMarchTime(2, 7, 0)
	newRecord := func(action audit.Action, outcome audit.Outcome, cause audit.Cause, at time.Time) audit.Record {
		r := newVM()
		r.Action, r.Outcome, r.Cause, r.StartedAt, r.Time = action, outcome, cause, at, at.Add(10*time.Minute)
		return r
	}
	externalStart := newRecord(audit.Start, audit.Succeeded, audit.External, midnight)
	difference := newRecord(audit.Difference, audit.Noted, audit.BySchedule, midnight.Add(-5*time.Minute))
	skipped := difference
	skipped.Usage = audit.Usage{}
	wake := audit.Record{Time: morning, StartedAt: morning, Action: audit.Wake, Outcome: audit.Succeeded}
	for name, c := range map[string]struct {
		records       []audit.Record
		expectedHours float64
	}{
		"still stopped":                      {nil, 12},
		"billed from the start's beginning":  {[]audit.Record{newRecord(audit.Start, audit.Succeeded, audit.BySchedule, morning)}, 11},
		"failed start":                       {[]audit.Record{newRecord(audit.Start, audit.Failed, audit.BySchedule, morning)}, 12},
		"start with unknown outcome":         {[]audit.Record{newRecord(audit.Start, audit.Unknown, audit.BySchedule, morning)}, 11},
		"external start":                     {[]audit.Record{externalStart, wake}, 4},
		"external start that curfew notices": {[]audit.Record{difference, externalStart}, 4},
		"external stop after external start": {[]audit.Record{externalStart, newRecord(audit.Stop, audit.Succeeded, audit.External, midnight.Add(time.Hour))}, 4},
		"found running":                      {[]audit.Record{difference, newRecord(audit.Start, audit.Succeeded, audit.External, morning)}, 0},
		"notice without usage":               {[]audit.Record{skipped}, 12},
		"wake without a start":               {[]audit.Record{wake}, 0},
		"target deleted":                     {[]audit.Record{{Time: midnight, Action: audit.Wake, Outcome: audit.Failed}}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			env := newIdleEnv(t, getMarchTime(2, 8, 0))
			writer := env.newResourceWriter("tools", newVM())
			writer.writeSleep(getMarchTime(1, 20, 0))
			for _, r := range c.records {
				writer.writeRecord(r)
			}
			total := env.buildReport(newOptions(getMarchTime(1, 0, 0), getMarchTime(3, 0, 0))).Total
			if total.ResourceHours != c.expectedHours || math.Abs(*total.Estimate-c.expectedHours*vmPrice) > 0.005 {
				t.Errorf("saved %v hours and $%v, expected %v hours", total.ResourceHours, *total.Estimate, c.expectedHours)
			}
		})
	}
}

// writeEnvironments writes one night of 11 hours, or of 12 hours for the namespaces.
func writeEnvironments(env testEnv) {
	autopilot := env.newResourceWriter(autopilotCluster, newWorkload("default"), newDatabase())
	autopilot.team, autopilot.labels = "payments", map[string]string{"cost-center": "100"}
	preview := env.newResourceWriter(autopilotCluster+"/preview", newWorkload("preview"))
	preview.team = "web"
	unbilled := newWorkload("search")
	unbilled.Usage = audit.Usage{}
	search := env.newResourceWriter(apiCluster+"/search", unbilled)
	search.team, search.labels = "web", map[string]string{"cost-center": "=200"}
	for writer, sleepHour := range map[*recordWriter]int{autopilot: 20, preview: 19, search: 19, env.newResourceWriter("tools", newVM()): 20} {
		writer.writeSleep(getMarchTime(1, sleepHour, 0))
		writer.writeWake(getMarchTime(2, 7, 15), -15*time.Minute, "")
	}
}

func TestEachResourceCountsOnceInEveryGrouping(t *testing.T) {
	env := newIdleEnv(t, getMarchTime(3, 0, 0))
	writeEnvironments(env)
	const pods, preview, database, vm = 11 * podsPrice, 12 * podsPrice, 11 * (databasePrice - idleIPPrice), 11 * vmPrice
	options := newOptions(getMarchTime(1, 0, 0), getMarchTime(3, 0, 0))
	options.GroupBy = report.GroupByTeam
	r := env.buildReport(options)
	expectAmounts(t, map[string]float64{autopilotCluster: pods + database, autopilotCluster + "/preview": preview, apiCluster + "/search": 0, "tools": vm}, getTargetAmounts(r.Clusters))
	expectAmounts(t, map[string]float64{"total": pods + preview + database + vm}, map[string]float64{"total": *r.Total.Estimate})
	expectAmounts(t, map[string]float64{"pay-dev": pods + preview + vm, "data-dev": database}, getGroupAmounts(r.Projects))
	expectAmounts(t, map[string]float64{"Autopilot pods": pods + preview, "databases": database, "VMs": vm}, getGroupAmounts(r.Kinds))
	expectAmounts(t, map[string]float64{"payments": pods + database, "web": preview, "": vm}, getGroupAmounts(r.Groups))
	if page := renderHTML(t, r); !strings.Contains(page, "By team") || !strings.Contains(page, "namespace on a Standard cluster") {
		t.Errorf("the page lacks the teams or the note on Standard clusters:\n%s", page)
	}

	options.GroupBy = "label:cost-center"
	r = env.buildReport(options)
	expectAmounts(t, map[string]float64{"100": pods + database + preview, "=200": 0, "": vm}, getGroupAmounts(r.Groups))
	if text := renderReport(t, r, render.WriteReportCSV); !strings.HasPrefix(text, "cost-center,targets,") || !strings.Contains(text, "\n'=200,1,") {
		t.Errorf("unexpected CSV:\n%s", text)
	}

	// The stops are carried into a period that starts during the night.
	options = newOptions(getMarchTime(2, 1, 0), getMarchTime(3, 0, 0))
	expectAmounts(t, map[string]float64{"Autopilot pods": 2 * 6 * podsPrice, "databases": 6 * (databasePrice - idleIPPrice), "VMs": 6 * vmPrice}, getGroupAmounts(env.buildReport(options).Kinds))
}

func TestTeamChangeSplitsSavings(t *testing.T) {
	env := newIdleEnv(t, getMarchTime(4, 0, 0))
	writer := env.newRecordWriter(autopilotCluster, newPool("main", "e2-standard-4", 1))
	for day, team := range []string{"payments", "web"} {
		writer.team = team
		writer.writeSleep(getMarchTime(1+day, 20+day, 0))
		writer.writeWake(getMarchTime(2+day, 7, 15), -15*time.Minute, "")
	}
	r := env.buildReport(report.Options{From: getMarchTime(1, 0, 0), To: getMarchTime(4, 0, 0), GroupBy: report.GroupByTeam})
	expectAmounts(t, map[string]float64{"payments": 11 * vmPrice, "web": 10 * vmPrice}, getGroupAmounts(r.Groups))
}

func TestHeldNamespaceCostsItsPodsAndTheInfrastructure(t *testing.T) {
	env := newIdleEnv(t, getMarchTime(8, 0, 0))
	parent := env.newResourceWriter(autopilotCluster, newWorkload("default"), newDatabase())
	preview := env.newResourceWriter(autopilotCluster+"/preview", newWorkload("preview"))
	parent.writeSleep(getMarchTime(5, 20, 0))
	preview.writeSleep(getMarchTime(5, 20, 0))
	heldAt := getMarchTime(6, 22, 0)
	preview.writeHold(heldAt, 4*time.Hour, "ci", "release")
	parent.writeChange(newDatabase(), audit.Wake, heldAt)
	parent.writeRecord(audit.Record{Time: heldAt, StartedAt: heldAt, Action: audit.Wake, Outcome: audit.Succeeded, InfrastructureOnly: true})
	parent.resources = parent.resources[1:]
	parent.writeSleep(heldAt.Add(4 * time.Hour))

	// The second period starts during the hold, and so depends on the carried records.
	for from, heldHours := range map[time.Time]float64{getMarchTime(6, 0, 0): 4, getMarchTime(7, 0, 0): 2} {
		period := newOptions(from, getMarchTime(8, 0, 0))
		r, hours := env.buildReport(period), period.To.Sub(from).Hours()
		expectAmounts(t, map[string]float64{
			autopilotCluster:              hours*podsPrice + (hours-heldHours)*(databasePrice-idleIPPrice),
			autopilotCluster + "/preview": (hours - heldHours) * podsPrice,
		}, getTargetAmounts(r.Clusters))
		if len(r.Holds) != 1 {
			t.Fatalf("holds: %+v", r.Holds)
		}
		cost := heldHours * (podsPrice + databasePrice - idleIPPrice)
		expectAmounts(t, map[string]float64{"hold": cost, "by target": cost, "hours": heldHours},
			map[string]float64{"hold": *r.Holds[0].Estimate, "by target": *r.GetHoldCosts().Get(r.Holds[0].RequestID, preview.ref).Estimate, "hours": r.Holds[0].Hours})
	}
}

func TestBookedHoldCountsFromItsStartUntilItsCancellation(t *testing.T) {
	env := newIdleEnv(t, getMarchTime(8, 0, 0))
	writer := env.newResourceWriter("tools", newVM())
	writeRequest := func(at time.Time, r audit.Record) {
		r.Time, r.Action, r.Outcome, r.Cause = at, audit.Request, audit.Accepted, audit.ByRequest
		writer.writeRecord(r)
	}
	writeRequest(getMarchTime(5, 9, 0), audit.Record{Hold: request.KindWake, RequestID: "booked", Actor: "ci", Verified: true, From: getMarchTime(6, 10, 0), Until: getMarchTime(7, 10, 0)})
	writer.writeSleep(getMarchTime(5, 20, 0))
	writer.writeTransition(audit.Wake, getMarchTime(6, 10, 0), audit.Origin{}, "")
	writeRequest(getMarchTime(6, 11, 0), audit.Record{Hold: request.KindWake, RequestID: "other", Actor: "dev", Until: getMarchTime(6, 15, 0)})
	writeRequest(getMarchTime(6, 13, 0), audit.Record{Hold: request.KindCancel, Cancel: "booked"})
	writer.writeSleep(getMarchTime(6, 15, 0))
	r := env.buildReport(newOptions(getMarchTime(6, 0, 0), getMarchTime(8, 0, 0)))
	actual := map[string]float64{}
	for _, hold := range r.Holds {
		actual[report.Formatter{}.FormatActor(hold)] = hold.Hours
	}
	expectAmounts(t, map[string]float64{"ci (verified)": 3, "dev (unverified)": 2}, actual)
}

func TestDryRunSavingsAreSeparateAndEnd(t *testing.T) {
	env := newIdleEnv(t, getMarchTime(5, 0, 0))
	newWriter := func(name string) *recordWriter {
		writer := env.newRecordWriter("pay-dev/us-central1/"+name, newPool("main", "e2-standard-4", 1))
		writer.resources, writer.isDryRun = []audit.Record{newVM()}, true
		writer.writeSleep(getMarchTime(1, 20, 0))
		return writer
	}
	newWriter("woken").writeWake(getMarchTime(2, 7, 15), -15*time.Minute, "")
	newWriter("removed") // its schedule would have woken it at 07:00
	enabled := newWriter("enabled")
	enabled.isDryRun = false
	enabled.writeSleep(getMarchTime(2, 2, 0))
	enabled.writeWake(getMarchTime(2, 7, 15), -15*time.Minute, "")

	for from, skippedHours := range map[time.Time]float64{getMarchTime(1, 0, 0): 0, getMarchTime(2, 0, 0): 4} {
		r := env.buildReport(newOptions(from, getMarchTime(5, 0, 0)))
		expectAmounts(t, map[string]float64{"pay-dev/us-central1/enabled": 5 * 2 * vmPrice}, getTargetAmounts(r.Clusters))
		expectAmounts(t, map[string]float64{
			"pay-dev/us-central1/woken": (11 - skippedHours) * 2 * vmPrice, "pay-dev/us-central1/removed": (11 - skippedHours) * 2 * vmPrice,
			"pay-dev/us-central1/enabled": (6 - skippedHours) * 2 * vmPrice,
		}, getTargetAmounts(r.DryRun.Targets))
	}
}

func TestHoldBeforeTheFirstSleepIsUnpriced(t *testing.T) {
	env := newIdleEnv(t, getMarchTime(2, 0, 0))
	writer := env.newRecordWriter(apiCluster)
	writer.team = "payments"
	writer.writeRecord(audit.Record{Time: getMarchTime(1, 19, 0), Action: audit.Request, Outcome: audit.Accepted, Hold: request.KindWake, RequestID: "1"})
	r := env.buildReport(report.Options{From: getMarchTime(1, 0, 0), To: getMarchTime(2, 0, 0), GroupBy: report.GroupByTeam})
	expectAmounts(t, map[string]float64{"payments": 0}, getGroupAmounts(r.Groups))
	if actual := r.GetHoldCosts().FormatCost("1", writer.ref); actual != "unpriced" {
		t.Errorf("the hold's cost is %s, expected unpriced", actual)
	}
}
