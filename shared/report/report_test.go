package report_test

import (
	"bytes"
	"encoding/csv"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/report"
)

func newExternalRecord(at time.Time, action audit.Action, outcome audit.Outcome, after audit.Setting) audit.Record {
	return audit.Record{Time: at, Pool: "main", Action: action, Outcome: outcome, After: after, Cause: audit.External}
}

// In each case, a pool with 3 nodes in each of two zones is scaled to 0 at 20:00, and the period ends 10 hours later.
func TestSavingsOfOneSleep(t *testing.T) {
	midnight, oneNode := getMarchTime(2, 0, 0), audit.Setting{NodeCount: new(1)}
	writeWakeWithSize := func(writer *recordWriter, nodes int) {
		p := writer.pools[0]
		p.Running = p.Original.WithUniformSize(nodes)
		writer.writeRecord(audit.Record{Time: getMarchTime(2, 7, 0), StartedAt: getMarchTime(2, 7, 0), Action: audit.Wake, Outcome: audit.Succeeded, Pools: []audit.Pool{p}})
	}
	for name, c := range map[string]struct {
		writeRecords func(*recordWriter)
		expected     float64
	}{
		"no external change": {func(*recordWriter) {}, 60},
		"external resize": {func(writer *recordWriter) {
			writer.writeRecord(newExternalRecord(midnight, audit.Resize, audit.Succeeded, oneNode))
		}, 24 + 6*4},
		"failed external resize": {func(writer *recordWriter) {
			writer.writeRecord(newExternalRecord(midnight, audit.Resize, audit.Failed, oneNode))
		}, 60},
		"external resize with unknown outcome": {func(writer *recordWriter) {
			writer.writeRecord(newExternalRecord(midnight, audit.Resize, audit.Unknown, oneNode))
		}, 24 + 6*4},
		"external resize above the original size": {func(writer *recordWriter) {
			writer.writeRecord(newExternalRecord(midnight, audit.Resize, audit.Succeeded, audit.Setting{NodeCount: new(9)}))
		}, 24},
		"external instance group resize": {func(writer *recordWriter) {
			writer.writeRecord(newExternalRecord(midnight, audit.ResizeGroup, audit.Succeeded, audit.Setting{Nodes: cluster.ZoneSizes{"europe-west3-b": 2}}))
		}, 24 + 6*4},
		"pool deletion": {func(writer *recordWriter) {
			writer.writeRecord(newExternalRecord(midnight, audit.DeletePool, audit.Succeeded, audit.Setting{}))
		}, 24},
		"cluster deletion": {func(writer *recordWriter) {
			writer.writeRecord(audit.Record{Time: midnight, Action: audit.Wake, Outcome: audit.Failed})
		}, 24},
		"nodes start with no record": {func(writer *recordWriter) { writeWakeWithSize(writer, 3) }, 0},
		"nodes start after autoscaling is enabled externally": {func(writer *recordWriter) {
			writer.writeRecord(newExternalRecord(midnight, audit.Autoscaling, audit.Succeeded, audit.Setting{Autoscaling: &cluster.Autoscaling{Enabled: true}}))
			writeWakeWithSize(writer, 3)
		}, 24},
		"dry-run wake": {func(writer *recordWriter) {
			writer.writeRecord(audit.Record{Time: midnight, Action: audit.Wake, Outcome: audit.DryRun})
		}, 60},
	} {
		t.Run(name, func(t *testing.T) {
			env := newIdleEnv(t, getMarchTime(3, 0, 0))
			writer := env.newRecordWriter(apiCluster, newPool("main", "e2-standard-4", 3, 3))
			writer.writeSleep(getMarchTime(1, 20, 0))
			c.writeRecords(writer)
			actual := env.buildReport(newOptions(getMarchTime(1, 0, 0), getMarchTime(2, 6, 0))).Total
			if actual.NodeHours != c.expected || actual.VCPUHours != 4*c.expected || actual.Wakes.Total() != 0 {
				t.Errorf("actual %+v, expected %v node-hours and no wake", actual, c.expected)
			}
		})
	}
}

func TestPeriodEndsNow(t *testing.T) {
	env := newIdleEnv(t, getMarchTime(1, 22, 0))
	env.newRecordWriter(apiCluster, newPool("main", "e2-standard-4", 3)).writeSleep(getMarchTime(1, 20, 0))
	if r := env.buildReport(newOptions(getMarchTime(1, 0, 0), getMarchTime(31, 0, 0))); r.Total.NodeHours != 6 || !r.To.Equal(getMarchTime(1, 22, 0)) {
		t.Errorf("actual %v node-hours up to %s, expected 6 up to now", r.Total.NodeHours, r.To)
	}
}

func TestIncompleteWakeCountsAsFailed(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, getMarchTime(1, 18, 30), emulator.NewCluster(shopCluster, emulator.NewPool("main", 4)))
	env.advanceTo(getMarchTime(2, 3, 0))
	env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout})
	env.advanceTo(getMarchTime(2, 12, 0))
	r := env.buildReport(newOptions(getMarchTime(2, 0, 0), getMarchTime(3, 0, 0)))
	if r.Total.Wakes != (report.WakeCounts{Failed: 1}) || r.Total.NodeHours != 48 || r.Total.ShortNodeHours < 16 {
		t.Errorf("actual %+v, expected one failed wake and 48 node-hours, at least 16 of them short", r.Total)
	}
	if len(r.LateWakes) != 1 || !strings.Contains(r.LateWakes[0].Error, "does not have enough resources") {
		t.Errorf("actual %+v, expected Google's error message", r.LateWakes)
	}
}

func TestOverlappingHoldsCountOnce(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, getMarchTime(5, 18, 30), emulator.NewCluster(shopCluster, emulator.NewPool("main", 4)), emulator.NewCluster(apiCluster, emulator.NewPool("main", 2)))
	env.publishRequest(getMarchTime(6, 9, 58), deployment.ScaleUp, `{"all":true,"until":"2027-03-06T14:00:00Z","reason":"first"}`)
	env.publishRequest(getMarchTime(6, 12, 10), deployment.ScaleUp, `{"cluster":"shop","until":"2027-03-06T20:00:00Z","reason":"second"}`)
	env.publishRequest(getMarchTime(6, 15, 0), deployment.ScaleUp, `{"cluster":"shop","resume":true}`)
	env.advanceTo(getMarchTime(7, 0, 0))
	actual := map[string][2]int{}
	for _, h := range env.buildReport(newOptions(getMarchTime(6, 0, 0), getMarchTime(7, 0, 0))).Holds {
		actual[h.Reason] = [2]int{len(h.Clusters), int(h.NodeHours + 0.5)}
	}
	if diff := cmp.Diff(map[string][2]int{"first": {2, 4 * 10}, "second": {1, 4}}, actual); diff != "" {
		t.Errorf("clusters and node-hours (-expected +actual):\n%s", diff)
	}
}

func renderHTML(t *testing.T, r *report.Report) string {
	t.Helper()
	return renderReport(t, r, func(out io.Writer, r *report.Report) error { return r.WriteHTML(out) })
}

func renderReport(t *testing.T, r *report.Report, write func(io.Writer, *report.Report) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestUnpricedMachineIsNotFree(t *testing.T) {
	env := newIdleEnv(t, getMarchTime(2, 6, 0))
	env.newRecordWriter(apiCluster, newPool("main", "e2-standard-2", 10)).writeSleep(getMarchTime(1, 20, 0))
	unpricedWriter := env.newRecordWriter(shopCluster, newPool("main", "z9-standard-8", 1))
	unpricedWriter.schedule = "=cmd()"
	unpricedWriter.writeSleep(getMarchTime(1, 20, 0))
	r := env.buildReport(newOptions(getMarchTime(1, 0, 0), getMarchTime(2, 6, 0)))

	rows, err := csv.NewReader(strings.NewReader(renderReport(t, r, render.WriteReportCSV))).ReadAll()
	env.expectNoError(err)
	if diff := cmp.Diff([][]string{
		{"pay-dev", "europe-west3", "api", "office", "10.00", "100.00", "200.00", "8.63", "USD", "0.00", "0.00", "0", "0", "0"},
		{"web-dev", "europe-west3-a", "shop", "'=cmd()", "10.00", "10.00", "80.00", "unpriced", "USD", "10.00", "0.00", "0", "0", "0"},
	}, rows[1:]); diff != "" {
		t.Errorf("CSV (-expected +actual):\n%s", diff)
	}
	table := renderReport(t, r, render.WriteReport)
	for _, expected := range []string{"Estimate: $8.63+.", " unpriced ", "Unpriced: z9-standard-8 ", "management fee", "disks", "committed use", "autoscaler"} {
		if !strings.Contains(table, expected) {
			t.Errorf("expected the table to contain %q:\n%s", expected, table)
		}
	}
}

func TestUnreadableRecordIsListedAndSkipped(t *testing.T) {
	env := newIdleEnv(t, getMarchTime(2, 6, 0))
	env.newRecordWriter(apiCluster, newPool("main", "e2-standard-2", 1)).writeSleep(getMarchTime(1, 20, 0))
	const name = "records/2027-03-01/pay-dev/europe-west3/api/210000-resize-truncated.json"
	env.putObject(name, []byte(`{"format":1,"id":"cu`))
	r := env.buildReport(newOptions(getMarchTime(1, 0, 0), getMarchTime(2, 6, 0)))
	if r.Total.NodeHours != 10 || len(r.Unreadable) != 1 || !strings.HasSuffix(r.Unreadable[0].URL, name) {
		t.Errorf("actual %v node-hours and %+v", r.Total.NodeHours, r.Unreadable)
	}
	if page := renderHTML(t, r); !strings.Contains(page, name) {
		t.Error("expected the page to contain the object name")
	}
}

func TestEmptyPeriodPrintsMessage(t *testing.T) {
	for _, o := range []report.Options{newOptions(getMarchTime(1, 0, 0), getMarchTime(2, 0, 0)), newOptions(getMarchTime(20, 0, 0), getMarchTime(21, 0, 0))} {
		r := newIdleEnv(t, getMarchTime(9, 0, 0)).buildReport(o)
		for _, text := range []string{
			renderReport(t, r, render.WriteReport),
			renderHTML(t, r),
		} {
			if !strings.Contains(text, "No cluster slept or woke") {
				t.Errorf("actual:\n%s", text)
			}
		}
	}
}
