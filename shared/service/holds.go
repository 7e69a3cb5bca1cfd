package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/request"
)

// ListHolds returns the active and future holds of the selected targets, by target and then oldest first.
// After an error, the result can lack holds, and the actor and reason of a hold.
func (s *Service) ListHolds(ctx context.Context, selector Selector) ([]TargetHold, error) {
	lister, err := s.newProjectLister(ctx, selector.getProject())
	if err != nil {
		return nil, err
	}
	entries, err := selector.selectManaged(lister.List(ctx))
	if err != nil {
		return nil, err
	}
	entries, err = s.loadHeldEntries(ctx, entries, lister.Now)
	var holds []TargetHold
	for _, entry := range entries {
		holds = append(holds, listTargetHolds(entry, lister.Config.Config, lister.Now)...)
	}
	return holds, err
}

// AddHoldCosts sets the cost of each wake hold that has started, from the audit log.
func (s *Service) AddHoldCosts(ctx context.Context, holds []TargetHold) error {
	var started []*TargetHold
	for i := range holds {
		if hold := &holds[i]; hold.Kind == request.KindWake && !hold.From.After(hold.LocalNow) {
			started = append(started, hold)
		}
	}
	if len(started) == 0 {
		return nil
	}
	oldest := slices.MinFunc(started, func(a, b *TargetHold) int { return a.PublishedAt.Compare(b.PublishedAt) })
	costs, err := s.computeHoldCosts(ctx, oldest.PublishedAt)
	if err != nil {
		return fmt.Errorf("cannot compute the cost of the holds: %w", err)
	}
	for _, hold := range started {
		hold.Cost, hold.CostText = costs.Get(hold.ID, hold.Target).Estimate, costs.FormatCost(hold.ID, hold.Target)
	}
	return nil
}

// ListCancelledHolds is like [Service.ListHolds] for the holds that submission would drop. It
// includes the wake holds of namespaces that the sleep of their cluster overrides.
func (s *Service) ListCancelledHolds(ctx context.Context, submission *Submission) ([]TargetHold, error) {
	now := s.Clock.Now()
	entries, err := s.loadHeldEntries(ctx, append(submission.ListEntries(), submission.overriddenNamespaces...), now)
	var cancelled []TargetHold
	for _, entry := range entries {
		remaining, isOverridden := submission.PredictDesiredState(entry).Holds, submission.partByRef[entry.Ref] == nil
		for _, hold := range listTargetHolds(entry, submission.storedConfig.Config, now) {
			if _, remains := remaining.FindByID(hold.ID); !remains || isOverridden && hold.Kind == request.KindWake {
				cancelled = append(cancelled, hold)
			}
		}
	}
	return cancelled, err
}

// NewCancelInput returns input with the key cancel, and limited to those of its targets that have the hold id.
func (s *Service) NewCancelInput(ctx context.Context, input RequestInput, id string) (RequestInput, error) {
	holds, err := s.ListHolds(ctx, input.Selector)
	if err != nil {
		return input, err
	}
	var names []NamePattern
	for _, hold := range holds {
		if hold.ID == id {
			names = append(names, NamePattern{name: getUniqueName(hold.Target)})
		}
	}
	switch input.Kind, input.Fields.Cancel = request.KindCancel, &id; {
	case len(names) == 0:
		return input, ProblemError{newNotFoundErrorf("no active or future hold has the ID %.80q; `curfew holds` lists them", id)}
	case len(names) > MaxSelectedTargets && input.Selector.IsZero():
		input.Fields.All = new("true")
	default:
		input.Selector = Selector{Names: names}
	}
	return input, nil
}

func listTargetHolds(entry inventory.Entry, cfg *config.Config, now time.Time) (holds []TargetHold) {
	for _, hold := range listCurrentHolds(entry.Desired.Holds, now) {
		holds = append(holds, TargetHold{TargetID: newTargetID(entry.Ref), Hold: hold, LocalNow: toScheduleTime(now, entry, cfg)})
	}
	return holds
}

// listCurrentHolds returns the holds that are active at now, or start later.
func listCurrentHolds(holds request.Holds, now time.Time) (current []Hold) {
	for _, hold := range holds.ListAll() {
		if !hold.HasEndedAt(now) {
			current = append(current, newHold(hold))
		}
	}
	return current
}

// loadHeldEntries returns the entries that have a current hold, with the holds of their state objects.
// A summary omits actors, reasons and the holds that a later one covers.
func (s *Service) loadHeldEntries(ctx context.Context, entries []inventory.Entry, now time.Time) ([]inventory.Entry, error) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry inventory.Entry) bool { return len(listCurrentHolds(entry.Desired.Holds, now)) == 0 })
	errs := make([]error, len(entries))
	parallel.ForEach(entries, maxConcurrentClusterReads, func(index int, entry inventory.Entry) {
		stored, err := s.Store.Load(ctx, entry.Ref)
		if err != nil {
			errs[index] = fmt.Errorf("cannot read the holds of %s: %w", entry.Ref, err)
			return
		}
		entry.Stored.Requests = stored.Requests
		entry.Desired = desired.Compute(entry.Desired.Rule, entry.Stored.Summary, now)
		entries[index] = entry
	})
	return entries, cmp.Or(errs...)
}

// loadSubmissionHolds replaces the entries of submission with the results of loadHeldEntries.
func (s *Service) loadSubmissionHolds(ctx context.Context, submission *Submission, now time.Time) error {
	loaded, err := s.loadHeldEntries(ctx, submission.ListEntries(), now)
	for _, entry := range loaded {
		entries := submission.partByRef[entry.Ref].Entries
		entries[slices.IndexFunc(entries, func(other inventory.Entry) bool { return other.Ref == entry.Ref })] = entry
	}
	return err
}

// loadHoldActors returns a copy of entries whose desired holds have their actor and reason. A request has the
// same text in every target, so it reads one state object per request. That can be of a related target in fleet.
func (s *Service) loadHoldActors(ctx context.Context, fleet inventory.Inventory, entries []inventory.Entry, now time.Time) ([]inventory.Entry, error) {
	missingIDs := map[string]bool{}
	for _, entry := range entries {
		missingIDs[entry.Desired.Hold.ID] = true
		for _, hold := range listCurrentHolds(entry.Desired.Holds, now) {
			missingIDs[hold.ID] = true
		}
	}
	var samples []inventory.Entry
	for _, entry := range fleet.Entries {
		missingCount := len(missingIDs)
		for _, hold := range listCurrentHolds(entry.Desired.Holds, now) {
			delete(missingIDs, hold.ID)
		}
		if len(missingIDs) < missingCount {
			samples = append(samples, entry)
		}
	}
	samples, err := s.loadHeldEntries(ctx, samples, now)
	holdByID := map[string]request.Hold{}
	for _, sample := range samples {
		for _, hold := range sample.Stored.Requests.ListAll() {
			holdByID[hold.ID] = hold
		}
	}
	addActor := func(hold *request.Hold) {
		stored := holdByID[hold.ID]
		hold.Actor, hold.Verified, hold.Reason = stored.Actor, stored.Verified, stored.Reason
	}
	entries = slices.Clone(entries)
	for i := range entries {
		desiredState := &entries[i].Desired
		desiredState.Holds.List = slices.Clone(desiredState.Holds.List)
		for j := range desiredState.Holds.List {
			addActor(&desiredState.Holds.List[j])
		}
		addActor(&desiredState.Hold)
	}
	return entries, err
}
