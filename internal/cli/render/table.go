// Package render formats results as text and tables for a terminal. It escapes control
// characters, so that labels, reasons and API errors cannot inject escape sequences.
package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/service"
)

// WriteLinef writes one formatted line.
func WriteLinef(out io.Writer, template string, args ...any) {
	fmt.Fprintln(out, format.EscapeControlChars(fmt.Sprintf(template, args...)))
}

// WriteHeadingf writes an empty line followed by one formatted line.
func WriteHeadingf(out io.Writer, template string, args ...any) {
	fmt.Fprintln(out)
	WriteLinef(out, template, args...)
}

// Table is rows of cells that are written in aligned columns.
type Table [][]string

// AddRow appends a row.
func (t *Table) AddRow(cells ...string) { *t = append(*t, cells) }

// Write writes each row, prefixed with indent.
func (t Table) Write(out io.Writer, indent string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = format.EscapeControlChars(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // writes to a strings.Builder cannot fail
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(out, indent+strings.TrimRight(line, " \n"))
	}
}

// WriteSection writes title and the indented rows, or nothing if the table is empty.
func (t Table) WriteSection(out io.Writer, title string) {
	if len(t) > 0 {
		WriteHeadingf(out, "%s", title)
		t.Write(out, "  ")
	}
}

// withoutEmptyColumns drops each column that is empty below the header row, and writes the other empty cells as "-".
func (t Table) withoutEmptyColumns() Table {
	result := make(Table, len(t))
	for column := range t[0] {
		if slices.ContainsFunc(t[1:], func(row []string) bool { return row[column] != "" }) {
			for i, row := range t {
				result[i] = append(result[i], FormatCell(row[column]))
			}
		}
	}
	return result
}

// FormatCell returns cell, or "-" if it is empty.
func FormatCell(cell string) string { return cmp.Or(cell, "-") }

// NewOutcomeTable returns a row for each outcome.
func NewOutcomeTable(outcomes []service.Outcome) (table Table) {
	for _, outcome := range outcomes {
		table.AddRow(outcome.Target.String(), outcome.Message)
	}
	return table
}

// newMessageTable returns a single-column table.
func newMessageTable(messages []string) Table { return slices.Collect(slices.Chunk(messages, 1)) }

// addConditions appends a row with title for each condition.
func (t *Table) addConditions(title string, conditions []service.Condition) {
	for _, condition := range conditions {
		t.AddRow(title, condition.String())
	}
}
