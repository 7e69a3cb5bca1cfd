package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
)

// InitialAwakeWindow is the awake window of each schedule in an initial config.
const InitialAwakeWindow = "Mon-Fri 07:00-20:00"

// WriteCandidates writes whether an initial config selects each cluster, and the reason.
func WriteCandidates(out io.Writer, candidates []service.Candidate) {
	table := Table{{"CLUSTER", "SELECTED", "REASON"}}
	var terraformClusters []string
	for _, candidate := range candidates {
		selected := "no"
		if candidate.Selected && candidate.Autopilot {
			selected = "workloads"
		} else if candidate.Selected {
			selected = "yes"
		}
		if table.AddRow(candidate.Ref.String(), selected, candidate.Reason); !candidate.Autopilot && nodepool.IsManagedByTerraform(candidate.Labels) {
			terraformClusters = append(terraformClusters, candidate.Ref.String())
		}
	}
	table.Write(out, "")
	writeTerraformNotice(out, terraformClusters)
}

// GetScheduleName returns the name of the proposal's schedule for timeZone: its city, or office if it is the only one.
func GetScheduleName(proposal service.Proposal, timeZone string) string {
	if len(proposal.TimeZones) == 1 {
		return "office"
	}
	return strings.NewReplacer("_", "-", "+", "-plus-").Replace(strings.ToLower(path.Base(timeZone)))
}

// FormatInitialConfig returns a config in which the unselected clusters are commented out.
func FormatInitialConfig(proposal service.Proposal) string {
	var text strings.Builder
	text.WriteString("version: 1\n\nschedules:\n")
	for _, timeZone := range proposal.TimeZones {
		fmt.Fprintf(&text, "  %s:\n    timezone: %s\n    awake: [%q]\n    # public_holidays: CODE   # a country or region, such as US or DE-BY\n",
			GetScheduleName(proposal, timeZone), timeZone, InitialAwakeWindow)
	}
	if len(proposal.Targets) > 0 {
		text.WriteString("\n# curfew modifies only these clusters. Add dry_run: true to a target to test it first.\ntargets:\n")
	} else {
		text.WriteString("\n# To manage a cluster, remove the [] below and uncomment its line.\ntargets: []\n")
	}
	for _, target := range proposal.Targets {
		if target.Cluster.IsZero() {
			fmt.Fprintf(&text, "  # Selects %s, and any cluster that gets these labels later.\n", formatClusterNames(target.Clusters))
		}
		if target.Workloads {
			text.WriteString("  # Autopilot sleeps by scaling its workloads to 0.\n")
		}
		fmt.Fprintf(&text, "  - %s\n", formatTarget(proposal, target))
	}
	for _, target := range proposal.Unselected {
		fmt.Fprintf(&text, "\n  # Not selected: %s.\n  # - %s\n", format.EscapeControlChars(target.Clusters[0].Reason), formatTarget(proposal, target))
	}
	protectLabels := formatMapping(proposal.ProtectLabels, func(values []string) string {
		if len(values) == 1 {
			return quoteYAML(values[0])
		}
		return formatSequence(values)
	})
	fmt.Fprintf(&text, "\n# A cluster with any of these labels never sleeps.\nprotect:\n  labels: {%s}\n", cmp.Or(protectLabels, "env: prod"))
	return text.String()
}

func formatClusterNames(candidates []service.Candidate) string {
	refs, names := make([]resource.Ref, len(candidates)), make([]string, len(candidates))
	for i, candidate := range candidates {
		refs[i] = resource.NewClusterRef(candidate.Ref)
	}
	namer := service.NewTargetNamer(refs)
	for i, ref := range refs {
		names[i] = namer.GetName(ref)
	}
	return format.FormatList(names)
}

func formatTarget(proposal service.Proposal, target service.ProposedTarget) string {
	ref := target.Cluster
	text := fmt.Sprintf("project: %s, location: %s, cluster: %s", quoteYAML(ref.Project), quoteYAML(ref.Location), quoteYAML(ref.Name))
	if ref.IsZero() {
		text = fmt.Sprintf("projects: %s, labels: {%s}", formatSequence(target.Projects), formatMapping(target.Labels, quoteYAML))
	}
	if text += ", schedule: " + GetScheduleName(proposal, target.TimeZone); target.Workloads {
		text += ", workloads: true"
	}
	return "{" + text + "}"
}

func formatSequence(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = quoteYAML(value)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// formatMapping returns the pairs of a YAML flow mapping, without the braces.
func formatMapping[V any](mapping map[string]V, formatValue func(V) string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		pairs = append(pairs, quoteYAML(key)+": "+formatValue(mapping[key]))
	}
	return strings.Join(pairs, ", ")
}

// quoteYAML quotes name if YAML would not parse it as a plain string.
func quoteYAML(name string) string {
	hasSpecialChar := strings.ContainsFunc(name, func(r rune) bool { return r != '-' && !unicode.IsLower(r) && !unicode.IsDigit(r) })
	if hasSpecialChar || strings.IndexFunc(name, unicode.IsLower) != 0 || slices.Contains([]string{"null", "true", "false"}, name) {
		return strconv.Quote(name)
	}
	return name
}
