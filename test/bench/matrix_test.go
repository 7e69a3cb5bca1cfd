package bench

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	// limitedSize is the size of the fleet on which the functions also run under the deployed limits.
	limitedSize = 1000
	// monthDayCount is the number of earlier days with records, in the fleets whose targets have all slept.
	monthDayCount = 29
)

// matrix collects the time and the memory of each row in each column, for docs/performance.md.
type matrix struct {
	mu              sync.Mutex
	labels, columns []string
	cells           map[[2]string]string // by label and column
}

// column adds the measurements of one fleet to a table and to the matrix.
type column struct {
	table
	name   string
	matrix *matrix
}

func (c column) addUsage(label string, usage resourceUsage) {
	c.addRowf(label, "%s", usage)
	c.matrix.mu.Lock()
	defer c.matrix.mu.Unlock()
	if !slices.Contains(c.matrix.columns, c.name) {
		c.matrix.columns = append(c.matrix.columns, c.name)
	}
	if !slices.Contains(c.matrix.labels, label) {
		c.matrix.labels = append(c.matrix.labels, label)
	}
	c.matrix.cells[[2]string{label, c.name}] = fmt.Sprintf("%s, %.0f", formatDuration(usage.wallTime), usage.peakMiB)
}

// formatMarkdown returns a table in which the commands, the messages of each function and the pages are adjacent.
func (m *matrix) formatMarkdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "| Time, and peak MiB | %s |\n|---|%s\n", strings.Join(m.columns, " | "), strings.Repeat("---|", len(m.columns)))
	for _, prefix := range []string{"`curfew", "ScaleDown", "ScaleUp", "Audit", "Console"} {
		for _, label := range m.labels {
			if !strings.HasPrefix(label, prefix) {
				continue
			}
			fmt.Fprint(&text, "| ", label)
			for _, name := range m.columns {
				fmt.Fprint(&text, " | ", m.cells[[2]string{label, name}])
			}
			fmt.Fprintln(&text, " |")
		}
	}
	return text.String()
}

// measureStep runs measure in a subtest with its own table, which is printed when the step is complete.
func (m *matrix) measureStep(env matrixEnv, name string, isLimited bool, measure func(matrixEnv, column)) {
	columnName := fmt.Sprint(env.fleet.targetCount)
	if isLimited {
		if env.fleet.targetCount != limitedSize {
			return
		}
		name, columnName = name+",limited", columnName+", limited"
	}
	env.t.Run(name, func(t *testing.T) {
		env.t, env.isLimited = t, isLimited
		measure(env, column{newTable(t, groupTimed, fmt.Sprintf("seed %d, in real time", *fleetSeed)), columnName, m})
	})
}

// TestMatrix times each command, message and page on one generated fleet of each size.
func TestMatrix(t *testing.T) {
	skipUnlessSelected(t, groupTimed)
	results := &matrix{cells: map[[2]string]string{}}
	t.Cleanup(func() { fmt.Print("\n", results.formatMarkdown()) })
	for _, size := range []int{1, 60, limitedSize, 10_000} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			env := newMatrixEnv(t, size)
			results.measureStep(env, "first-report", false, matrixEnv.measureFirstReport)
			for _, isLimited := range []bool{false, true} {
				results.measureStep(env, "sweeps", isLimited, matrixEnv.measureSweeps)
			}
			if size <= maxSleepingTargets {
				env.addEarlierNights(monthDayCount)
			}
			for _, isLimited := range []bool{false, true} {
				results.measureStep(env, "pages", isLimited, matrixEnv.measurePages)
				results.measureStep(env, "messages", isLimited, matrixEnv.measureMessages)
			}
			results.measureStep(env, "commands", false, matrixEnv.measureCommands)
			// A batch mostly waits, so those of all sizes run together at the end. TestLimits has limited ones.
			t.Parallel()
			results.measureStep(env, "transitions", false, matrixEnv.measureTransitions)
		})
	}
}
