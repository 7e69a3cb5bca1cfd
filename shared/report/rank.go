package report

import (
	"cmp"
	"math"
	"slices"
)

// rankRows rounds each row, then sorts rows by estimate and node-hours, descending.
func rankRows[T interface{ getUsage() Usage }, P interface {
	*T
	roundValues()
}](rows []T) {
	for i := range rows {
		P(&rows[i]).roundValues()
	}
	slices.SortStableFunc(rows, func(a, b T) int {
		first, second := a.getUsage(), b.getUsage()
		return cmp.Or(cmp.Compare(second.getEstimateOrZero(), first.getEstimateOrZero()), cmp.Compare(second.NodeHours, first.NodeHours))
	})
}

func (u Usage) getUsage() Usage { return u }

// roundToHundredths rounds each value in place.
func roundToHundredths(values ...*float64) {
	for _, value := range values {
		*value = math.Round(*value*100) / 100
	}
}

func (u *Usage) roundValues() {
	roundToHundredths(&u.NodeHours, &u.VCPUHours, &u.UnpricedNodeHours, &u.ReservedNodeHours, &u.ResourceHours, &u.UnpricedResourceHours)
	if u.Estimate != nil || !u.isPartlyUnpriced() {
		u.Estimate = new(u.getEstimateOrZero())
		roundToHundredths(u.Estimate)
	}
}

func (m *Metrics) roundValues() {
	m.Usage.roundValues()
	roundToHundredths(&m.ShortNodeHours)
}

func (c *Cluster) roundValues() {
	c.Metrics.roundValues()
	roundToHundredths(&c.AsleepHours, &c.ManagedHours)
}

func (h *Hold) roundValues() {
	h.Usage.roundValues()
	roundToHundredths(&h.Hours)
}
