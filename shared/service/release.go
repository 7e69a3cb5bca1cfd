package service

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/state"
)

// ReleaseResult is the state of the deployment after [Service.ReleaseTargets].
type ReleaseResult struct {
	Outcomes []Outcome
	// BacklogTargets still have audit records in their outbox, which an uninstall would delete.
	BacklogTargets     []string
	ManagedByTerraform bool
}

// ReleaseTargets stops managing all targets and wakes them in this process. Unless the config is
// already released, it first calls confirm, whose error aborts it. It returns nil only if no target is left asleep.
func (s *Service) ReleaseTargets(ctx context.Context, confirm func(wakeCount int) error, options WaitOptions) (ReleaseResult, error) {
	if err := s.releaseConfig(ctx, confirm); err != nil {
		return ReleaseResult{}, err
	}
	lister, err := s.Controller.NewLister(ctx)
	if err != nil {
		return ReleaseResult{}, err
	}
	// An uninstall would delete the last version of a deleted state object.
	deleted, err := s.Store.ListDeleted(ctx, lister.States)
	if err != nil {
		return ReleaseResult{}, err
	}
	maps.Copy(lister.States, deleted)
	var waitResult WaitResult
	var waitErr error
	if entries := listUnrestored(ctx, lister); len(entries) > 0 {
		submission := &Submission{input: RequestInput{Direct: true}, storedConfig: lister.Config}
		submission.addPart(&SubmissionPart{Entries: entries}) // no request: a released target should be awake
		waitResult, waitErr = s.WaitForRequest(ctx, submission, options)
	}
	result := ReleaseResult{Outcomes: waitResult.Outcomes}
	if ctx.Err() != nil {
		return result, errors.Join(waitErr, ctx.Err())
	}
	// Reload every state: a sleep may have started concurrently with the release.
	if lister, err = s.Controller.NewLister(ctx); err != nil || lister.Config.Unreachable {
		return result, errors.Join(waitErr, err, lister.Config.Err)
	}
	for ref, stored := range deleted {
		if !lister.States[ref].Exists() {
			lister.States[ref] = stored
		}
	}
	for ref, stored := range lister.States {
		if !stored.OldestRecordAt.IsZero() {
			result.BacklogTargets = append(result.BacklogTargets, ref.String())
		}
	}
	slices.Sort(result.BacklogTargets)
	var unrestored []string
	for _, entry := range listUnrestored(ctx, lister) {
		unrestored = append(unrestored, entry.Ref.String())
	}
	switch result.ManagedByTerraform = lister.Config.IsManagedByTerraform(); {
	case len(unrestored) > 0:
		return result, errors.Join(waitErr, NewProblemf("not awake yet: %s. Do not uninstall; rerun `curfew release`", format.FormatList(unrestored)))
	case !lister.Config.Released:
		return result, NewProblemf("a new config was stored during the release, so curfew manages targets again")
	}
	return result, nil
}

func (s *Service) releaseConfig(ctx context.Context, confirm func(wakeCount int) error) error {
	lister, err := s.newLister(ctx)
	if err != nil || lister.Config.Released {
		return err
	} else if lister.Config.Unreachable {
		return lister.Config.Err
	}
	if err := confirm(len(listUnrestored(ctx, lister))); err != nil {
		return err
	}
	return s.writeConfig(ctx, func() error { return s.Store.ReleaseConfig(ctx, lister.Config) })
}

// listUnrestored returns the targets that are not known to be awake with no pending change.
func listUnrestored(ctx context.Context, lister inventory.Lister) []inventory.Entry {
	return slices.DeleteFunc(lister.List(ctx).Entries, func(entry inventory.Entry) bool {
		stored := entry.Stored
		return !stored.IsSummaryMissing() && (stored.Phase == state.Gone || stored.Phase == state.Awake && !stored.HasPendingChanges)
	})
}
