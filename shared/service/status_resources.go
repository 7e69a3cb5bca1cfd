package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/controller"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
	"example.com/curfew/shared/state"
)

// addResources adds the workloads, databases and VMs that the target selects or has stored. If a kind
// cannot be read, it adds the stored resources, whose saved values an operator needs for a manual restore.
func (s *Service) addResources(ctx context.Context, status *TargetStatus, entry inventory.Entry, stored *state.State) {
	target := entry.Desired.TargetOrEmpty()
	kinds := []struct {
		name       resource.Kind
		saved      *snapshot.Set
		isSelected bool
	}{
		{resource.Workloads, &stored.Workloads, target.Workloads != nil},
		{resource.Databases, &stored.Databases, !target.Databases.IsZero()},
		{resource.VMs, &stored.VMs, !target.VMs.IsZero()},
	}
	inspect := sync.OnceValues(func() (*controller.Observation, error) {
		return s.Controller.NewReader(1).Inspect(ctx, entry.Desired.Rule, stored, controller.InspectOptions{SkipsPoolSizes: true})
	})
	for _, kind := range kinds {
		if !kind.isSelected && kind.saved.IsEmpty() {
			continue
		}
		var observed []snapshot.Resource
		observation, err := inspect()
		if err == nil {
			observed, err = observation.ListResources(kind.name), observation.GetError(kind.name)
		}
		if err != nil && !entry.Absent {
			status.Error = cmp.Or(status.Error, fmt.Sprintf("reading the %s: %v", kind.name, err))
		}
		status.Resources = append(status.Resources, joinResources(observed, kind.saved, status.Phase)...)
	}
}

// joinResources returns the sorted status of each resource that is selected, or has a snapshot to restore.
func joinResources(observed []snapshot.Resource, saved *snapshot.Set, phase state.Phase) (statuses []ResourceStatus) {
	byKey := map[snapshot.Key]ResourceStatus{}
	for _, r := range observed {
		if !r.IsSelected && saved.Entries[r.Key] == nil {
			continue
		}
		status := ResourceStatus{Current: formatValue(r.Profile, r.Value), Message: r.RunningReason, SkipReason: r.SkipReason}
		if r.Value != r.SleepValue {
			status.Ready, status.Message = r.NotReadyReason == "", r.NotReadyReason
		}
		byKey[r.Key] = status
	}
	for key, entry := range saved.Entries {
		status, isObserved := byKey[key]
		if entry.NeedsRestore() {
			status.Saved = formatValue(entry.Profile, entry.Original)
		} else if !isObserved {
			continue
		}
		if phase.IsDown() {
			status.SkipReason, status.IsModifiedExternally = entry.SkipReason, entry.State == snapshot.Overridden
		}
		byKey[key] = status
	}
	for _, key := range slices.SortedFunc(maps.Keys(byKey), snapshot.Key.Compare) {
		status := byKey[key]
		status.Kind, status.Namespace, status.Name = key.Kind, key.Namespace, key.Name
		statuses = append(statuses, status)
	}
	return statuses
}

// formatValue returns a replica count unchanged, and names the other values, which differ between APIs.
func formatValue(profile snapshot.Profile, value string) string {
	switch isSleepValue := value == profile.SleepValue; {
	case profile.Action == audit.Suspend && isSleepValue:
		return "suspended"
	case profile.Action == audit.Suspend:
		return "active"
	case profile.Action == audit.Stop && isSleepValue:
		return "stopped"
	case profile.Action == audit.Stop:
		return "running"
	}
	return value
}
