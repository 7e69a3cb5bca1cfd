package simulation

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// FormatTrace returns the last maxLines lines of the history of v's environment, and the stored state of its target.
func (r *EnvironmentRun) FormatTrace(v Violation, maxLines int) string {
	var lines trace
	var violated *targetHistory
	for _, h := range r.buildEnvironmentHistories() {
		if i := slices.Index(h.listTargets(), v.Cluster); i >= 0 {
			violated = h.targets[i]
			lines.addEnvironment(h)
		}
	}
	lines = slices.DeleteFunc(lines, func(l traceLine) bool { return l.at.After(v.At.Add(time.Second)) })
	slices.SortStableFunc(lines, func(a, b traceLine) int { return a.at.Compare(b.at) })
	var b strings.Builder
	for _, l := range lines[max(len(lines)-maxLines, 0):] {
		fmt.Fprintf(&b, "%s %s\n", l.at.Format("15:04:05.0"), l.text)
	}
	stored := violated.decodeState(v.At)
	fmt.Fprintf(&b, "config: schedule: %s, %s\nstored conditions: %s\n", violated.Schedule, violated.formatYAML(), stored.Conditions)
	return b.String()
}

func (lines *trace) addEnvironment(h *environmentHistory) {
	for _, c := range h.run.Configs {
		lines.addLinef(c.From, "config: invalid=%t, missing=%t", c.Invalid, c.Missing)
	}
	for _, r := range h.run.Requests {
		if strings.HasPrefix(r.Cluster, h.Project) {
			lines.addLinef(r.At, "request: %s %s for %v, delays %v", r.Kind, path.Base(r.Cluster), r.For, r.Delays)
		}
	}
	for _, e := range h.events {
		lines.addLinef(e.At, "event: %s, %s, value %d, for %v", e.Kind, e.Resource, e.Value, e.For)
	}
	for _, f := range h.faults {
		if f.Kill || f.Write && f.Service() != "storage" {
			lines.addLinef(f.Time, "%s %s: %s", f.Method, path.Base(f.Resource), formatFault(f.Fault))
		}
	}
	for _, t := range h.targets {
		var previous targetVersion
		for _, v := range t.versions {
			if v.phase != previous.phase || v.isInfrastructureOnly != previous.isInfrastructureOnly {
				lines.addLinef(v.Time, "%s: phase %s, infrastructure only: %t", path.Base(t.name), v.phase, v.isInfrastructureOnly)
			}
			previous = v
		}
		for _, r := range t.records {
			lines.addLinef(r.Time, "%s: record: %s %s %s %s%s", path.Base(t.name), r.Action, r.Outcome, path.Base(r.Resource), r.Detail, r.Error)
		}
	}
	for _, r := range h.resources {
		for _, c := range r.changes {
			lines.addLinef(c.at, "%s in %s: value %d, by curfew: %t", r, path.Base(r.target.name), c.value, c.isByCurfew)
		}
		for _, w := range r.writes {
			if !w.isStop && !w.isRestore {
				lines.addLinef(w.Time, "%s: %s has no effect, status %d", r, w.Method, w.Status)
			}
		}
		lines.addStoredEntries(r)
	}
}

func (lines *trace) addStoredEntries(r *resourceHistory) {
	previous := ""
	for _, v := range r.target.versions {
		text := "no entry"
		if entry := r.findStoredEntry(v.Time); entry != nil {
			text = fmt.Sprintf("%s, saved value %s, was ready: %t", entry.State, entry.Original, entry.WasReady)
			if change := entry.Pending; change != nil {
				text += fmt.Sprintf(", pending since %s: %s to %s, operation %.8q", change.SentAt.Format(time.TimeOnly), change.Before, change.After, change.Operation)
			}
		}
		if text != previous {
			lines.addLinef(v.Time, "  stored for %s: %s", r, text)
		}
		previous = text
	}
}
