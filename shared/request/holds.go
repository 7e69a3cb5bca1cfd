package request

import (
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/schedule"
)

const (
	// MaxHolds is the maximum number of holds on one target. Superseded holds are
	// evicted at the limit, so repeated wake requests from CI are never rejected.
	MaxHolds = 20
	// MaxCancellations is the number of cancel requests that a target retains.
	MaxCancellations = 50
	// maxSummaryCancellations is the number of them that fit in the object metadata.
	maxSummaryCancellations = 2
)

// Holds is the set of a target's requests that are not cancelled.
type Holds struct {
	List []Hold // the holds that determine the desired state, oldest first
	// Superseded holds are covered by a later one, and return to List if that one is cancelled by its ID.
	Superseded []Hold

	// These are kept so that they also cancel requests that are delivered late.
	CancelledBefore             Stamp
	UntimedWakesCancelledBefore Stamp
	Cancellations               []Cancellation // oldest first
}

// Cancellation is an accepted cancel request.
type Cancellation struct {
	Stamp
	HoldID string
}

// AddRequest returns a copy of h with r applied, and whether r added a hold to List,
// added a cancellation, or advanced CancelledBefore.
func (h Holds) AddRequest(r Request) (Holds, bool, error) {
	next, all, isDuplicate := h, h.ListAll(), h.Contains(r.Stamp)
	switch {
	case r.Kind == KindCancel && !isDuplicate:
		next.Cancellations = append(slices.Clone(h.Cancellations), Cancellation{r.Stamp, r.Cancel})
	case r.Kind == KindResume || r.Kind == KindSleep && r.Scope.NamesTarget():
		next.CancelledBefore = slices.MaxFunc([]Stamp{h.CancelledBefore, r.Stamp}, Stamp.Compare)
	case r.Kind == KindSleep:
		next.UntimedWakesCancelledBefore = slices.MaxFunc([]Stamp{h.UntimedWakesCancelledBefore, r.Stamp}, Stamp.Compare)
	}
	if r.Kind.PlacesHold() && !isDuplicate {
		all = append(all, newHold(r))
		slices.SortFunc(all, compareHolds)
	}
	next.setHolds(all)
	if len(next.List) > MaxHolds {
		return h, false, fmt.Errorf("the target has reached the limit of %d holds; cancel one, or send a resume request to cancel all", MaxHolds)
	}
	next.evictSuperseded()
	next.pruneCancellations()
	_, isListed := next.Find(r.Stamp)
	isAdded := !isDuplicate && (isListed || r.Kind == KindCancel && next.Contains(r.Stamp))
	return next, isAdded || next.CancelledBefore.Compare(h.CancelledBefore) != 0, nil
}

// ResolveEndTimes returns a copy of h in which each hold without an end time ends
// at the next opposite transition of s, and each hold with From starts the lead of
// s earlier. If s is nil, a hold without an end time never expires.
func (h Holds) ResolveEndTimes(s *schedule.Schedule) Holds {
	all := h.ListAll()
	for i, hold := range all {
		all[i] = hold.resolve(s)
	}
	h.setHolds(all)
	return h
}

// DropPublishedBefore returns a copy of h without the holds that were published before t.
func (h Holds) DropPublishedBefore(t time.Time) Holds {
	h.setHolds(slices.DeleteFunc(h.ListAll(), func(hold Hold) bool { return hold.Published.Before(t) }))
	return h
}

// setHolds partitions the sorted slice all into List and Superseded, omitting cancelled and expired holds.
func (h *Holds) setHolds(all []Hold) {
	all = h.removeExpired(slices.DeleteFunc(all, h.isCancelled))
	h.List, h.Superseded = nil, nil
	for _, hold := range all {
		if slices.ContainsFunc(all, hold.isSupersededBy) {
			h.Superseded = append(h.Superseded, hold)
		} else {
			h.List = append(h.List, hold)
		}
	}
}

func (h Holds) isCancelled(hold Hold) bool {
	// A fleet-wide sleep does not cancel a wake that has not started yet.
	fleetSleep := h.UntimedWakesCancelledBefore
	return hold.Compare(h.CancelledBefore) < 0 ||
		hold.Kind == KindWake && !hold.HasExplicitEnd && hold.Compare(fleetSleep) < 0 && !hold.From.After(fleetSleep.Published) ||
		slices.ContainsFunc(h.Cancellations, func(c Cancellation) bool { return c.HoldID == hold.ID })
}

// removeExpired removes the holds that had ended when the latest request was published.
// If only holds with From followed, it keeps the one that ended last, because
// GetLastChangeTime still depends on it.
func (h Holds) removeExpired(holds []Hold) []Hold {
	if len(holds) == 0 {
		return nil
	}
	lastPublished, lastChange := holds[len(holds)-1].Published, h.getLastCancelTime()
	for _, hold := range holds {
		if hold.HasEndedAt(lastPublished) {
			lastChange = schedule.MaxTime(lastChange, hold.Until.Add(-time.Nanosecond))
		}
		if hold.From.IsZero() {
			lastChange = schedule.MaxTime(lastChange, hold.Published)
		}
	}
	return slices.DeleteFunc(holds, func(hold Hold) bool { return hold.HasEndedAt(lastChange) })
}

// evictSuperseded enforces MaxHolds on List and Superseded together, so that a cancel
// request cannot exceed it. It evicts the hold that the most other holds supersede,
// which matters again only if all of those are cancelled.
func (h *Holds) evictSuperseded() {
	for len(h.Superseded) > 0 && len(h.List)+len(h.Superseded) > MaxHolds {
		all := h.ListAll()
		countSuperseding := func(hold Hold) (count int) {
			for _, other := range all {
				if hold.isSupersededBy(other) {
					count++
				}
			}
			return count
		}
		evicted := slices.MaxFunc(h.Superseded, func(a, b Hold) int { return countSuperseding(a) - countSuperseding(b) })
		h.Superseded = slices.DeleteFunc(h.Superseded, func(hold Hold) bool { return hold.Compare(evicted.Stamp) == 0 })
	}
}

// pruneCancellations keeps the latest MaxCancellations that CancelledBefore does not make redundant.
func (h *Holds) pruneCancellations() {
	var kept []Cancellation
	for _, c := range h.Cancellations {
		if c.Compare(h.CancelledBefore) > 0 {
			kept = append(kept, c)
		}
	}
	slices.SortFunc(kept, func(a, b Cancellation) int { return a.Compare(b.Stamp) })
	h.Cancellations = kept[max(0, len(kept)-MaxCancellations):]
}

func compareHolds(a, b Hold) int { return a.Compare(b.Stamp) }

// ListAll returns a new slice of the holds in List and Superseded, oldest first.
func (h Holds) ListAll() []Hold {
	all := slices.Concat(h.List, h.Superseded)
	slices.SortFunc(all, compareHolds)
	return all
}

// Find returns the hold in List that has the stamp s.
func (h Holds) Find(s Stamp) (Hold, bool) {
	return findHold(h.List, func(hold Hold) bool { return hold.Compare(s) == 0 })
}

// FindByID returns the hold in List or Superseded that has the request ID id.
func (h Holds) FindByID(id string) (Hold, bool) {
	return findHold(h.ListAll(), func(hold Hold) bool { return hold.ID == id })
}

func findHold(holds []Hold, isMatch func(Hold) bool) (Hold, bool) {
	if i := slices.IndexFunc(holds, isMatch); i >= 0 {
		return holds[i], true
	}
	return Hold{}, false
}

// FindNextFuture returns the hold that starts first after t. It is always a wake hold.
func (h Holds) FindNextFuture(t time.Time) (next Hold, ok bool) {
	for _, hold := range h.List {
		if hold.IsFutureAt(t) && (!ok || hold.GetStart().Before(next.GetStart())) {
			next, ok = hold, true
		}
	}
	return next, ok
}

// ListActive returns the holds of the given kind in List that are active at t, oldest first.
func (h Holds) ListActive(kind Kind, t time.Time) []Hold {
	var active []Hold
	for _, hold := range h.List {
		if hold.Kind == kind && hold.isActiveAt(t) {
			active = append(active, hold)
		}
	}
	return active
}

// GetLastChangeTime returns the latest time, up to t, at which a hold ended or was cancelled.
func (h Holds) GetLastChangeTime(t time.Time) time.Time {
	last := h.getLastCancelTime()
	for _, hold := range h.List {
		if hold.HasEndedAt(t) {
			last = schedule.MaxTime(last, hold.Until)
		}
	}
	return last
}

func (h Holds) getLastCancelTime() time.Time {
	last := h.CancelledBefore.Published
	for _, c := range h.Cancellations {
		last = schedule.MaxTime(last, c.Published)
	}
	return last
}

// WithoutText returns a copy of h that fits in an object's metadata and gives the same
// desired state. It has no actors, reasons or superseded holds, and only the latest
// cancellations, so it must not be stored back.
func (h Holds) WithoutText() Holds {
	h.List, h.Superseded = slices.Clone(h.List), nil
	for i := range h.List {
		h.List[i].Actor, h.List[i].Reason, h.List[i].Verified = "", "", false
	}
	h.Cancellations = h.Cancellations[max(0, len(h.Cancellations)-maxSummaryCancellations):]
	return h
}

// Contains reports whether the request with the stamp s is a hold or a retained cancellation.
func (h Holds) Contains(s Stamp) bool {
	return slices.ContainsFunc(h.listStamps(), func(other Stamp) bool { return other.Compare(s) == 0 })
}

// GetLatestStamp returns the stamp of the latest request that was added. That request is never removed as obsolete.
func (h Holds) GetLatestStamp() Stamp {
	return slices.MaxFunc(append(h.listStamps(), h.UntimedWakesCancelledBefore), Stamp.Compare)
}

func (h Holds) listStamps() []Stamp {
	stamps := []Stamp{h.CancelledBefore}
	for _, hold := range h.ListAll() {
		stamps = append(stamps, hold.Stamp)
	}
	for _, c := range h.Cancellations {
		stamps = append(stamps, c.Stamp)
	}
	return stamps
}
