package rollup

import (
	"slices"
	"strings"

	"example.com/curfew/shared/audit"
)

// sharedPrefix selects the records that every part reads, because an alert can cover any target.
const sharedPrefix = audit.NoTargetPrefix

// nameRange is a range [from, to) of object names, relative to a day's prefix. An empty
// bound is open. The records of one target are either all inside or all outside a range.
type nameRange struct{ from, to string }

func (r nameRange) containsName(name string) bool {
	return name >= r.from && (r.to == "" || name < r.to)
}

// needsName reports whether the part for r reads the named object.
func (r nameRange) needsName(name string) bool {
	return r.containsName(name) || strings.HasPrefix(name, sharedPrefix)
}

// intersectWith returns the names that are in both ranges, and whether there are any.
func (r nameRange) intersectWith(other nameRange) (nameRange, bool) {
	if r.to == "" || other.to != "" && other.to < r.to {
		r.to = other.to
	}
	r.from = max(r.from, other.from)
	return r, r.containsName(r.from)
}

// filterRecords returns a new slice with the records of the targets in r.
func (r nameRange) filterRecords(records []audit.Record) []audit.Record {
	return slices.DeleteFunc(slices.Clone(records), func(record audit.Record) bool { return !r.containsName(audit.GetTargetPrefix(record.GetTarget())) })
}

// findSplit returns the end of a range that has about limit/2 of sortedNames. It
// reports false if there are at most limit names, or if all belong to one target.
// Splitting at half the limit lets the part grow before it is split again.
func findSplit(sortedNames []string, limit int) (end string, found bool) {
	if len(sortedNames) <= limit {
		return "", false
	}
	for _, name := range sortedNames[limit/2:] {
		if prefix := trimToTarget(name); prefix > trimToTarget(sortedNames[0]) {
			return prefix, true
		}
	}
	return "", false
}

// trimToTarget returns the [audit.GetTargetPrefix] that name starts with, which has at most three segments.
func trimToTarget(name string) string {
	segments := strings.SplitAfterN(name, "/", 4)
	return strings.Join(segments[:len(segments)-1], "")
}
