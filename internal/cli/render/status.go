package render

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/state"
)

// WriteFleetStatus writes a row for each target and the totals, followed by conditions and problems.
func WriteFleetStatus(out io.Writer, statuses []service.TargetStatus) {
	newStatusTable(statuses, "TARGET", resource.Ref.String).Write(out, "")
	WriteHeadingf(out, "%s", formatTotals(statuses))
	var problems, conditions Table
	for _, status := range statuses {
		name := status.Target.String()
		for _, problem := range status.Problems {
			problems.AddRow(name, problem)
		}
		if len(status.Problems) == 0 {
			conditions.addConditions(name, status.Conditions)
		}
	}
	conditions.WriteSection(out, "In progress:")
	problems.WriteSection(out, "Problems:")
}

func newStatusTable(statuses []service.TargetStatus, nameHeader string, getName func(resource.Ref) string) Table {
	table := Table{{nameHeader, "TEAM", "DESIRED", "CURRENT", "NODES", "REASON", "NEXT"}}
	for _, status := range statuses {
		var nodeCount string
		if status.RunningNodeCount != nil {
			nodeCount = strconv.Itoa(*status.RunningNodeCount)
		}
		table.AddRow(getName(status.Target), status.Team, status.FormatDesired(), status.FormatCurrent(), nodeCount, formatReason(status), status.FormatNext())
	}
	return table.withoutEmptyColumns()
}

func formatTotals(statuses []service.TargetStatus) string {
	countByPhase, nodeCount, hasNodeCount := map[state.Phase]int{}, 0, false
	for _, status := range statuses {
		countByPhase[status.Phase]++
		if status.RunningNodeCount != nil {
			nodeCount, hasNodeCount = nodeCount+*status.RunningNodeCount, true
		}
	}
	var counts []string
	for _, phase := range []state.Phase{state.Awake, state.Waking, state.Sleeping, state.Asleep, state.Gone, service.PhaseUnknown} {
		if countByPhase[phase] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", countByPhase[phase], phase))
		}
	}
	text := fmt.Sprintf("Total: %s (%s)", format.FormatCount(len(statuses), "target"), strings.Join(counts, ", "))
	if hasNodeCount {
		text += ", " + format.FormatCount(nodeCount, "node") + " running"
	}
	return text + "."
}

// WriteTargetStatus writes the detailed status of one target.
func WriteTargetStatus(out io.Writer, status service.TargetStatus) {
	WriteLinef(out, "%s", status.Target)
	current := status.FormatCurrent()
	if !status.Since.IsZero() && status.NodeMismatch == nil {
		current += " since " + format.FormatLocalTime(status.Since, status.LocalNow)
	}
	if status.Phase == state.Asleep && status.NodeMismatch == nil && status.RunningNodeCount != nil && *status.RunningNodeCount > 0 {
		current += " (" + status.FormatRunningNodes() + ")"
	}
	fields := Table{{"Desired", status.FormatDesired()}, {"Current", current}, {"Reason", formatReason(status)}, {"Next", status.FormatNext()}}
	if status.Team != "" {
		fields.AddRow("Team", status.Team)
	}
	for _, hold := range status.Holds {
		fields.AddRow("Hold", hold.Format(status.LocalNow)+" (ID "+hold.ID+")")
	}
	fields.addConditions("Progress", status.Conditions)
	for _, operation := range status.Operations {
		fields.AddRow("Operation", fmt.Sprintf("%s on %s (%s)", operation.Type, cmp.Or(operation.Pool, "the cluster"), operation.Name))
	}
	fields.Write(out, "  ")
	getNamespace := func(ref resource.Ref) string { return ref.Namespace }
	for _, table := range []Table{newPoolTable(status.Pools), newStatusTable(status.Namespaces, "NAMESPACE", getNamespace), newResourceTable(status.Resources)} {
		if len(table) > 1 {
			fmt.Fprintln(out)
			table.Write(out, "  ")
		}
	}
	problems := slices.Clone(status.Problems)
	for _, namespace := range status.Namespaces {
		for _, problem := range namespace.Problems {
			problems = append(problems, "namespace "+namespace.Namespace+": "+problem)
		}
	}
	newMessageTable(problems).WriteSection(out, "Problems:")
}

func newPoolTable(pools []service.PoolStatus) Table {
	table := Table{{"POOL", "ZONES", "RUNNING", "SAVED", "AUTOSCALING", ""}}
	for _, pool := range pools {
		running, autoscaling, zones, note := pool.RunningSizes.String(), pool.Autoscaling.String(), pool.RunningSizes.Zones(), ""
		if pool.RunningSizes == nil {
			running, autoscaling, zones = "?", "?", pool.SavedSizes.Zones()
		} else if running != pool.TargetSizes.String() {
			running += " of " + pool.TargetSizes.String()
		}
		if pool.SavedAutoscaling != nil {
			autoscaling += ", saved " + pool.SavedAutoscaling.String()
		}
		if pool.SkipReason != "" {
			note = "skipped: " + pool.SkipReason
		}
		table.AddRow(pool.Name, FormatCell(formatZoneSuffixes(zones)), FormatCell(running), FormatCell(pool.SavedSizes.String()), autoscaling, note)
	}
	return table
}

func newResourceTable(resources []service.ResourceStatus) Table {
	table := Table{{"KIND", "NAME", "CURRENT", "SAVED", "NOTE"}}
	for _, r := range resources {
		var notes []string
		if r.SkipReason != "" {
			notes = append(notes, "skipped: "+r.SkipReason)
		}
		if r.IsModifiedExternally {
			notes = append(notes, "modified externally")
		}
		if r.Message != "" {
			notes = append(notes, r.Message)
		}
		table.AddRow(r.Kind, path.Join(r.Namespace, r.Name), cmp.Or(r.Current, "?"), r.Saved, strings.Join(notes, "; "))
	}
	return table.withoutEmptyColumns()
}

// formatZoneSuffixes returns "a/b/c", in the order of sizes such as "2/1/0".
func formatZoneSuffixes(zones []string) string {
	suffixes := make([]string, len(zones))
	for i, zone := range zones {
		suffixes[i] = zone[strings.LastIndex(zone, "-")+1:]
	}
	return strings.Join(suffixes, "/")
}

// formatReason returns the reason for the desired phase, with the requester.
func formatReason(status service.TargetStatus) string {
	if status.Requester == nil || status.Requester.Actor == "" {
		return status.FormatReason()
	}
	return status.FormatReason() + " by " + status.Requester.FormatActor()
}
