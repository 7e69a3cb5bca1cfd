package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/report/price"
)

// maxDisplayedRows limits the holds, late wakes and scaled-up pools in tables and HTML. JSON has no limit.
const maxDisplayedRows = 10

const standardNamespaceNote = "A namespace on a Standard cluster saves money only when nodes are removed, and those count for the cluster."

// Formatter formats a report's values identically for the terminal and the HTML page.
type Formatter struct{ *Report }

var numberPrinter = message.NewPrinter(language.English)

func formatDecimal(value float64, precision int) string {
	return numberPrinter.Sprintf("%.*f", precision, value)
}

// FormatInteger returns value with thousands separators.
func FormatInteger(value int) string { return numberPrinter.Sprint(value) }

// FormatHours uses one decimal place for values below 100, and none otherwise.
func (Formatter) FormatHours(hours float64) string {
	if hours > 0 && hours < 100 {
		return formatDecimal(hours, 1)
	}
	return formatDecimal(hours, 0)
}

// FormatEstimate returns "unpriced" if usage has no estimate, and appends "+" if it is partly unpriced.
func (f Formatter) FormatEstimate(usage Usage) string {
	return formatUsageCost(usage, f.Prices.Currency)
}

func formatUsageCost(usage Usage, currency string) string {
	switch {
	case usage.Estimate == nil:
		return "unpriced"
	case usage.isPartlyUnpriced():
		return formatMoney(*usage.Estimate, currency) + "+"
	}
	return formatMoney(*usage.Estimate, currency)
}

func formatMoney(amount float64, currency string) string {
	return addCurrency(formatDecimal(amount, 2), currency)
}

func addCurrency(number, currency string) string {
	if currency == "USD" {
		return "$" + number
	}
	return number + " " + currency
}

// GetTargetNoun returns "cluster" if every target in the report is one, and otherwise "target".
func (f Formatter) GetTargetNoun() string {
	if slices.ContainsFunc(f.Clusters, func(c Cluster) bool { return !c.Target.IsZero() }) {
		return "target"
	}
	return "cluster"
}

// FormatActor returns the actor of hold, and whether it is verified.
func (Formatter) FormatActor(hold Hold) string {
	return audit.Origin{Actor: hold.Actor, Verified: hold.Verified}.FormatActor()
}

// FormatTimeAsleep returns the percentage of their managed time in which clusters were asleep.
func (Formatter) FormatTimeAsleep(clusters ...Cluster) string {
	var asleepHours, managedHours float64
	for _, c := range clusters {
		asleepHours, managedHours = asleepHours+c.AsleepHours, managedHours+c.ManagedHours
	}
	if managedHours == 0 {
		return "0%"
	}
	return formatDecimal(100*asleepHours/managedHours, 0) + "%"
}

// FormatTotalTimeAsleep is [Formatter.FormatTimeAsleep] for all clusters.
func (f Formatter) FormatTotalTimeAsleep() string { return f.FormatTimeAsleep(f.Clusters...) }

// FormatTime formats t in the report's time zone.
func (f Formatter) FormatTime(t time.Time) string { return t.In(f.location).Format("Mon 2 Jan 15:04") }

// FormatPeriod formats the report's period, as inclusive dates if it consists of whole days.
func (f Formatter) FormatPeriod() string {
	from, to, layout := f.From.In(f.location), f.To.In(f.location), "Mon 2 Jan 2006 15:04"
	if from.Equal(format.GetStartOfDay(from, 0)) && to.Equal(format.GetStartOfDay(to, 0)) && from.Before(to) {
		to, layout = to.AddDate(0, 0, -1), "2 Jan 2006"
	}
	return fmt.Sprintf("%s to %s (%s)", from.Format(layout), to.Format(layout), f.location)
}

// FormatCount returns, for example, "1 cluster" or "1,000 clusters".
func (Formatter) FormatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return FormatInteger(count) + " " + noun
}

// FormatName returns name, or "(none)" if it is empty.
func (Formatter) FormatName(name string) string { return cmp.Or(name, "(none)") }

// FormatHoldTargets returns the name of a hold's single target, or the number of its targets.
func (f Formatter) FormatHoldTargets(hold Hold) string {
	targets := hold.ListTargets()
	switch {
	case len(targets) == 1:
		return targets[0].String()
	case hold.Targets == nil:
		return f.FormatCount(len(targets), "cluster")
	}
	return f.FormatCount(len(targets), "target")
}

// FormatDelay formats the time from the wake's deadline until its nodes were running.
func (Formatter) FormatDelay(wake LateWake) string {
	if wake.NodesRunningAt.IsZero() {
		return "not completed"
	}
	return format.FormatDuration(max(wake.NodesRunningAt.Sub(wake.Deadline).Round(time.Minute), time.Minute)) + " late"
}

// ListNotes returns the report's footnotes: price source, exclusions and caveats.
func (f Formatter) ListNotes() []string {
	notes := listPriceNotes(f.Prices, f.Exclusions)
	if len(f.Unpriced) > 0 {
		hours := f.FormatHours(f.Total.UnpricedNodeHours) + " node-hours"
		if f.Total.UnpricedResourceHours > 0 {
			hours += ", " + f.FormatHours(f.Total.UnpricedResourceHours) + " hours of other resources"
		}
		notes = append(notes, fmt.Sprintf("Unpriced: %s (%s). Estimates marked + exclude them; use --prices to supply their prices.", strings.Join(f.Unpriced, ", "), hours))
	}
	if slices.ContainsFunc(f.Clusters, func(c Cluster) bool { return c.Target.IsNamespace() && c.ResourceHours == 0 }) {
		notes = append(notes, standardNamespaceNote)
	}
	if f.Total.ReservedNodeHours > 0 {
		var names []string
		for _, c := range f.Clusters {
			if c.ReservedNodeHours > 0 {
				names = append(names, c.Cluster.String())
			}
		}
		notes = append(notes, fmt.Sprintf("%s of the node-hours saved no money, because their pools use a specific reservation, which is also billed while unused (%s).",
			f.FormatHours(f.Total.ReservedNodeHours), format.JoinTruncated(names, maxDisplayedRows, ", ")))
	}
	if shortHours := f.Total.ShortNodeHours; shortHours >= 0.05 {
		notes = append(notes, fmt.Sprintf("%s of the saved node-hours were caused by late or incomplete wakes.", f.FormatHours(shortHours)))
	}
	return append(notes, f.Caveats...)
}

func listPriceNotes(prices price.Metadata, exclusions []string) []string {
	return []string{
		fmt.Sprintf("Costs are estimates, based on %s as of %s.", cmp.Or(prices.Source, "prices"), prices.Date),
		"They exclude " + strings.Join(exclusions, "; ") + ".",
	}
}

// TruncatedRows holds the displayed rows of a list and the number of omitted rows.
type TruncatedRows[T any] struct {
	Rows         []T
	OmittedCount int
}

// TruncateRows keeps the first maxDisplayedRows rows.
func TruncateRows[T any](rows []T) TruncatedRows[T] {
	count := min(len(rows), maxDisplayedRows)
	return TruncatedRows[T]{rows[:count], len(rows) - count}
}
