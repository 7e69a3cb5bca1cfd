package demo

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/format"
)

// WriteSummary writes the timeline, the node counts, sample audit records and the savings to out.
func (result *Result) WriteSummary(out io.Writer) {
	render.WriteLinef(out, "Running curfew's functions over a long weekend on an emulated Google Cloud (idle ticks are skipped).")
	if result.hasCustomConfig {
		render.WriteLinef(out, "The demo covers Friday 14 to Tuesday 18 May 2027, in %s.", result.location)
	} else {
		render.WriteLinef(out, "The schedule is %s in %s, with German public holidays.", officeHours, result.location)
	}
	if !result.hasCustomConfig && !result.hasCustomFleet {
		render.WriteLinef(out, "The namespace search in the cluster shared has office hours in Asia/Kolkata.")
	}
	if result.hasCustomFleet {
		render.WriteLinef(out, "The cluster list has no current node counts, so each pool starts at its initialNodeCount.")
		if len(result.Resources) > 0 {
			render.WriteLinef(out, "It has no workloads, databases or VMs either, so those are examples.")
		}
	} else if result.hasGeneratedFleet {
		render.WriteLinef(out, "Each target uses a generated cluster. Pass --fleet to use your own clusters.")
	}
	for _, table := range []render.Table{result.buildTimelineTable(), result.buildPoolTable(), result.buildResourceTable()} {
		if len(table) > 0 {
			fmt.Fprintln(out)
			table.Write(out, "")
		}
	}
	if len(result.Records) > 0 {
		render.WriteHeadingf(out, "The audit log has %s, for example:", format.FormatCount(len(result.Records), "record"))
		render.WriteHistoryTable(out, result.selectSampleRecords(), result.location)
	}
	if result.Verify() == nil {
		result.writeConclusion(out)
	}
}

func (result *Result) writeConclusion(out io.Writer) {
	fmt.Fprintln(out)
	if slept := slices.DeleteFunc(slices.Clone(result.Clusters), func(c ClusterResult) bool { return !c.Slept }); len(slept) > 0 {
		nodes := "the same node count"
		if slices.ContainsFunc(slept, func(c ClusterResult) bool { return c.hasExtraNodes }) {
			nodes = "at least the same node count"
		}
		render.WriteLinef(out, "Saved %.0f node-hours. %s slept and woke with the same settings and %s in each zone.",
			result.Report.Total.NodeHours, format.FormatCount(len(slept), "cluster"), nodes)
	}
	if slept := slices.DeleteFunc(slices.Clone(result.Resources), func(r ResourceResult) bool { return !r.hasSlept() }); len(slept) > 0 {
		render.WriteLinef(out, "Workloads, databases and VMs: %d stopped, and all were restored.", len(slept))
	}
}

// timelineEvent is one timeline row. It groups the records that have the same kind, detail and due time.
type timelineEvent struct {
	at, due          time.Time
	kind, detail     string
	targets          []string
	hasPools         bool
	runningNodeCount int
}

func (result *Result) buildTimelineTable() render.Table {
	var events []*timelineEvent
	if !result.hasCustomConfig && result.holidayAsleepCount > 0 {
		events = append(events, &timelineEvent{at: result.getTime(monday, 12), kind: "holiday", detail: format.FormatCount(result.holidayAsleepCount, "cluster") + " still asleep"})
	}
	for _, r := range result.Records {
		e := result.newTimelineEvent(r)
		if e.kind == "" {
			continue
		}
		i := slices.IndexFunc(events, func(other *timelineEvent) bool {
			return other.kind == e.kind && other.detail == e.detail && other.due.Equal(e.due)
		})
		if i < 0 {
			i, events = len(events), append(events, &e)
		}
		target := r.GetTarget()
		events[i].at, events[i].targets = r.Time, append(events[i].targets, path.Join(target.Cluster.Name, target.Namespace, target.Name))
		events[i].hasPools = events[i].hasPools || len(r.Pools) > 0
		for _, pool := range r.Pools {
			events[i].runningNodeCount += pool.Running.Total()
		}
	}
	slices.SortStableFunc(events, func(a, b *timelineEvent) int { return a.at.Compare(b.at) })
	var table render.Table
	for _, e := range events {
		if slices.Sort(e.targets); e.hasPools && (e.kind == "asleep" || e.kind == "awake") {
			e.detail = format.FormatCount(e.runningNodeCount, "node") + " running, " + e.detail
		}
		table.AddRow(e.at.In(result.location).Format("Mon 15:04"), e.kind, format.FormatList(e.targets), e.detail)
	}
	return table
}

func (result *Result) newTimelineEvent(r audit.Record) timelineEvent {
	e := timelineEvent{due: r.DueAt, detail: "by " + string(r.Cause)}
	switch {
	case r.Is(audit.Sleep, audit.Succeeded):
		e.kind = "asleep"
	case r.Is(audit.Wake, audit.Succeeded):
		e.kind = "awake"
	case r.Is(audit.Request, audit.Accepted):
		e.kind, e.detail = "request", r.Actor+" requested a wake"
		if !r.Until.IsZero() && r.Until.Sub(r.Time) == holdDuration {
			e.detail += " until " + r.Until.In(result.location).Format("15:04")
		}
		e.detail += ": " + r.Reason
	case r.Is(audit.Sleep, audit.DryRun), r.Is(audit.Wake, audit.DryRun):
		e.kind, e.detail = "dry run", "would "+string(r.Action)
	case r.Is(audit.Alert, audit.Raised):
		e.kind, e.detail = "alert", strings.ReplaceAll(r.Detail, "\n", " ")
	case r.Action == audit.Difference:
		e.kind, e.detail = "difference", strings.TrimPrefix(r.Pool+": "+r.Detail, ": ")
	}
	return e
}

func (result *Result) buildPoolTable() render.Table {
	table := render.Table{{"CLUSTER", "POOL", "FRI", "SUN", "TUE", "(nodes per zone)"}}
	for _, c := range result.Clusters {
		name := c.Ref.Name
		if slices.ContainsFunc(result.Clusters, func(other ClusterResult) bool { return other.Ref.Name == name && other.Ref != c.Ref }) {
			name = c.Ref.String()
		}
		if detail := c.getSkipReason(); detail != "" {
			table.AddRow(name, "", "", "", "", "skipped: "+detail)
			continue
		}
		if c.settings.Autopilot.Enabled {
			table.AddRow(name, "", "", "", "", "Autopilot: its workloads sleep")
			continue
		}
		for _, pool := range c.settings.Pools {
			var note string
			switch scaling := pool.Autoscaling; {
			case c.skipReasons[pool.Name] != "":
				note = "skipped: " + c.skipReasons[pool.Name]
			case scaling != nil && scaling.Autoprovisioned:
				note = "auto-provisioned"
			case scaling != nil && scaling.Enabled:
				note = fmt.Sprintf("autoscaled, %d to %d", cmp.Or(scaling.TotalMin, scaling.Min), cmp.Or(scaling.TotalMax, scaling.Max))
			}
			table.AddRow(name, pool.Name, getRunningSizes(c.before[pool.Name]).String(), getRunningSizes(c.whileAsleep[pool.Name]).String(), getRunningSizes(c.after[pool.Name]).String(), note)
			name = ""
		}
	}
	return table
}

func (result *Result) buildResourceTable() render.Table {
	if len(result.Resources) == 0 {
		return nil
	}
	table := render.Table{{"KIND", "NAME", "FRI", "SUN", "TUE", "(Ready replicas, or status)"}}
	for _, r := range result.Resources {
		table.AddRow(r.Kind, r.Name, r.before.status, r.whileAsleep.status, r.after.status)
	}
	return table
}

func (c ClusterResult) getSkipReason() string {
	switch s := c.selection; {
	case c.Slept || c.Difference != "":
		return ""
	case s.Protected:
		return "protected by a label"
	case s.Conflict != nil:
		return s.Conflict.Error()
	case s.Target == nil:
		return "not selected by the config"
	case c.settings.Autopilot.Enabled && !c.settings.GetAccess().IsPublic():
		return "Autopilot without a public Kubernetes endpoint: enable DNS access"
	case c.settings.Autopilot.Enabled && s.Target.Workloads == nil:
		return "Autopilot nodes cannot be resized: set workloads to true"
	case s.Target.DryRun:
		return "the target sets dry_run"
	case s.Target.Schedule == nil:
		return "the target has no schedule"
	}
	return "no sleep completed"
}

// selectSampleRecords returns the first sampleSize operation records of the first cluster that has any.
func (result *Result) selectSampleRecords() []audit.Record {
	const sampleSize = 3
	for _, c := range result.Clusters {
		clusterRecords := slices.DeleteFunc(slices.Clone(result.Records), func(r audit.Record) bool { return r.Cluster != c.Ref || r.Operation == "" })
		if len(clusterRecords) > 0 {
			return clusterRecords[:min(len(clusterRecords), sampleSize)]
		}
	}
	return result.Records[:min(len(result.Records), sampleSize)]
}
