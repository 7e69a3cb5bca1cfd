package report

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/format"
)

var (
	//go:embed *.html
	templateFiles embed.FS
	//go:embed page.css
	pageCSS string
	// ThemeCSS defines the colors of the light and the dark scheme as CSS variables.
	//
	//go:embed theme.css
	ThemeCSS string
)

const (
	// trackWidth is the SVG viewBox width of a timeline. One unit is under a minute for a one-month period.
	trackWidth = 50_000
	// compactThreshold is the cluster count above which the page uses compact rows.
	compactThreshold = 24
	maxAxisLabels    = 8
)

// WriteHTML writes the report as one self-contained page, with no scripts or external resources.
func (r *Report) WriteHTML(out io.Writer) error {
	return writePage(out, "page.html", pageData{
		Formatter:        Formatter{r},
		IsCompact:        len(r.Clusters) > compactThreshold,
		TrackWidth:       trackWidth,
		LateWakeRows:     TruncateRows(r.LateWakes),
		HoldRows:         TruncateRows(r.Holds),
		ScaledUpPoolRows: TruncateRows(r.ScaledUpPools),
	})
}

func writePage[T any](out io.Writer, name string, data T) error {
	parsed, err := template.New(name).Funcs(template.FuncMap{
		"escape": format.EscapeControlChars, "formatInteger": FormatInteger,
		"getStyle": func() template.CSS { return template.CSS(ThemeCSS + pageCSS) },
	}).ParseFS(templateFiles, "layout.html", name)
	if err != nil {
		return err
	}
	return parsed.Execute(out, data)
}

// groupTable is one table of savings by group.
type groupTable struct {
	ID, Title string
	Groups    []Group
}

// ListGroupTables returns the tables that have rows, with the requested grouping first.
func (p pageData) ListGroupTables() []groupTable {
	tables := []groupTable{{"groups", p.GroupBy.GetTitle(), p.Groups}, {"kinds", "kind", p.Kinds}, {"projects", "project", p.Projects}, {"schedules", "schedule", p.Schedules}}
	return slices.DeleteFunc(tables, func(table groupTable) bool { return len(table.Groups) == 0 })
}

// pageData is the data of page.html.
type pageData struct {
	Formatter
	IsCompact        bool
	TrackWidth       int
	LateWakeRows     TruncatedRows[LateWake]
	HoldRows         TruncatedRows[Hold]
	ScaledUpPoolRows TruncatedRows[ScaledUpPool]
}

// getPosition returns the position of t in the period, from 0 to 1.
func (p pageData) getPosition(t time.Time) float64 { return t.Sub(p.From).Hours() / p.getHours() }

func toPercent(fraction float64) float64 { return math.Round(fraction*1e4) / 100 }

// axisLabel is a date or time on the timeline's axis.
type axisLabel struct {
	LeftPercent float64
	Text        string
	IsMinor     bool // hidden on narrow screens
}

// ListAxisLabels returns labels at multiples of a day, or of 6 hours if the period is at most 36 hours.
func (p pageData) ListAxisLabels() []axisLabel {
	stepDays := int(math.Ceil(p.getHours() / 24 / maxAxisLabels))
	t, layout := format.GetStartOfDay(p.From.In(p.location), 0), "Mon 2"
	getNext := func() time.Time { return t.AddDate(0, 0, stepDays) }
	switch {
	case p.getHours() <= 36:
		layout, getNext = "15:04", func() time.Time { return t.Add(6 * time.Hour) }
	case stepDays > 2:
		stepDays, layout = (stepDays+6)/7*7, "2 Jan"
		t = t.AddDate(0, 0, -(int(t.Weekday())+6)%7) // weeks start on Monday
	}
	var labels []axisLabel
	for ; p.getPosition(t) < 0.94; t = getNext() {
		if !t.Before(p.From) {
			labels = append(labels, axisLabel{LeftPercent: toPercent(p.getPosition(t)), Text: t.Format(layout)})
		}
	}
	for i := range labels {
		labels[i].IsMinor = len(labels) > 5 && i%2 == 1
	}
	return labels
}

// BuildPath returns one SVG path for all of c's spans in the selected phase.
// One path per phase keeps the page small for 1,000 clusters.
func (p pageData) BuildPath(c Cluster, selected phase) string {
	var path strings.Builder
	for _, s := range c.timeline {
		if s.phase == selected {
			left, right := math.Round(p.getPosition(s.From)*trackWidth), math.Round(p.getPosition(s.To)*trackWidth)
			fmt.Fprintf(&path, "M%.0f 0H%.0fV1H%.0fz", left, right, left)
		}
	}
	return path.String()
}

// marker is a span that is rendered as its own element, with a tooltip.
type marker struct {
	LeftPercent, WidthPercent float64
	IsFailure                 bool
	Tooltip                   string
}

// ListMarkers returns a marker for each off-schedule, late-wake and stuck-sleep span of c.
func (p pageData) ListMarkers(c Cluster) []marker {
	titles := map[phase]string{phaseOffSchedule: "Running outside schedule", phaseLateWake: "Late or incomplete wake", phaseStuckSleep: "Failed to sleep"}
	var markers []marker
	for _, s := range c.timeline {
		if title, ok := titles[s.phase]; ok {
			tooltip := strings.TrimSuffix(fmt.Sprintf("%s, %s to %s: %s", title, p.FormatTime(s.From), p.FormatTime(s.To), s.detail), ": ")
			markers = append(markers, marker{toPercent(p.getPosition(s.From)), toPercent(s.getHours() / p.getHours()), s.phase != phaseOffSchedule, tooltip})
		}
	}
	return markers
}

// metricCells holds the columns that all savings tables share.
type metricCells struct {
	NodeHours, VCPUHours, Estimate string
	WakeCounts
}

// FormatMetrics formats metrics for a savings table.
func (p pageData) FormatMetrics(metrics Metrics) metricCells {
	return metricCells{p.FormatHours(metrics.NodeHours), p.FormatHours(metrics.VCPUHours), p.FormatEstimate(metrics.Usage), metrics.Wakes}
}
