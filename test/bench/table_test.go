package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

var selectedGroup = flag.String("measure", "", "the `GROUP` of measurements to run: emulated, scripts, limits or timed; requires Linux")

// group is a set of measurements with the same sensitivity to other load on the machine.
type group string

const (
	groupEmulated group = "emulated" // in emulated time, so load does not change the results
	groupScripts  group = "scripts"  // gcloud, which mostly waits for operations
	groupLimits   group = "limits"   // function processes that mostly wait for their CPU quota
	groupTimed    group = "timed"    // in real time, on idle cores
)

// table collects the result rows of one measurement.
type table struct {
	lines *strings.Builder
}

func skipUnlessSelected(t *testing.T, g group) {
	if *selectedGroup != string(g) {
		t.Skip("run scripts/bench.sh")
	}
}

// newTable skips the test unless -measure selects g, and prints the table when the test ends.
func newTable(t *testing.T, g group, title string) table {
	skipUnlessSelected(t, g)
	lines, start, initialLoad := new(strings.Builder), time.Now(), readLoadAverage()
	t.Cleanup(func() {
		// One write keeps the tables of concurrent processes apart.
		var text strings.Builder
		fmt.Fprintf(&text, "\n%s: %s (took %s; load %s, then %s)\n", t.Name(), title, time.Since(start).Round(time.Second), initialLoad, readLoadAverage())
		w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		fmt.Fprint(w, lines)
		w.Flush()
		fmt.Print(&text)
	})
	return table{lines}
}

// addTarget adds a measurement with its target, and whether the target was met.
func (t table) addTarget(label, measurement, target string, met bool) {
	result := "MISSED"
	if met {
		result = "met"
	}
	fmt.Fprintf(t.lines, "  %s\t%s\t%s [target: %s]\n", result, label, measurement, target)
}

// addDurationTarget adds a duration whose target is to be below limit.
func (t table) addDurationTarget(label string, measured, limit time.Duration, detail string) {
	t.addTarget(label, formatDuration(measured)+detail, "under "+limit.String(), measured < limit)
}

// addLowerBoundTarget adds a duration whose target is to exceed lowerBound by at most percent.
func (t table) addLowerBoundTarget(label string, measured, lowerBound time.Duration, percent float64) {
	over := 100 * (measured.Seconds()/lowerBound.Seconds() - 1)
	t.addTarget(label, fmt.Sprintf("%s, %.1f%% above the lower bound of %s", formatDuration(measured), over, formatDuration(lowerBound)), fmt.Sprintf("%g%%", percent), over <= percent)
}

// addRowf adds a measurement that has no target.
func (t table) addRowf(label, format string, args ...any) {
	fmt.Fprintf(t.lines, "  \t%s\t%s\n", label, fmt.Sprintf(format, args...))
}

func formatDuration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func computeMedian(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func readLoadAverage() string {
	text, _ := os.ReadFile("/proc/loadavg") // informational, so errors are ignored
	minute, _, _ := strings.Cut(string(text), " ")
	return minute
}

func expectNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
