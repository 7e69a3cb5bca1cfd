package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
)

// maxListedTargets limits the names in one cell of a table. JSON has no limit.
const maxListedTargets = 3

// FormatMoney formats amount in the currency of the price list.
func (e *Estimate) FormatMoney(amount float64) string { return formatMoney(amount, e.Prices.Currency) }

// FormattedAmounts is the text of a [MonthlyAmounts].
type FormattedAmounts struct{ Cost, Savings, Percentage string }

// FormatAmounts formats amounts, and appends "+" to those that are partly unpriced.
func (e *Estimate) FormatAmounts(amounts MonthlyAmounts) FormattedAmounts {
	text := FormattedAmounts{e.FormatMoney(amounts.MonthlyCost), e.FormatMoney(amounts.MonthlySavings), "0%"}
	if amounts.IsPartlyUnpriced {
		text.Cost, text.Savings = text.Cost+"+", text.Savings+"+"
	}
	if amounts.MonthlyCost > 0 {
		text.Percentage = formatDecimal(100*amounts.MonthlySavings/amounts.MonthlyCost, 0) + "%"
	}
	return text
}

// FormatSummary returns the total as one sentence.
func (e *Estimate) FormatSummary() string {
	total := e.FormatAmounts(e.Total)
	return fmt.Sprintf("Estimated savings: %s a month, %s of the %s that it costs to run %s all month%s.",
		total.Savings, total.Percentage, total.Cost, Formatter{}.FormatCount(len(e.Targets), "target"), e.formatErrorCount())
}

// FormatChange returns one sentence that compares the savings with those of previous.
func (e *Estimate) FormatChange(previous *Estimate) string {
	change, difference := "unchanged", e.Total.MonthlySavings-previous.Total.MonthlySavings
	if amount := e.FormatMoney(math.Abs(difference)); difference >= 0.005 {
		change = amount + " more than with the stored config"
	} else if difference <= -0.005 {
		change = amount + " less than with the stored config"
	}
	return fmt.Sprintf("Estimated savings: %s a month, %s%s.", e.FormatAmounts(e.Total).Savings, change, cmp.Or(e.formatErrorCount(), previous.formatErrorCount()))
}

func (e *Estimate) formatErrorCount() string {
	if len(e.Errors) == 0 {
		return ""
	}
	return " (incomplete: " + Formatter{}.FormatCount(len(e.Errors), "read") + " failed)"
}

// FormatPeriod describes the months that the estimate averages.
func (e *Estimate) FormatPeriod() string {
	if e.monthCount == 1 {
		return e.From.Format("January 2006")
	}
	return "Monthly average for the year from " + e.From.Format("2 Jan 2006")
}

// FormatTimeAsleep returns the percentage of a month in which target is asleep.
func (e *Estimate) FormatTimeAsleep(target TargetEstimate) string {
	return formatDecimal(100*target.AsleepHours*e.monthCount/e.getHours(), 0) + "%"
}

// FormatTargets returns the first names of refs, and the number of the others.
func (*Estimate) FormatTargets(refs []resource.Ref) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = ref.String()
	}
	return format.JoinTruncated(names, maxListedTargets, ", ")
}

// HasTeams reports whether any target has a team.
func (e *Estimate) HasTeams() bool {
	return slices.ContainsFunc(e.Teams, func(team GroupEstimate) bool { return team.Name != "" })
}

// Exclusion is one element of TargetEstimate.Exclusions, and the targets that have it.
type Exclusion struct {
	Reason  string
	Targets []resource.Ref
}

// ListTargetExclusions returns the exclusions that affect the most targets first.
func (e *Estimate) ListTargetExclusions() TruncatedRows[Exclusion] {
	var exclusions []Exclusion
	indexes := map[string]int{}
	for _, target := range e.Targets {
		for _, reason := range target.Exclusions {
			if _, exists := indexes[reason]; !exists {
				indexes[reason], exclusions = len(exclusions), append(exclusions, Exclusion{Reason: reason})
			}
			exclusions[indexes[reason]].Targets = append(exclusions[indexes[reason]].Targets, target.Target)
		}
	}
	slices.SortStableFunc(exclusions, func(x, y Exclusion) int { return cmp.Compare(len(y.Targets), len(x.Targets)) })
	return TruncateRows(exclusions)
}

// ListNotes returns the estimate's footnotes.
func (e *Estimate) ListNotes() []string {
	notes := append([]string{"The figures assume that the current sizes stay constant. Cost is that of running all month, without curfew."}, listPriceNotes(e.Prices, e.Exclusions)...)
	if len(e.Unpriced) > 0 {
		notes = append(notes, "Unpriced: "+strings.Join(e.Unpriced, ", ")+". Amounts marked + exclude them; use --prices to supply their prices.")
	}
	if slices.ContainsFunc(e.Targets, func(t TargetEstimate) bool { return t.Target.IsNamespace() && t.MonthlyCost == 0 }) {
		notes = append(notes, standardNamespaceNote)
	}
	return notes
}

// WriteHTML writes the estimate as one self-contained page, with no scripts or external resources.
func (e *Estimate) WriteHTML(out io.Writer) error {
	return writePage(out, "estimate.html", estimatePageData{e})
}

// estimatePageData is the data of estimate.html.
type estimatePageData struct{ *Estimate }

// amountCells holds the columns that all tables of the page share.
type amountCells struct {
	FormattedAmounts
	CostPercent, SavingsPercent float64 // the lengths of the bar and of its saved part
}

// BuildCells returns the cells of amounts, with a bar whose full length is maxCost.
func (p estimatePageData) BuildCells(amounts MonthlyAmounts, maxCost float64) amountCells {
	cells := amountCells{FormattedAmounts: p.FormatAmounts(amounts)}
	if amounts.MonthlyCost > 0 {
		cells.CostPercent, cells.SavingsPercent = toPercent(amounts.MonthlyCost/maxCost), toPercent(amounts.MonthlySavings/amounts.MonthlyCost)
	}
	return cells
}

// GetMaxCost returns the highest cost of a target, which is the length of a full bar.
func (p estimatePageData) GetMaxCost() (maxCost float64) {
	for _, target := range p.Targets {
		maxCost = max(maxCost, target.MonthlyCost)
	}
	return maxCost
}

// FormatRounded formats the amount of monthCount months without decimals, so that a large one fits its card.
func (p estimatePageData) FormatRounded(monthlyAmount, monthCount float64) string {
	return addCurrency(formatDecimal(monthlyAmount*monthCount, 0), p.Prices.Currency)
}
