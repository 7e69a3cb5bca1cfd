package format

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

type durationUnit struct {
	symbol string
	length time.Duration
	names  string // a pattern for the other spellings
}

var (
	durationUnits = [...]durationUnit{
		{"w", 7 * 24 * time.Hour, "w|weeks?"},
		{"d", 24 * time.Hour, "d|days?"},
		{"h", time.Hour, "h|hrs?|hours?"},
		{"m", time.Minute, "mins?|minutes?"}, // not M, which could mean months
		{"s", time.Second, "s|secs?|seconds?"},
	}
	durationPattern = compileDurationPattern()
)

// compileDurationPattern returns a pattern that captures the integer and the fraction of each unit.
func compileDurationPattern() *regexp.Regexp {
	var terms strings.Builder
	for _, u := range durationUnits {
		fmt.Fprintf(&terms, `(?:(\d+)(?:\.(\d{1,9}))? ?(?:%s|(?i:%s)) ?)?`, u.symbol, u.names)
	}
	return regexp.MustCompile("^" + terms.String() + "$")
}

// ParseDuration parses "0", or weeks, days, hours, minutes and seconds in that order:
// 90m, 1.5h, 1h30m, 1w, "2 hours". A day is always 24 hours. The result is never negative.
func ParseDuration(text string) (time.Duration, error) {
	trimmed := strings.TrimSpace(text)
	if trimmed == "0" {
		return 0, nil
	}
	match := durationPattern.FindStringSubmatch(trimmed)
	if match == nil || trimmed == "" {
		return 0, fmt.Errorf(`%.64q is not a duration: use numbers with the units w, d, h, m or s, such as 90m, 1.5h, 3d or "2 hours"`, text)
	}
	var total time.Duration
	for i, u := range durationUnits {
		integerDigits, fractionDigits := match[2*i+1], match[2*i+2]
		if integerDigits == "" {
			continue
		}
		billionths, _ := strconv.ParseInt((fractionDigits + "000000000")[:9], 10, 64)
		fraction := time.Duration(billionths) * (u.length / time.Second)
		n, err := strconv.ParseInt(integerDigits, 10, 64)
		if remaining := math.MaxInt64 - total - fraction; err != nil || remaining < 0 || n > int64(remaining/u.length) {
			return 0, fmt.Errorf("duration %.64q is too long: the maximum is about 292 years", text)
		}
		total += time.Duration(n)*u.length + fraction
	}
	return total, nil
}

// FormatDuration rounds d to the nearest second and omits zero units, as in 2h30m
// or 3d. [ParseDuration] accepts the result unless d is negative.
func FormatDuration(d time.Duration) string {
	remainder := d.Abs().Round(time.Second)
	if remainder == 0 {
		return "0s"
	}
	var text strings.Builder
	if d < 0 {
		text.WriteByte('-')
	}
	for _, u := range durationUnits[1:] { // 30d is easier to read than 4w2d
		if n := int64(remainder / u.length); n > 0 {
			fmt.Fprintf(&text, "%d%s", n, u.symbol)
		}
		remainder %= u.length
	}
	return text.String()
}
