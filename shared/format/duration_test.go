package format_test

import (
	"strings"
	"testing"
	"time"

	"example.com/curfew/shared/format"
)

func TestParseAndFormatDuration(t *testing.T) {
	for _, c := range []struct {
		text      string
		expected  time.Duration
		formatted string
	}{
		{"0", 0, "0s"},
		{"0s", 0, "0s"},
		{"90m", 90 * time.Minute, "1h30m"},
		{" 2 h 30 m ", 150 * time.Minute, "2h30m"},
		{"1.5h", 90 * time.Minute, "1h30m"},
		{"0.1 Days", 144 * time.Minute, "2h24m"},
		{"2 hours", 2 * time.Hour, "2h"},
		{"1 hr 5 mins", 65 * time.Minute, "1h5m"},
		{"1w", 168 * time.Hour, "7d"},
		{"2 weeks 1 day", 360 * time.Hour, "15d"},
		{"3d", 72 * time.Hour, "3d"},
		{"1d12h", 36 * time.Hour, "1d12h"},
		{"2h0m5s", 2*time.Hour + 5*time.Second, "2h5s"},
		{"106751d23h47m16s", 9223372036 * time.Second, "106751d23h47m16s"},
	} {
		if actual, err := format.ParseDuration(c.text); actual != c.expected || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v; expected %v", c.text, actual, err, c.expected)
		}
		if actual := format.FormatDuration(c.expected); actual != c.formatted {
			t.Errorf("FormatDuration(%v) = %q, expected %q", c.expected, actual, c.formatted)
		}
	}
}

func TestFormatDurationRoundsAndPreservesSign(t *testing.T) {
	for d, expected := range map[time.Duration]string{-90 * time.Minute: "-1h30m", -time.Millisecond: "0s", 59600 * time.Millisecond: "1m"} {
		if actual := format.FormatDuration(d); actual != expected {
			t.Errorf("FormatDuration(%v) = %q, expected %q", d, actual, expected)
		}
	}
}

func TestParseDurationRejectsInvalidInput(t *testing.T) {
	for expected, texts := range map[string][]string{
		"is not a duration": {"", " ", "15", "-1h", "h", "1,5h", ".5h", "1.h", "1M", "1 month", "1y", "two hours", "30m1h", "1h1h", "1h30", "5ms"},
		"too long":          {"106752d", "15250.9w", "15250w6.9d", "106751d24h", "106751d23h47m17s", "99999999999999999999s"},
	} {
		for _, text := range texts {
			if actual, err := format.ParseDuration(text); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("ParseDuration(%q) = %v, %v; expected an error with %q", text, actual, err, expected)
			}
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for _, text := range []string{"1.5h", "2 weeks 1 day", "106751d23h47m16s", "1h0.25m"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		actual, err := format.ParseDuration(text)
		if err != nil {
			return
		}
		// The standard library accepts a subset of the syntax, and computes fractions in floating point.
		if expected, err := time.ParseDuration(text); actual < 0 || err == nil && (actual-expected).Abs() > time.Microsecond {
			t.Errorf("ParseDuration(%q) = %v, and time.ParseDuration returns %v", text, actual, expected)
		}
	})
}
