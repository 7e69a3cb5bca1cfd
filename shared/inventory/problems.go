package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

const (
	// sleepTimeout is longer than the hour for which a drain honours PodDisruptionBudgets.
	sleepTimeout   = 90 * time.Minute
	backlogTimeout = time.Hour
)

// ListProblems returns what requires attention in one cluster. Alerts and `curfew status` both report this list.
func (e Entry) ListProblems(now time.Time) []alert.Problem {
	var problems []alert.Problem
	addProblem := func(kind alert.Kind, format string, args ...any) {
		problems = append(problems, alert.Problem{Kind: kind, Target: e.Ref, Team: e.Desired.Membership.Team, Message: fmt.Sprintf(format, args...)})
	}
	stored, desired := e.Stored, e.Desired
	cause := "the transition has not started"
	if stored.Phase.IsTransitioning() {
		cause = cmp.Or(stored.Conditions.String(), cause)
	}
	readyBy := desired.ReadyBy
	if stored.Phase == state.Waking {
		readyBy = stored.ReadyBy
	}
	switch {
	case e.Absent && desired.IsSelected():
		addProblem(alert.InvalidConfig, "%v", e.NewNotFoundError())
	case e.Absent:
	case desired.Awake && (stored.Phase.IsDown() || stored.Phase == state.Waking) && !readyBy.IsZero() && !now.Before(readyBy) && !stored.SnapshotMissing:
		addProblem(alert.LateWake, "not awake: %s", cause)
	case !desired.Awake && stored.WakeCheck.Failure != "":
		addProblem(alert.WakeCheckFailed, "asleep, and its wake would fail: %s", stored.WakeCheck.Failure)
	case !desired.Awake && len(stored.WakeCheck.RunningPools) > 0:
		addProblem(alert.StuckSleep, "asleep, but nodes are running: %s", cmp.Or(stored.Conditions.String(), strings.Join(stored.WakeCheck.RunningPools, ", ")))
	case desired.ScaleDownAllowed && stored.Phase == state.Sleeping && now.Sub(stored.DueAt) >= sleepTimeout:
		addProblem(alert.StuckSleep, "not asleep: %s", cause)
	}
	if desired.Conflict {
		addProblem(alert.InvalidConfig, "not put to sleep: %v", desired.SelectionErr)
	}
	if resource.IsPermanent(e.NamespacesErr) {
		addProblem(alert.InvalidConfig, "no namespace can be put to sleep: %v", e.NamespacesErr)
	}
	if stored.Corruption != nil {
		addProblem(alert.LostState, "the state object cannot be read (%s); the %s does not sleep until that object is deleted", stored.Corruption.Error, e.Ref.Noun())
	} else if stored.SnapshotMissing && !e.Absent {
		addProblem(alert.LostState, "%v", nodepool.ErrSnapshotMissing)
	}
	if !stored.OutboxStalledAt.IsZero() && now.Sub(stored.OutboxStalledAt) >= backlogTimeout {
		addProblem(alert.AuditBacklog, "no audit record has been stored since %s", stored.OutboxStalledAt.Format(time.RFC3339))
	}
	return problems
}

// ListProblems returns what requires attention in the config and in all clusters.
func (i Inventory) ListProblems(stored state.StoredConfig, now time.Time) []alert.Problem {
	var problems []alert.Problem
	if stored.Err != nil && !stored.Unreachable {
		problems = append(problems, alert.Problem{Kind: alert.InvalidConfig, Message: stored.Err.Error()})
	}
	if err := i.CheckSize(); err != nil {
		problems = append(problems, alert.Problem{Kind: alert.InvalidConfig, Message: err.Error()})
	}
	hasWakeChecks := map[string]bool{}
	for _, entry := range i.Entries {
		problems = append(problems, entry.ListProblems(now)...)
		if entry.Stored.Phase.IsDown() || entry.Stored.Phase == state.Waking {
			hasWakeChecks[entry.Ref.Cluster.Project] = true
		}
	}
	for _, project := range slices.Sorted(maps.Keys(i.ProjectErrors)) {
		// In a project with a sleeping cluster, the wake readiness check reports this in more detail.
		if err := i.ProjectErrors[project]; resource.IsPermanent(err) && !hasWakeChecks[project] {
			message := fmt.Sprintf("no cluster in project %s can be put to sleep: %v", project, err)
			problems = append(problems, alert.Problem{Kind: alert.InvalidConfig, Project: project, Message: message})
		}
	}
	return problems
}

// CheckSize returns an error if the inventory has more than [MaxClusters] entries.
func (i Inventory) CheckSize() error {
	if len(i.Entries) > MaxClusters {
		return fmt.Errorf("the fleet has %d clusters, and the limit for one deployment is %d; split the config", len(i.Entries), MaxClusters)
	}
	return nil
}
