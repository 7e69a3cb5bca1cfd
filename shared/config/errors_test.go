package config

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
)

func expectValidationErrors(t testing.TB, text string) ValidationErrors {
	t.Helper()
	c, err := Parse([]byte(text))
	errs, ok := errors.AsType[ValidationErrors](err)
	if !ok || c != nil || len(errs) == 0 {
		t.Fatalf("actual %v, %v; expected a nil config and ValidationErrors", c, err)
	}
	return errs
}

// invalidConfig is a config with exactly one error, whose position is marked with ‸.
type invalidConfig struct {
	text, message    string
	rejectedBySchema bool // the JSON Schema also rejects it
}

func listInvalidConfigs() map[string]invalidConfig {
	buildConfig := func(text string) string { return "version: 1\n" + text }
	buildSchedule := func(more string) string {
		return buildConfig("schedules:\n  office:\n    timezone: UTC\n    awake: Mon 07:00-20:00\n" + more)
	}
	buildNamedTarget := func(more string) string {
		return buildConfig("targets:\n  - project: p\n    location: us-east1\n    cluster: c\n" + more)
	}
	buildTarget := func(text string) string { return buildConfig("targets:\n  - " + text) }
	configs := map[string]invalidConfig{
		"empty file":        {"‸# nothing\n", "is empty", false},
		"not a mapping":     {"‸- a", "found a list", true},
		"no version":        {"‸targets: []", "version is missing", true},
		"later version":     {"version: ‸2", "upgrade curfew", true},
		"second document":   {buildConfig("‸---\nprotect: {labels: {env: prod}}"), "second YAML document", false},
		"tab":               {buildConfig("protect:\n‸\tlabels: {env: prod}"), "use spaces", false},
		"open bracket":      {buildConfig("targets: [a\nprotect‸: b"), "from line 2", false},
		"Markdown fence":    {"‸```yaml\nversion: 1", "remove the character", false},
		"version directive": {"‸%YAML 1.2\n---\nversion: 1", "remove the %YAML directive", false},
		"unknown anchor":    {buildConfig("targets: ‸*all"), "define the anchor", false},
		"control character": {buildConfig("# é‸\x00"), "remove the character", false},
		"duplicate key":     {buildConfig("targets: []\n‸targets: []"), "first defined at line 2", false},
		"template":          {buildConfig("schedules: {‸{ all }}"), "template", false},
		"merge of a scalar": {buildNamedTarget("    <<: ‸defaults"), `"<<"`, false},
		"terminal escape":   {buildConfig(`‸"\e[2J\n": 1`), `"\x1b[2J\n"`, true},

		"misspelled protect":         {buildConfig("‸protcet: {labels: {env: prod}}"), `did you mean "protect"`, true},
		"misspelled labels":          {buildConfig("protect: {‸label: {env: prod}}"), `did you mean "labels"`, true},
		"protect without labels":     {buildConfig("protect: {‸env: prod}"), "valid keys are labels", true},
		"null protect":               {buildConfig("‸protect:"), "would protect nothing", true},
		"empty protect":              {buildConfig("‸protect: {labels: {}}"), "would protect nothing", true},
		"empty merged protect":       {buildConfig("‸protect: {labels: {<<: {}}}"), "would protect nothing", false},
		"protect in a target":        {buildNamedTarget("    ‸protect: {labels: {env: prod}}"), "belongs in the top level", true},
		"protect in upper case":      {buildConfig("protect: {labels: {env: ‸Prod}}"), `did you mean "prod"`, true},
		"protect with a pattern":     {buildConfig("protect: {labels: {env: ‸prod.*}}"), "invalid label value", false},
		"protect with a nested list": {buildConfig("protect: {labels: {env: [prod, ‸[live]]}}"), "single value", true},
		"protect with no space":      {buildConfig("protect: {labels: {‸env:prod}}"), "space after the colon", true},
		"protect with no value":      {buildConfig("protect: {labels: {‸env: }}"), "has no value", true},
		"protect with a tag":         {buildConfig("protect:\n  labels:\n    env: ‸!dev"), "YAML tag", false},
		"label too long":             {buildConfig("protect: {labels: {env: ‸" + strings.Repeat("a", 64) + "}}"), "up to 63", true},
		"Kubernetes label":           {buildConfig("protect: {labels: {‸app.kubernetes.io/name: a}}"), "invalid label key", true},

		"misspelled zone":        {replaceFirst(buildSchedule(""), "UTC", "‸Europe/Berln"), `did you mean "Europe/Berlin"`, false},
		"empty zone":             {replaceFirst(buildSchedule(""), "UTC", `‸""`), "IANA name", true},
		"null zone":              {replaceFirst(buildSchedule(""), "timezone: UTC", "‸timezone:"), "IANA name", true},
		"no zone":                {buildConfig("schedules:\n  ‸a: {awake: Mon 07:00-20:00}"), "no timezone", true},
		"no kind":                {buildConfig("schedules:\n  ‸a: {timezone: UTC}"), "requires one of awake", true},
		"no windows":             {buildConfig("schedules:\n  a: {timezone: UTC, ‸awake: []}"), "add a window", true},
		"invalid schedule name":  {replaceFirst(buildSchedule(""), "office", `‸"=a\n"`), "invalid schedule name", false},
		"out-of-range time":      {replaceFirst(buildSchedule(""), "Mon 07:00", "‸Mon 25:00"), "not a time", true},
		"unquoted day list":      {replaceFirst(buildSchedule(""), "Mon 07:00-20:00", "[‸Mon,Wed 07:00-20:00]"), "in quotes", true},
		"ambiguous date":         {buildSchedule("    holidays: [‸03/04/2027]"), "YYYY-MM-DD", true},
		"out-of-range date":      {buildSchedule("    holidays: [‸2027-02-30]"), "out of range", false},
		"unknown calendar":       {buildSchedule("    public_holidays: ‸DE-BAY"), "DE-BY", true},
		"lead without unit":      {buildSchedule("    lead: ‸15"), "not a duration", true},
		"long lead":              {buildSchedule("    lead: ‸25h"), "longer than 1d", false},
		"two kinds":              {buildSchedule("    ‸sleep_at: Mon 20:00"), "both awake and sleep_at", true},
		"holidays with sleep_at": {buildConfig("schedules:\n  a: {timezone: UTC, sleep_at: Mon 20:00, ‸holidays: 2027-01-01}"), "no effect", true},
		"lead with any_of":       {buildSchedule("  b: {any_of: [office], ‸lead: 1h}"), "no effect", true},
		"empty any_of":           {buildSchedule("  b: {‸any_of: []}"), "list the schedules", true},
		"unknown member":         {buildSchedule("  b: {any_of: [‸india]}"), `one of ["office" "b"]`, false},
		"cycle":                  {buildConfig("schedules:\n  a: {any_of: [b]}\n  b: {any_of: [‸a]}"), "a -> b -> a", false},
		"sleep-only member":      {buildConfig("schedules:\n  a: {any_of: ‸[b]}\n  b: {timezone: UTC, sleep_at: Mon 20:00}"), "has sleep_at", false},
		"renamed schedule":       {buildSchedule("targets: [{projects: [p], labels: {a: b}, schedule: ‸offices}]"), `did you mean "office"`, false},

		"targets without dashes":          {buildConfig("targets:\n  ‸project: p"), "must be a list", true},
		"empty target":                    {buildTarget("‸{}"), "selects nothing", true},
		"name and labels":                 {buildTarget("‸{project: p, labels: {a: b}}"), "both by name and by labels", true},
		"no location":                     {buildTarget("‸{project: p, cluster: c}"), "has no location", true},
		"null location":                   {replaceFirst(buildNamedTarget(""), "location: us-east1", "‸location:"), "region or zone", true},
		"empty location":                  {replaceFirst(buildNamedTarget(""), "us-east1", `‸""`), "not a location", true},
		"wildcard location":               {replaceFirst(buildNamedTarget(""), "us-east1", `‸"-"`), "not a location", true},
		"malformed location":              {replaceFirst(buildNamedTarget(""), "us-east1", "‸us-east-1"), "not a location", true},
		"misspelled location key":         {replaceFirst(buildNamedTarget(""), "location", "‸locaton"), `did you mean "location"`, true},
		"project number":                  {replaceFirst(buildNamedTarget(""), "project: p", "project: ‸1234"), "not a project ID", true},
		"no labels":                       {buildTarget("‸{projects: [p]}"), "must opt in", true},
		"empty labels":                    {buildTarget("{projects: [p], ‸labels: {}}"), "must opt in", true},
		"empty merged labels":             {buildTarget("{projects: [p], ‸labels: {<<: {}}}"), "must opt in", false},
		"label with a period":             {buildTarget("{projects: [p], labels: {env: ‸dev.}}"), "invalid label value", false},
		"no projects":                     {buildTarget("‸{labels: {a: b}}"), "list the projects", true},
		"empty projects":                  {buildTarget("{‸projects: [], labels: {a: b}}"), "list the projects", true},
		"duplicate project":               {buildTarget("{projects: [p, ‸p], labels: {a: b}}"), "duplicate project", true},
		"duplicate cluster":               {buildNamedTarget("  - ‸{project: p, location: us-east1, cluster: c}"), "first defined at line 3", false},
		"duplicate labels":                {buildTarget("{projects: [p, q], labels: {a: b, c: d}}\n  - ‸{projects: [q], labels: {c: d, a: b}}"), "target at line 3", false},
		"null dry_run":                    {buildNamedTarget("    dry_run: ‸~"), "has no value", true},
		"invalid dry_run":                 {buildNamedTarget("    dry_run: ‸ture"), "true or false", true},
		"invalid drain":                   {buildNamedTarget("    drain: ‸false"), "graceful or skip", true},
		"negative grace":                  {buildNamedTarget("    grace: ‸-1h"), "not a duration", true},
		"pool name":                       {buildNamedTarget("    pools: {‸GPU: {skip: true}}"), "not a GKE name", true},
		"pool without settings":           {buildNamedTarget("    pools: {‸gpu: }"), "has no settings", true},
		"skip without a space":            {buildNamedTarget("    pools: {gpu: {‸skip:true}}"), `"skip: true"`, true},
		"negative size":                   {buildNamedTarget("    pools: {a: {night_size: ‸-1}}"), "from 0 to 1000", true},
		"size with a thousands separator": {buildNamedTarget("    pools: {a: {night_size: ‸1.000}}"), "must be an integer", false},
		"octal size":                      {buildNamedTarget("    pools: {a: {night_size: ‸010}}"), "without leading zeros", false},
		"zero fallback_size":              {buildNamedTarget("    pools: {a: {fallback_size: ‸0}}"), "from 1 to 1000", true},
		"size of a skipped pool":          {buildNamedTarget("    pools: {a: {skip: true, ‸night_size: 1}}"), "no effect", true},
		"error under an anchor":           {buildNamedTarget("    pools: {a: &x {restore: ‸all}, b: *x}"), "use size", true},
	}
	maps.Copy(configs, listInvalidEnvironments())
	return configs
}

func TestErrorsIncludePositionAndFix(t *testing.T) {
	for name, c := range listInvalidConfigs() {
		t.Run(name, func(t *testing.T) {
			before, after, _ := strings.Cut(c.text, "‸")
			lines := strings.Split(before, "\n")
			line, column := len(lines), 1+len([]rune(lines[len(lines)-1]))
			actual := expectValidationErrors(t, before+after)
			if len(actual) != 1 || actual[0].Line != line || actual[0].Column != column || !strings.Contains(actual[0].Message, c.message) {
				t.Errorf("actual:\n%v\nexpected one error at %d:%d with %q", actual, line, column, c.message)
			}
		})
	}
}

func TestAllErrorsAreReportedInFileOrder(t *testing.T) {
	var actual []int
	for _, e := range expectValidationErrors(t, replaceFirst(readSample(), "protect:", "protekt:", "Europe/Berlin", "Berlin", "20:00", "20:70",
		"europe-west3-a", "frankfurt", "  sandbox:", "  scratch:", "    lead: 20m", "    awake: []")) {
		actual = append(actual, e.Line)
	}
	if expected := []int{6, 7, 10, 31, 41, 45}; !slices.Equal(actual, expected) {
		t.Errorf("errors at lines %v, expected %v", actual, expected)
	}
}
