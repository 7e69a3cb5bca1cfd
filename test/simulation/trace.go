package simulation

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/state"
)

// FormatTrace returns the last maxLines lines of the cluster's history before v, and its stored state at that time.
func (r *Run) FormatTrace(v Violation, maxLines int) string {
	histories := r.buildClusterHistories()
	h := histories[slices.IndexFunc(histories, func(h *clusterHistory) bool { return h.name == v.Cluster })]
	var lines trace
	lines.addInputs(h)
	lines.addResults(h)
	for _, f := range h.faults {
		if f.Kill || f.Write && f.Service() != "storage" {
			lines.addLinef(f.Time, "%s %s: %s", f.Method, path.Base(f.Resource), formatFault(f.Fault))
		}
	}
	lines = slices.DeleteFunc(lines, func(l traceLine) bool { return l.at.After(v.At.Add(time.Second)) })
	slices.SortStableFunc(lines, func(a, b traceLine) int { return a.at.Compare(b.at) })
	var b strings.Builder
	for _, l := range lines[max(len(lines)-maxLines, 0):] {
		fmt.Fprintf(&b, "%s %s\n", l.at.Format("15:04:05.0"), l.text)
	}
	stored := h.decodeStoredState(v.At)
	fmt.Fprintf(&b, "stored conditions: %s\n", stored.Conditions)
	for _, name := range slices.Sorted(maps.Keys(stored.NodePools.Pools)) {
		fmt.Fprintf(&b, "stored pool %s: %+v\n", name, *stored.NodePools.Pools[name])
	}
	for _, c := range stored.NodePools.Pending {
		fmt.Fprintf(&b, "pending since %s: %s, pool %q, operation %q\n", c.SentAt.Format(time.TimeOnly), c.Change, c.Change.Pool, c.Operation)
	}
	return b.String()
}

type trace []traceLine

type traceLine struct {
	at   time.Time
	text string
}

func (t *trace) addLinef(at time.Time, format string, args ...any) {
	*t = append(*t, traceLine{at, fmt.Sprintf(format, args...)})
}

func (t *trace) addInputs(h *clusterHistory) {
	previous := ""
	for _, s := range h.selections {
		if text := s.String(); text != previous {
			t.addLinef(s.From, "config: %s", text)
			previous = text
		}
	}
	for _, r := range h.requests {
		t.addLinef(r.At, "request: %s, for=%v named=%t delays=%v", r.Kind, r.For, r.Cluster != "", r.Delays)
	}
	for _, e := range h.events {
		t.addLinef(e.At, "event: %s", e)
	}
	for _, w := range h.FaultWindows {
		if w.Project == "" || w.Project == h.initial.Project {
			t.addLinef(w.From, "fault window until %s: %s %s", w.To.Format(time.TimeOnly), w.Kind, w.MethodPrefix)
		}
	}
	for _, d := range h.disruptions {
		t.addLinef(d.From, "faults excuse delays until %s", d.To.Format(time.TimeOnly))
	}
}

func (t *trace) addResults(h *clusterHistory) {
	for i, w := range h.writes {
		if w.isAccepted() {
			t.addLinef(w.Time, "%s (ends %s)", w, w.endedAt.Format(time.TimeOnly))
		} else if i == 0 || h.writes[i-1].isAccepted() || h.writes[i-1].Time.Minute() != w.Time.Minute() {
			t.addLinef(w.Time, "%s: rejected: %.50s", w, w.Error)
		}
	}
	for _, pool := range h.listPools() {
		previous := ""
		for _, n := range h.nodeChanges[pool] {
			if targets, _ := h.getSizes(pool, n.Time); targets.String() != previous {
				previous = targets.String()
				t.addLinef(n.Time, "  target size of %s is %s, set by %s", pool, previous, trimDomain(n.By))
			}
		}
	}
	for _, phase := range []state.Phase{state.Awake, state.Sleeping, state.Asleep, state.Waking, state.Gone} {
		for _, at := range h.listTransitionsTo(phase) {
			t.addLinef(at, "phase: %s", phase)
		}
	}
	for _, r := range h.records {
		if r.Action == audit.Difference {
			t.addLinef(r.Time, "difference record for pool %q: %s", r.Pool, r.Detail)
		}
	}
}

func trimDomain(caller string) string { return strings.Split(caller, "@")[0] }

func formatFault(f emulator.Fault) string {
	text := []string{"slow", "error", "hang", "response dropped", fmt.Sprint("applied after ", f.Delay.Round(time.Second))}[f.Kind]
	if f.Kill {
		text += ", invocation killed"
	}
	return text
}

func (w write) String() string {
	action := w.Method + " " + w.Pool
	switch {
	case w.isPoolResize():
		action = fmt.Sprintf("resizes %s to %d", w.Pool, w.Size)
	case w.isResize():
		action = fmt.Sprintf("resizes the instance group of %s in %s to %d", w.Pool, w.Zone, w.Size)
	case w.Update.Autoscaling != nil:
		action = fmt.Sprintf("sets the autoscaling of %s to %v", w.Pool, *w.Update.Autoscaling)
	case w.Update.Provisioning != nil:
		action = fmt.Sprintf("sets auto-provisioning to %t", w.Update.Provisioning.Enabled)
	}
	return trimDomain(w.Caller) + " " + action
}

func (s selection) String() string {
	switch {
	case !s.exists:
		return "cluster deleted"
	case s.exempt:
		return "exempt"
	case s.undetermined:
		return "undetermined"
	case s.entry == nil:
		return "not selected"
	}
	return s.entry.formatYAML()
}

func (e Event) String() string {
	text := fmt.Sprintf("%s, pool=%s value=%d for=%v", e.Kind, e.Pool, e.Value, e.For.Round(time.Second))
	switch e.Kind {
	case StartMaintenance:
		return text + ": " + []string{"control plane upgrade", "node upgrade", "surge upgrade", "blue-green upgrade", "repair"}[e.Maintenance]
	case FailProvisioning:
		return text + ": " + []string{"stockout", "quota exceeded", "quota rejected", "boot failure"}[e.ProvisioningFault.Kind] + " " + e.ProvisioningFault.Zone
	}
	return text
}
