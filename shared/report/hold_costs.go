package report

import (
	"cmp"
	"slices"

	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/schedule"
)

type holdKey struct {
	requestID string
	target    resource.Ref
}

// HoldCosts has what each wake request cost each of its targets in a report's period.
type HoldCosts struct {
	costs    map[holdKey]Usage
	currency string
}

// GetHoldCosts returns the costs of r.Holds by target.
func (r *Report) GetHoldCosts() HoldCosts { return HoldCosts{r.holdCosts, r.Prices.Currency} }

// Get returns the cost of one hold. That of a namespace includes the infrastructure that it kept awake.
func (c HoldCosts) Get(requestID string, target resource.Ref) Usage {
	usage := c.costs[holdKey{requestID, target}]
	usage.roundValues()
	return usage
}

// FormatCost formats the result of [HoldCosts.Get] like [Formatter.FormatEstimate].
func (c HoldCosts) FormatCost(requestID string, target resource.Ref) string {
	return formatUsageCost(c.Get(requestID, target), c.currency)
}

// addHolds adds a row for each hold that kept the target of history awake, and marks its time in row.
func (a aggregator) addHolds(history *targetHistory, row *Cluster) {
	var costs []Hold
	findSchedule := func(name string) *schedule.Schedule { return a.findSchedule(history, name) }
	history.forEachHeldInterval(a.Period, slices.Clone(row.timeline), findSchedule, func(interval Period, hold wakeHold) {
		if len(costs) == 0 || costs[len(costs)-1].RequestID != hold.requestID || costs[len(costs)-1].Targets[0] != hold.target {
			costs = append(costs, Hold{RequestID: hold.requestID, Time: hold.requestedAt, Actor: hold.actor, Verified: hold.isVerified, Reason: hold.reason, Targets: []resource.Ref{hold.target}})
		}
		cost := &costs[len(costs)-1]
		cost.Hours += interval.getHours()
		if len(history.sleeps) == 0 { // no record says what a sleep would save
			cost.UnpricedResourceHours += interval.getHours()
		}
		a.priceSleep(interval.getHours(), history.findNearestSleep(interval.From), history.ref.Cluster.Location, func(r billedResource, usage Usage) {
			if hold.target == history.ref || r.kind != kindPods { // a namespace's hold wakes no other workload
				cost.addUsage(usage)
			}
		})
		row.timeline = insertSpan(row.timeline, span{interval, phaseOffSchedule, "held by " + cmp.Or(hold.actor, "a request")})
	})
	a.Holds = append(a.Holds, costs...)
}

// mergeHolds combines the per-target rows that have the same RequestID.
func (a aggregator) mergeHolds() {
	slices.SortStableFunc(a.Holds, func(x, y Hold) int { return cmp.Compare(x.RequestID, y.RequestID) })
	a.holdCosts = map[holdKey]Usage{}
	var merged []Hold
	for _, hold := range a.Holds {
		key := holdKey{hold.RequestID, hold.Targets[0]}
		cost := a.holdCosts[key]
		cost.addUsage(hold.Usage)
		a.holdCosts[key] = cost
		if len(merged) == 0 || merged[len(merged)-1].RequestID != hold.RequestID {
			merged = append(merged, hold)
			continue
		}
		last := &merged[len(merged)-1]
		last.Targets, last.Hours = append(last.Targets, hold.Targets...), max(last.Hours, hold.Hours)
		last.addUsage(hold.Usage)
	}
	for i := range merged {
		merged[i].setClusters()
	}
	a.Holds = merged
}

// setClusters derives Clusters from Targets, and clears Targets if it has the same elements.
func (h *Hold) setClusters() {
	slices.SortFunc(h.Targets, resource.Ref.Compare)
	h.Targets = slices.Compact(h.Targets)
	for _, target := range h.Targets {
		if !target.IsNamed() {
			h.Clusters = append(h.Clusters, target.Cluster)
		}
	}
	if h.Clusters = slices.Compact(h.Clusters); !slices.ContainsFunc(h.Targets, func(ref resource.Ref) bool { return !ref.IsCluster() }) {
		h.Targets = nil
	}
}

// ListTargets returns the targets that the request held.
func (h Hold) ListTargets() []resource.Ref {
	targets := h.Targets
	if targets == nil {
		for _, ref := range h.Clusters {
			targets = append(targets, resource.NewClusterRef(ref))
		}
	}
	return targets
}
