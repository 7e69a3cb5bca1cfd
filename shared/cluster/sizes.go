package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// ZoneSizes is a pool's number of nodes in each of its zones.
type ZoneSizes map[string]int

// Zones returns the zones in alphabetical order.
func (s ZoneSizes) Zones() []string { return slices.Sorted(maps.Keys(s)) }

// Total returns the number of nodes in all zones.
func (s ZoneSizes) Total() int {
	total := 0
	for _, n := range s {
		total += n
	}
	return total
}

// Max returns the number of nodes in the largest zone.
func (s ZoneSizes) Max() int {
	largest := 0
	for _, n := range s {
		largest = max(largest, n)
	}
	return largest
}

// Covers reports whether every zone has at least as many nodes as in other.
func (s ZoneSizes) Covers(other ZoneSizes) bool {
	for zone, n := range other {
		if s[zone] < n {
			return false
		}
	}
	return true
}

// WithUniformSize returns the same zones with n nodes in each.
func (s ZoneSizes) WithUniformSize(n int) ZoneSizes {
	uniform := make(ZoneSizes, len(s))
	for zone := range s {
		uniform[zone] = n
	}
	return uniform
}

// String returns the counts in zone order, as in 2/1/0.
func (s ZoneSizes) String() string {
	counts := make([]string, 0, len(s))
	for _, zone := range s.Zones() {
		counts = append(counts, strconv.Itoa(s[zone]))
	}
	return strings.Join(counts, "/")
}

// Autoscaling is a pool's autoscaler setting. The zero value is disabled. The JSON
// keys are part of the stored formats of state objects and audit records.
type Autoscaling struct {
	Enabled         bool   `json:"enabled"`
	Min             int    `json:"min,omitzero"` // per zone
	Max             int    `json:"max,omitzero"`
	TotalMin        int    `json:"total_min,omitzero"` // for the whole pool, instead of Min and Max
	TotalMax        int    `json:"total_max,omitzero"`
	LocationPolicy  string `json:"location_policy,omitzero"`
	Autoprovisioned bool   `json:"autoprovisioned,omitzero"` // GKE may delete the pool once it is empty
}

// String returns the limits, or "off".
func (a Autoscaling) String() string {
	switch {
	case !a.Enabled:
		return "off"
	case a.TotalMax > 0:
		return fmt.Sprintf("%d-%d in total", a.TotalMin, a.TotalMax)
	default:
		return fmt.Sprintf("%d-%d per zone", a.Min, a.Max)
	}
}
