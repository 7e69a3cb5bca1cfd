package config

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/schedule"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func mustParse(t testing.TB, text string) *Config {
	t.Helper()
	c, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("Parse failed:\n%v", err)
	}
	return c
}

func readSample() string { return string(must(os.ReadFile("testdata/v1/config.yaml"))) }

// scheduleBehavior holds a schedule's transitions in 2027, for comparison.
type scheduleBehavior struct {
	Name        string
	Transitions []schedule.Transition
	Wake        time.Time
}

func getBehavior(s *schedule.Schedule) scheduleBehavior {
	if s == nil {
		return scheduleBehavior{}
	}
	from := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	return scheduleBehavior{s.Name, s.ListTransitions(from, from.AddDate(1, 0, 0)), s.NextWake(from)}
}

func TestParseVersion1Sample(t *testing.T) {
	c := mustParse(t, readSample())
	expected := []*Target{
		{
			Line: 20, Cluster: must(cluster.Parse("pay-dev/europe-west3/dev")), Schedule: c.Schedules["berlin"], Grace: time.Hour,
			Pools: map[string]Pool{"gpu": {Skip: new(true)}, "cache": {Skip: new(false)}, "system": {NightSize: 1}, "main": {FallbackSize: 2}, "batch": {SizeOnly: true}},
		},
		{Line: 30, Cluster: must(cluster.Parse("pay-dev/europe-west3-a/dev")), Grace: time.Hour},
		{Line: 33, Projects: []string{"web-dev", "web-stg"}, Selector: LabelSelector{"env": {"dev"}}, Schedule: c.Schedules["shared"], Grace: 36 * time.Hour, SkipDrain: true, DryRun: true},
		{Line: 39, Projects: []string{"pay-dev"}, Selector: LabelSelector{"env": {"sandbox"}, "team": {"pay"}}, Schedule: c.Schedules["sandbox"]},
	}
	if diff := cmp.Diff(expected, c.Targets, cmpopts.IgnoreFields(Target{}, "PoolLines", "OwnSchedule"), cmp.Comparer(func(a, b *schedule.Schedule) bool { return a == b })); diff != "" {
		t.Errorf("targets (-expected +actual):\n%s", diff)
	}
	if diff := cmp.Diff(LabelSelector{"env": {"prod"}, "keep": {"true"}}, c.protectLabels); diff != "" {
		t.Errorf("protect (-expected +actual):\n%s", diff)
	}
	for _, w := range []struct{ schedule, after, expected string }{
		{"berlin", "2027-01-05", "2027-01-05T05:40:00Z"},
		{"berlin", "2027-01-06", "2027-01-07T05:40:00Z"}, // Epiphany, in Bavaria
		{"berlin", "2027-03-24", "2027-03-25T05:40:00Z"},
		{"berlin", "2027-12-24", "2028-01-03T05:40:00Z"},
		{"shared", "2027-01-09", "2027-01-09T16:15:00Z"}, // the default lead
		{"sandbox", "2027-01-05", "0001-01-01T00:00:00Z"},
	} {
		if actual := c.Schedules[w.schedule].NextWake(must(time.Parse(time.DateOnly, w.after))).Format(time.RFC3339); actual != w.expected {
			t.Errorf("%s wakes after %s at %s, expected %s", w.schedule, w.after, actual, w.expected)
		}
	}
}

// replaceFirst replaces the first occurrence of each old string. oldNew lists old and new strings in pairs.
func replaceFirst(text string, oldNew ...string) string {
	for pair := range slices.Chunk(oldNew, 2) {
		if !strings.Contains(text, pair[0]) {
			panic("substring not found: " + pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}

func TestFormatVariantsParseIdentically(t *testing.T) {
	original := readSample()
	encodeUTF16 := func(order unicode.Endianness) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(original))
	}
	expected := mustParse(t, original)
	for name, text := range map[string]string{
		"byte-order mark":                        "\ufeff" + original,
		"UTF-16LE":                               encodeUTF16(unicode.LittleEndian),
		"UTF-16BE":                               encodeUTF16(unicode.BigEndian),
		"Latin-1 comment":                        "# B\xfcro\n" + original,
		"byte-order mark and Latin-1 comment":    "\ufeff# B\xfcro\n" + original,
		"integers written as floats":             replaceFirst(original, "version: 1", "version: 1.0", "night_size: 1", "night_size: 1.0"),
		"CRLF":                                   strings.ReplaceAll(original, "\n", "\r\n"),
		"no-break spaces":                        strings.ReplaceAll(original, " ", "\u00a0"),
		"no final newline":                       strings.TrimSpace(original),
		"comments after tabs":                    strings.ReplaceAll(original, "\n", "\t# note\n"),
		"document markers":                       "---\n" + original + "---\n# nothing more\n",
		"JSON with tabs":                         string(must(json.Marshal(decodeAsJSON(original), jsontext.WithIndent("\t"), json.Deterministic(true)))),
		"one item for a list":                    replaceFirst(original, `["Mon-Fri 07:00-20:00"]`, "Mon-Fri 07:00-20:00", "[pay-dev]", "pay-dev"),
		"window with irregular case and spacing": replaceFirst(original, "Mon-Fri 07:00-20:00", "monday – WED, Thu,Fri 7:00 - 20:00"),
		"quoted dates":                           replaceFirst(original, "2027-03-24", `"2027-03-24"`, "2027-12-24..2027-12-31", `'2027-12-24 .. 2027-12-31'`),
		"quoted numbers":                         replaceFirst(original, "version: 1", `version: "1"`, "night_size: 1", `night_size: "1"`),
		"other booleans":                         replaceFirst(original, "dry_run: true", "dry_run: Yes", "skip: false", "skip: no", `keep: "true"`, "keep: True"),
		"empty collections":                      replaceFirst(original, "  india:\n", "  india:\n    holidays:\n", "    grace: 0\n", "    grace: 0\n    pools: {}\n"),
		"alias":                                  replaceFirst(original, "project: pay-dev", "project: &pay pay-dev", "[pay-dev]", "[*pay]"),
		"explicit keys override merged keys, and earlier merges override later ones": replaceFirst(original,
			"    lead: 20m\n", "    lead: 20m\n    <<: {lead: 1h}\n",
			"    grace: 0\n", "    <<: [{grace: 0}, {grace: 5h, drain: skip}]\n"),
	} {
		t.Run(name, func(t *testing.T) {
			diff := cmp.Diff(expected, mustParse(t, text), cmp.AllowUnexported(Config{}), cmpopts.IgnoreFields(Config{}, "index"),
				cmpopts.IgnoreFields(Target{}, "Line", "PoolLines"), cmp.Transformer("behavior", getBehavior))
			if diff != "" {
				t.Errorf("(-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestLabelValuesArePreservedVerbatim(t *testing.T) {
	for _, value := range []string{"0755", "1.10", "yes", "no", "true", "1e3", "0x1f", "1_000", "2027-01-05", "123456789012345678901234567890", "büro"} {
		c := mustParse(t, "version: 1\ntargets: [{projects: [p], labels: {k: "+value+"}}]")
		if actual := c.Targets[0].Selector["k"][0]; actual != value {
			t.Errorf("label value = %q, expected %q", actual, value)
		}
	}
}
