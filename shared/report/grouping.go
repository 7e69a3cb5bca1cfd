package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

// GroupBy selects the attribute by which Report.Groups divides the savings: "team" or "label:KEY".
type GroupBy string

// GroupByTeam groups by the team of each target's config entry.
const GroupByTeam GroupBy = "team"

const labelPrefix = "label:"

// labelKeyPattern accepts the label keys of Google Cloud and of Kubernetes.
var labelKeyPattern = regexp.MustCompile(`^[\pL\pN][\pL\pN_./-]*$`)

// ParseGroupBy validates text, which may be empty.
func ParseGroupBy(text string) (GroupBy, error) {
	if key, isLabel := strings.CutPrefix(text, labelPrefix); text == "" || text == string(GroupByTeam) || isLabel && labelKeyPattern.MatchString(key) {
		return GroupBy(text), nil
	}
	return "", fmt.Errorf("%.80q is neither team nor label:KEY, such as label:cost-center", text)
}

// GetTitle returns "team" or the label key.
func (g GroupBy) GetTitle() string { return strings.TrimPrefix(string(g), labelPrefix) }

// ownership is the team and labels that a target has from one sleep until a sleep with different ones.
type ownership struct {
	since  time.Time
	team   string
	labels map[string]string
}

// updateOwnership handles the record of a sleep, a wake or a request. The last two matter only before the first sleep.
func (h *targetHistory) updateOwnership(record audit.Record) {
	last := len(h.ownerships) - 1
	if last < 0 || record.Action == audit.Sleep && (record.Team != h.ownerships[last].team || !maps.Equal(record.Labels, h.ownerships[last].labels)) {
		h.ownerships = append(h.ownerships, ownership{cmp.Or(record.StartedAt, record.Time), record.Team, record.Labels})
	}
}

// getOwnership returns the ownership at t, or the first one if t is earlier.
func (h *targetHistory) getOwnership(t time.Time) ownership {
	if len(h.ownerships) == 0 {
		return ownership{}
	}
	count, _ := slices.BinarySearchFunc(h.ownerships, t, func(o ownership, t time.Time) int { return cmp.Or(o.since.Compare(t), -1) })
	return h.ownerships[max(count-1, 0)]
}

// getGroupName returns the value of the a.GroupBy attribute of a target at t.
// A namespace has the labels of its cluster unless it sets them itself.
func (a aggregator) getGroupName(history *targetHistory, t time.Time) string {
	key, isLabel := strings.CutPrefix(string(a.GroupBy), labelPrefix)
	if !isLabel {
		return history.getOwnership(t).team
	}
	value, isSet := history.getOwnership(t).labels[key]
	if parent := a.histories[resource.NewClusterRef(history.ref.Cluster)]; !isSet && parent != nil {
		return parent.getOwnership(t).labels[key]
	}
	return value
}
