package request

import (
	"cmp"
	"time"

	"example.com/curfew/shared/schedule"
)

// Hold is a wake or sleep request that one target has accepted.
type Hold struct {
	Stamp
	Kind            Kind
	From            time.Time // the wake's deadline; zero if the hold starts when it is published
	Start           time.Time // From minus the lead; zero until it is computed from the schedule
	Until           time.Time // zero if the hold never expires
	HasExplicitEnd  bool      // the request sets for or until
	IsEndUnresolved bool      // Until has not been computed from the schedule yet
	NamesTarget     bool      // the request selects the target by name

	Actor    string
	Reason   string
	Verified bool // see Request.Verified
}

func newHold(r Request) Hold {
	hasEnd := !r.Until.IsZero()
	return Hold{
		Stamp: r.Stamp, Kind: r.Kind, From: r.From, Until: r.Until, HasExplicitEnd: hasEnd, IsEndUnresolved: !hasEnd,
		NamesTarget: r.Scope.NamesTarget(), Actor: r.Actor, Reason: r.Reason, Verified: r.Verified,
	}
}

// IsUnresolved reports whether the start or end of h still has to be computed from the schedule.
func (h Hold) IsUnresolved() bool { return h.IsEndUnresolved || !h.From.IsZero() && h.Start.IsZero() }

// resolve computes the start and end that depend on s, which may be nil.
func (h Hold) resolve(s *schedule.Schedule) Hold {
	if !h.From.IsZero() && h.Start.IsZero() {
		h.Start = h.From.Add(-s.GetLead())
	}
	switch {
	case !h.IsEndUnresolved || s == nil:
	case h.Kind == KindWake:
		h.Until = s.NextSleep(schedule.MaxTime(h.From, h.Published))
	default:
		h.Until = s.NextWake(h.Published)
	}
	h.IsEndUnresolved = false
	return h
}

// GetStart returns the time at which h becomes active, including the lead.
func (h Hold) GetStart() time.Time { return schedule.MaxTime(cmp.Or(h.Start, h.From), h.Published) }

// IsFutureAt reports whether h has not yet started at t. A hold without From starts
// as soon as it is accepted, even if the publisher's clock is ahead.
func (h Hold) IsFutureAt(t time.Time) bool { return t.Before(cmp.Or(h.Start, h.From)) }

// HasEndedAt reports whether h has expired at t.
func (h Hold) HasEndedAt(t time.Time) bool { return !h.Until.IsZero() && !t.Before(h.Until) }

// isActiveAt reports whether h has started and not yet ended at t.
func (h Hold) isActiveAt(t time.Time) bool { return !h.IsFutureAt(t) && !h.HasEndedAt(t) }

// isSupersededBy reports whether other makes h redundant for as long as other is not cancelled by its ID.
func (h Hold) isSupersededBy(other Hold) bool {
	if h.Kind != other.Kind || h.Compare(other.Stamp) >= 0 || !h.From.IsZero() || !other.From.IsZero() {
		return false
	}
	coversEnd := other.IsEndUnresolved && h.IsEndUnresolved || !other.IsEndUnresolved && (other.Until.IsZero() || h.HasEndedAt(other.Until))
	survivesFleetSleep := h.Kind == KindWake && h.HasExplicitEnd && !other.HasExplicitEnd
	overridesGracePeriod := h.Kind == KindSleep && h.NamesTarget
	return coversEnd && !survivesFleetSleep && !overridesGracePeriod
}
