package notify

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
)

// These limits keep a message under Google Chat's limit of 4,096 characters.
const (
	maxQuotedLength   = 500
	maxListedClusters = 5
	maxDetailLength   = 3000
)

// formatAlert returns the message for a raised or cleared alert.
func formatAlert(r audit.Record) string {
	title := "curfew alert"
	if r.Outcome == audit.Cleared {
		title = "curfew alert resolved"
	}
	lines := []string{fmt.Sprintf("*%s:* %s, %s", title, quoteText(r.Alert), r.Time.UTC().Format("Mon 2 Jan 15:04 MST"))}
	if r.Detail == "" {
		return lines[0] + "\n" + formatClusters(r.Clusters)
	}
	remainingLength := maxDetailLength
	for line := range strings.Lines(r.Detail) {
		line = quoteText(strings.TrimSpace(line))
		if remainingLength -= len(line) + 1; remainingLength < 0 {
			return strings.Join(append(lines, "`curfew status --problems` lists all problems."), "\n")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// formatSummary returns one message for many sleeps and wakes, with a line for each action and outcome.
func formatSummary(notifications []notification) string {
	lines := []string{"*curfew*"}
	for _, group := range []struct {
		action     audit.Action
		outcome    audit.Outcome
		isDeletion bool
		label      string
	}{
		{audit.Wake, audit.Failed, false, "Failed to wake"},
		{audit.Sleep, audit.Failed, false, "Failed to sleep"},
		{audit.Wake, audit.Failed, true, "Deleted while not awake"},
		{audit.Wake, audit.Succeeded, false, "Awake"},
		{audit.Sleep, audit.Succeeded, false, "Asleep"},
	} {
		var refs []resource.Ref
		for _, m := range notifications {
			if r := m.record; r.Is(group.action, group.outcome) && r.IsClusterDeletion() == group.isDeletion {
				refs = append(refs, r.GetTarget())
			}
		}
		slices.SortFunc(refs, resource.Ref.Compare)
		if refs = slices.Compact(refs); len(refs) > 0 {
			lines = append(lines, fmt.Sprintf("%s (%d): %s", group.label, len(refs), formatClusters(refs)))
		}
	}
	return strings.Join(lines, "\n")
}

func formatClusters(refs []resource.Ref) string {
	quoted := make([]string, len(refs))
	for i, ref := range refs {
		quoted[i] = quoteText(ref.String())
	}
	return format.JoinTruncated(quoted, maxListedClusters, ", ")
}

// quoteText wraps text in a code span that cannot contain mentions or links.
// Slack and Google Chat have no common escape syntax, so `, < and > are
// replaced with similar characters.
func quoteText(text string) string {
	runes := []rune(strings.Map(func(r rune) rune {
		switch {
		case r == '`':
			return '\''
		case r == '<':
			return '‹'
		case r == '>':
			return '›'
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			return ' '
		}
		return r
	}, text))
	if len(runes) > maxQuotedLength {
		runes = append(runes[:maxQuotedLength], '…')
	}
	return "`" + string(runes) + "`"
}
