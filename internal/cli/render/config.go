package render

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
)

// WriteConfigDiff writes how the file named fileName differs from the stored config.
func WriteConfigDiff(out io.Writer, update *service.ConfigUpdate, fileName string) {
	normalizeWhitespace := func(text []byte) string {
		return strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(string(format.DecodeText(text))), "\n") + "\n"
	}
	switch oldText, newText := format.DecodeText(update.Stored.Text), update.File.Text; {
	case update.Stored.IsMissing():
		WriteLinef(out, "No config is stored yet; %s will be the first.", fileName)
	case bytes.Equal(oldText, newText):
		WriteLinef(out, "%s is identical to the stored config.", fileName)
	case normalizeWhitespace(oldText) == normalizeWhitespace(newText):
		WriteLinef(out, "%s differs from the stored config only in whitespace or encoding.", fileName)
	default:
		fmt.Fprint(out, format.EscapeMultiline(udiff.Unified("stored", fileName, normalizeWhitespace(oldText), normalizeWhitespace(newText))))
	}
	if update.Stored.Released {
		WriteLinef(out, "The deployment is released; after this apply, curfew will manage clusters again.")
	}
}

// formatTargetCounts returns the number of clusters and, if there are any, of each other kind of target.
func formatTargetCounts(refs []resource.Ref) string {
	countByNoun := map[string]int{}
	for _, ref := range refs {
		countByNoun[ref.Noun()]++
	}
	counts := []string{format.FormatCount(countByNoun["cluster"], "cluster")}
	if count := countByNoun["namespace"]; count > 0 {
		counts = append(counts, format.FormatCount(count, "namespace"))
	}
	if count := countByNoun["target"]; count > 0 {
		counts = append(counts, format.FormatCount(count, "named target"))
	}
	return strings.Replace(strings.Join(counts, " and "), " and ", ", ", max(len(counts)-2, 0))
}

// WriteConfigEffects writes the transitions that a config would start immediately, and warnings.
func WriteConfigEffects(out io.Writer, effects service.ConfigEffects, fileName string) {
	WriteHeadingf(out, "The config selects %s that can sleep.", formatTargetCounts(effects.Sleepable))
	if len(effects.Sleeps) == 0 && !effects.Incomplete {
		WriteLinef(out, "No target will sleep immediately.")
	}
	NewOutcomeTable(effects.Sleeps).WriteSection(out, "Will sleep immediately:")
	NewOutcomeTable(effects.Wakes).WriteSection(out, "Will wake immediately:")
	NewOutcomeTable(effects.Exempt).WriteSection(out, "Selected, but will not sleep:")
	NewOutcomeTable(effects.Unmanaged).WriteSection(out, "No longer managed:")
	var warnings Table
	for _, warning := range effects.Warnings {
		if warning.Line > 0 {
			warning.Message = fmt.Sprintf("%s:%d: %s", fileName, warning.Line, warning.Message)
		}
		warnings.AddRow(warning.Message)
	}
	warnings.WriteSection(out, "Warnings:")
	writeTerraformNotice(out, effects.TerraformClusters)
}
