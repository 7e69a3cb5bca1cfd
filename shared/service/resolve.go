package service

import (
	"context"
	"slices"
	"time"

	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/resource"
)

// ResolveTargets returns the sorted targets that selector selects, or nil for the zero Selector. It includes
// the targets that are deleted or no longer managed, and calls GKE only for a label selector.
func (s *Service) ResolveTargets(ctx context.Context, selector Selector) ([]resource.Ref, error) {
	var refs []resource.Ref
	if selector.Labels == nil && selector.Schedule == "" {
		// A full name needs no lookup, so it also works after the state object has expired.
		selector.Names = slices.DeleteFunc(slices.Clone(selector.Names), func(name NamePattern) bool {
			ref, isFull := name.getFullRef()
			if isFull {
				refs = append(refs, ref)
			}
			return isFull
		})
	}
	if !selector.IsZero() {
		entries, err := s.listKnownTargets(ctx, selector.Labels != nil)
		if err != nil {
			return nil, err
		}
		if entries, err = selector.selectEntries(entries); err != nil {
			return nil, err
		}
		refs = append(refs, inventory.ListRefs(entries)...)
	}
	slices.SortFunc(refs, resource.Ref.Compare)
	return slices.Compact(refs), nil
}

// listKnownTargets returns an entry for each target that has a state object.
func (s *Service) listKnownTargets(ctx context.Context, withLabels bool) ([]inventory.Entry, error) {
	if withLabels {
		lister, err := s.newLister(ctx)
		if err != nil {
			return nil, err
		}
		fleet := lister.List(ctx)
		return fleet.Entries, joinProjectErrors(fleet)
	}
	states, err := s.Store.List(ctx)
	if err != nil {
		return nil, s.newDeploymentError(err)
	}
	entries := make([]inventory.Entry, 0, len(states))
	for ref, stored := range states {
		entry := inventory.Entry{Ref: ref, Stored: stored}
		entry.Desired.Membership = stored.Membership
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b inventory.Entry) int { return a.Ref.Compare(b.Ref) })
	return entries, nil
}

// LoadLocations returns a function that gives the time zone of a target's schedule, as the status
// has it. That function returns UTC for a target without a schedule, and if the state bucket cannot be read.
func (s *Service) LoadLocations(ctx context.Context) func(resource.Ref) *time.Location {
	lister, _ := s.Controller.NewLister(ctx) // the result is usable after an error
	return func(ref resource.Ref) *time.Location {
		return getScheduleLocation(lister.Config.Config, lister.States[ref].Schedule)
	}
}
