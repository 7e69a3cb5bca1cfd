package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// ConfigEffects is the immediate effect of a [ConfigUpdate].
type ConfigEffects struct {
	// Sleepable has the existing targets that the config selects and that can sleep.
	Sleepable []resource.Ref
	// Exempt targets are selected but never sleep. Unmanaged targets are selected only by the stored config.
	Exempt, Unmanaged []Outcome
	Sleeps, Wakes     []Outcome
	Warnings          []ConfigWarning // sorted by line
	// Incomplete is true if a project or a cluster could not be listed, so more targets may be affected.
	Incomplete        bool
	TerraformClusters []string
}

// ConfigWarning is a probable mistake in a valid config.
type ConfigWarning struct {
	Line    int // 0 if the warning is not about one line
	Message string
}

// PredictConfigEffects compares the targets under the stored and the new config. It changes nothing.
func (s *Service) PredictConfigEffects(ctx context.Context, update *ConfigUpdate) (ConfigEffects, error) {
	lister := update.lister
	var previous inventory.Inventory
	var listing sync.WaitGroup
	if update.Changed {
		lister.Config = update.File.toStoredConfig(lister.Now)
		listing.Go(func() { previous = update.lister.List(ctx) })
	}
	fleet := lister.List(ctx)
	listing.Wait()
	effects := ConfigEffects{Incomplete: len(fleet.ProjectErrors) > 0}
	if err := fleet.CheckSize(); err != nil {
		return effects, ProblemError{err}
	}
	for _, entry := range fleet.Entries {
		effects.addTarget(entry, toScheduleTime(lister.Now, entry, update.File.Config))
	}
	effects.addUnmanaged(previous, lister.Config)
	for _, target := range update.File.Config.Targets {
		effects.checkSelector(target, fleet)
	}
	s.checkPoolNames(ctx, &effects, fleet)
	s.checkInstances(ctx, &effects, fleet)
	if update.Stored.Err == nil && !update.Stored.Released {
		effects.checkNewPermissions(update.Stored.Config, update.File.Config)
	}
	for _, warning := range update.File.Config.ListScheduleWarnings(lister.Now) {
		effects.addWarningf(0, "%s", warning)
	}
	for _, project := range slices.Sorted(maps.Keys(fleet.ProjectErrors)) {
		effects.addWarningf(0, "cannot list clusters in project %s, so they may also sleep immediately: %v", project, fleet.ProjectErrors[project])
	}
	slices.SortStableFunc(effects.Warnings, func(a, b ConfigWarning) int { return cmp.Compare(a.Line, b.Line) })
	return effects, nil
}

func (e *ConfigEffects) addWarningf(line int, template string, args ...any) {
	e.Warnings = append(e.Warnings, ConfigWarning{line, fmt.Sprintf(template, args...)})
}

func (e *ConfigEffects) addTarget(entry inventory.Entry, localNow time.Time) {
	desiredState := entry.Desired
	if desiredState.Target != nil && desiredState.Metadata != nil {
		switch {
		case desiredState.Exemption != "":
			e.Exempt = append(e.Exempt, Outcome{entry.Ref, FormatReason(desiredState.Exemption, "")})
		case desiredState.Target.DryRun:
			e.Exempt = append(e.Exempt, Outcome{entry.Ref, "the target sets dry_run"})
		default:
			e.Sleepable = append(e.Sleepable, entry.Ref)
		}
		if desiredState.Exemption == "" && entry.Ref.IsCluster() && !desiredState.Metadata.Autopilot && nodepool.IsManagedByTerraform(desiredState.Metadata.Labels) {
			e.TerraformClusters = append(e.TerraformClusters, entry.Ref.String())
		}
	}
	if entry.NamespacesErr != nil {
		e.Incomplete = true
		e.addWarningf(desiredState.TargetOrEmpty().Line, "cannot list the namespaces of cluster %s, so they may also sleep immediately: %v", entry.Ref, entry.NamespacesErr)
	}
	switch {
	case entry.Absent && desiredState.IsSelected():
		e.addWarningf(desiredState.TargetOrEmpty().Line, "%v", entry.NewNotFoundError())
	case desiredState.Conflict:
		e.addWarningf(0, "cluster %s cannot sleep: %v", entry.Ref, desiredState.SelectionErr)
	case entry.Absent || desiredState.NextAction(entry.Stored.Summary, localNow) != desired.ActionStart:
	case desiredState.Awake:
		e.Wakes = append(e.Wakes, Outcome{entry.Ref, FormatReason(desiredState.Reason, desiredState.Membership.Schedule)})
	case desiredState.Next.IsZero():
		e.Sleeps = append(e.Sleeps, Outcome{entry.Ref, "until a wake request"})
	default:
		e.Sleeps = append(e.Sleeps, Outcome{entry.Ref, "until " + format.FormatLocalTime(desiredState.Next, localNow)})
	}
}

// addUnmanaged adds the existing targets that are managed in previous, and that newConfig is known not to select.
func (e *ConfigEffects) addUnmanaged(previous inventory.Inventory, newConfig state.StoredConfig) {
	for _, entry := range previous.Entries {
		rule := entry.Desired.WithConfig(newConfig)
		if entry.Absent || !entry.Desired.Membership.Managed || rule.IsSelected() || rule.SelectionErr != nil {
			continue
		}
		message := "stays awake"
		if entry.Stored.Phase.IsDown() {
			message = "is asleep; it wakes once more and then stays awake"
		}
		e.Unmanaged = append(e.Unmanaged, Outcome{entry.Ref, message})
	}
}

// checkNewPermissions warns about the projects in which newConfig is the first to need an optional role.
func (e *ConfigEffects) checkNewPermissions(oldConfig, newConfig *config.Config) {
	for _, feature := range []struct {
		noun         string
		listProjects func(*config.Config) []string
	}{{"workloads", (*config.Config).ListWorkloadProjects}, {"databases", (*config.Config).ListDatabaseProjects}, {"VMs", (*config.Config).ListVMProjects}} {
		previous := feature.listProjects(oldConfig)
		if added := slices.DeleteFunc(feature.listProjects(newConfig), func(project string) bool { return slices.Contains(previous, project) }); len(added) > 0 {
			e.addWarningf(0, "the functions need a new role for the %s in %s: deploy again with this config, and check with `curfew doctor`", feature.noun, format.FormatList(added))
		}
	}
}
