package audit

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/resource"
)

// FormatTargets returns the target of r. For an alert about several targets, it returns their number.
func (r Record) FormatTargets() string {
	switch {
	case !r.GetTarget().IsZero():
		return r.GetTarget().String()
	case len(r.Clusters) == 0:
		return ""
	case len(r.Clusters) == 1:
		return r.Clusters[0].String()
	case slices.ContainsFunc(r.Clusters, func(ref resource.Ref) bool { return !ref.IsCluster() }):
		return fmt.Sprintf("%d targets", len(r.Clusters))
	}
	return fmt.Sprintf("%d clusters", len(r.Clusters))
}

// FormatResource returns the node pool of r, or its other resource as in "Deployment shop/api".
func (r Record) FormatResource() string {
	if r.Resource == "" {
		return r.Pool
	}
	return strings.TrimSpace(r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Resource, "/"))
}

// FormatActor returns the actor, and for a request whether it is verified.
func (o Origin) FormatActor() string {
	switch {
	case o.Actor == "", o.Cause == External:
		return o.Actor
	case o.Verified:
		return o.Actor + " (verified)"
	}
	return o.Actor + " (unverified)"
}

// FormatSummary describes the change, its origin and its error on one line, with times in location.
func (r Record) FormatSummary(location *time.Location) string {
	parts := []string{r.FormatChange(location), r.FormatDetail()}
	// The origin of curfew's own changes is omitted, because the sleep or wake record shows it.
	isOwnChange := r.Cause != External && (r.Operation != "" || r.After.Value != "")
	switch {
	case isOwnChange:
	case r.Cause == BySchedule && r.Schedule != "":
		parts = append(parts, "schedule "+r.Schedule)
	case r.Actor != "":
		parts = append(parts, "by "+r.FormatActor())
	}
	if r.Reason != "" && !isOwnChange {
		parts = append(parts, "reason: "+r.Reason)
	}
	if r.Error != "" {
		parts = append(parts, "error: "+r.Error)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// FormatChange describes what r changed or requested, with times in location.
func (r Record) FormatChange(location *time.Location) string {
	before, after := r.Before.Format(), r.After.Format()
	switch {
	case r.Action == Alert:
		return r.Alert
	case r.Hold != "":
		return r.formatHold(location)
	case len(r.Pools) > 0:
		runningCount := 0
		for _, pool := range r.Pools {
			runningCount += pool.Running.Total()
		}
		return fmt.Sprintf("nodes running: %d", runningCount)
	case after == "":
		return ""
	case r.Action == Suspend && r.IsWorkloadStop():
		return "suspended"
	case r.Action == Suspend:
		return "resumed"
	case r.Action == ResizeGroup:
		after += " in " + strings.Join(r.After.Nodes.Zones(), ", ")
	}
	return strings.TrimSpace(before + " to " + after)
}

func (r Record) formatHold(location *time.Location) string {
	const layout = "2006-01-02 15:04"
	text := strings.TrimSpace(string(r.Hold) + " " + r.Cancel)
	if !r.From.IsZero() {
		text += " from " + r.From.In(location).Format(layout)
	}
	if !r.Until.IsZero() {
		text += " until " + r.Until.In(location).Format(layout)
	}
	return text
}

// Format returns a short form of s, or "" if it is empty.
func (s Setting) Format() string {
	switch {
	case len(s.Nodes) > 0:
		return s.Nodes.String()
	case s.NodeCount != nil:
		return fmt.Sprintf("%d per zone", *s.NodeCount)
	case s.Autoscaling != nil:
		return s.Autoscaling.String()
	case s.AutoProvisioning != nil:
		var autoProvisioning struct {
			Enabled bool `json:"enableNodeAutoprovisioning"`
		}
		if json.Unmarshal(s.AutoProvisioning, &autoProvisioning) == nil && autoProvisioning.Enabled {
			return "on"
		}
		return "off"
	}
	return s.Value
}
