// Package format parses and formats durations, local times and lists, suggests
// corrections for misspelled names, and escapes untrusted text.
package format

import (
	"fmt"
	"strings"
)

// maxListItems is the number of items that [FormatList] shows.
const maxListItems = 6

// FormatCount returns count and noun, with a plural s if needed: "1 node", "2 nodes".
func FormatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// FormatList joins items with commas for use in a message, and truncates a long list.
func FormatList(items []string) string { return JoinTruncated(items, maxListItems, ", ") }

// JoinTruncated joins at most limit items with separator, and appends the
// number of items that it omits.
func JoinTruncated(items []string, limit int, separator string) string {
	if len(items) <= limit {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:limit], separator), separator, len(items)-limit)
}
