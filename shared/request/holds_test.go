package request

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"example.com/curfew/shared/schedule"
)

// computeExpectedKind is the reference model: it applies the documented precedence to all requests, without pruning.
func computeExpectedKind(requests []Request, at time.Time) Kind {
	var result Kind
	for _, r := range requests {
		cancelled := slices.ContainsFunc(requests, func(later Request) bool {
			sleep, named := later.Kind == KindSleep, later.Scope.Cluster != ""
			if later.Kind == KindCancel {
				return later.Cancel == r.ID
			}
			return later.Compare(r.Stamp) > 0 &&
				(later.Kind == KindResume || sleep && (named || r.Kind == KindWake && r.Until.IsZero() && !r.From.After(later.Published)))
		})
		isActive := !at.Before(r.From.Add(-15*time.Minute)) && (r.Until.IsZero() || at.Before(r.Until))
		if !cancelled && (r.Kind == KindWake || r.Kind == KindSleep) && isActive && result != KindWake {
			result = r.Kind
		}
	}
	return result
}

func (h Holds) getEffectiveKind(at time.Time) Kind {
	for _, kind := range []Kind{KindWake, KindSleep} {
		if len(h.ListActive(kind, at)) > 0 {
			return kind
		}
	}
	return ""
}

func TestHoldsAreIndependentOfDeliveryOrder(t *testing.T) {
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		requests := make([]Request, 1+random.IntN(7))
		for i := range requests {
			r := &requests[i]
			r.Stamp = Stamp{strconv.Itoa(8 + i), noon.Add(time.Duration(random.IntN(6)) * time.Hour)}
			r.Kind = []Kind{KindWake, KindWake, KindWake, KindSleep, KindSleep, KindResume, KindCancel, KindCancel}[random.IntN(8)]
			r.Scope = []Scope{{Cluster: "dev"}, {All: true}}[random.IntN(2)]
			start := r.Published
			if r.Kind == KindWake && random.IntN(3) == 0 {
				start = start.Add(time.Duration(1+random.IntN(8)) * time.Hour)
				r.From = start
			}
			if r.Kind.PlacesHold() && random.IntN(3) > 0 {
				r.Until = start.Add(time.Duration(1+random.IntN(10)) * time.Hour)
			}
			if r.Kind == KindCancel {
				cancelled := requests[random.IntN(i+1)]
				r.Cancel, r.Published = cancelled.ID, schedule.MaxTime(r.Published, cancelled.Published)
			}
		}
		deliveries := slices.Concat(requests, requests)
		random.Shuffle(len(deliveries), func(i, j int) { deliveries[i], deliveries[j] = deliveries[j], deliveries[i] })
		var holds Holds
		delivered := map[string]bool{}
		for _, r := range deliveries {
			next, changed, err := holds.AddRequest(r)
			if err != nil || changed && delivered[r.ID] {
				t.Fatalf("seed %d: request %s changes the holds twice, or fails: %v", seed, r.ID, err)
			}
			holds, delivered[r.ID] = next.ResolveEndTimes(nil), true
		}
		for at := noon.Add(5 * time.Hour); at.Before(noon.Add(24 * time.Hour)); at = at.Add(time.Hour) {
			if actual, expected := holds.getEffectiveKind(at), computeExpectedKind(requests, at); actual != expected {
				t.Fatalf("seed %d: at %s the effective kind is %q, expected %q", seed, at, actual, expected)
			}
		}
	}
}

func TestHoldCountIsBounded(t *testing.T) {
	addWake := func(h Holds, i int, length time.Duration) (Holds, error) {
		at := noon.Add(time.Duration(i) * time.Minute)
		next, _, err := h.AddRequest(Request{Stamp: Stamp{strconv.Itoa(i), at}, Kind: KindWake, Until: at.Add(length)})
		return next, err
	}
	var fromCI, decreasingDurations Holds
	for i := range 1000 {
		fromCI, _ = addWake(fromCI, i, 2*time.Hour)
	}
	if len(fromCI.List) != 1 || len(fromCI.Superseded) != MaxHolds-1 {
		t.Errorf("a wake every minute leaves %d holds and %d superseded ones", len(fromCI.List), len(fromCI.Superseded))
	}
	for i := range MaxHolds + 1 {
		var err error
		if decreasingDurations, err = addWake(decreasingDurations, i, time.Duration(100-i)*time.Hour); (err != nil) != (i == MaxHolds) {
			t.Errorf("hold %d: %v", i+1, err)
		}
	}
}
