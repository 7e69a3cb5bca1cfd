package config

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
)

// repeatFormat concatenates n copies of format, in which %[1]d counts from 1 and %[2]d from 0.
func repeatFormat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i+1, i)
	}
	return text.String()
}

func listOversizedConfigs() map[string]invalidConfig {
	const schedules, leaf = "version: 1\nschedules:\n", "{timezone: UTC, awake: Mon 07:00-20:00}\n"
	return map[string]invalidConfig{
		"size":         {text: strings.Repeat("#", MaxSize+1), message: "larger than 1 MiB"},
		"brackets":     {text: strings.Repeat("[", maxSeparators), message: "deeper than 32"},
		"dashes":       {text: strings.Repeat("- ", maxSeparators), message: "deeper than 32"},
		"flow list":    {text: "[" + strings.Repeat("a,", maxSeparators) + "]", message: "more than 60000 keys and list items"},
		"block list":   {text: strings.Repeat("-\n", MaxSize/2), message: "more than 60000 keys and list items"},
		"alias chain":  {text: "a0: &a0 {}\n" + repeatFormat(100, "a%[1]d: &a%[1]d {<<: *a%[2]d}\n"), message: "deeper than 32"},
		"alias cycle":  {text: "a: &a {<<: *a}", message: "its own alias"},
		"alias bomb":   {text: "a0: &a0 x\n" + repeatFormat(20, "a%[1]d: &a%[1]d ["+strings.Repeat("*a%[2]d,", 9)+"]\n"), message: "more than 8 MiB"},
		"directives":   {text: repeatFormat(1000, "%%TAG !t%[1]d! x\n"), message: "more than 100 %TAG"},
		"long value":   {text: "version: " + strings.Repeat("x", MaxSize/2), message: "longer than 256 bytes"},
		"many labels":  {text: "version: 1\ntargets: [{projects: p, labels: {" + repeatFormat(65, "k%[1]d: v,") + "}}]", message: "more than 64 labels"},
		"label lists":  {text: "version: 1\ntargets: [{projects: [" + repeatFormat(2000, "p%[1]d,") + "], labels: {k: [" + repeatFormat(64, "v%[1]d,") + "]}}]", message: "more than 100000 combinations"},
		"many members": {text: schedules + repeatFormat(65, " s%[1]d: "+leaf) + " all: {any_of: [" + repeatFormat(65, "s%[1]d,") + "]}", message: "more than 64 schedules"},
		"any_of chain": {text: schedules + repeatFormat(40, " s%[2]d: {any_of: s%[1]d}\n") + " s40: " + leaf, message: "more than 32 schedules"},
		"many errors":  {text: repeatFormat(5000, "k%[1]d: v\n"), message: "too many errors"},
	}
}

func TestLimits(t *testing.T) {
	for name, c := range listOversizedConfigs() {
		t.Run(name, func(t *testing.T) {
			actual := expectValidationErrors(t, c.text)
			if last := actual[len(actual)-1].Message; !strings.Contains(last, c.message) || len(last) > 200 || len(actual) > maxErrors+1 {
				t.Errorf("%d errors, ending in %.300q; expected %q", len(actual), last, c.message)
			}
		})
	}
	t.Run("a file of MaxSize is accepted", func(t *testing.T) {
		text := buildNamedConfig(10_000)
		if c := mustParse(t, text+strings.Repeat("#", MaxSize-len(text))); len(c.Targets) != 10_000 {
			t.Errorf("read %d targets", len(c.Targets))
		}
	})
}

// buildNamedConfig returns a config that names n clusters.
func buildNamedConfig(n int) string {
	return buildMixedConfig(0) + repeatFormat(n, "- project: web-dev\n  location: europe-west3\n  cluster: c%[1]d\n  schedule: office\n")
}

// buildMixedConfig returns a config of n targets, half of them by name.
func buildMixedConfig(n int) string {
	return "version: 1\nschedules:\n  office: {timezone: Europe/Berlin, awake: Mon-Fri 07:00-20:00}\ntargets:\n" + repeatFormat(n/2, `
- {project: web-dev, location: europe-west3, cluster: c%[1]d, schedule: office, pools: {gpu: {skip: true}}}
- {projects: [web-dev], labels: {env: dev, team: t%[1]d}, schedule: office}
`)
}

func BenchmarkParse(b *testing.B) {
	texts := map[string]string{"1000 targets": buildMixedConfig(1000), "10000 targets": buildNamedConfig(10_000)}
	for name, c := range listOversizedConfigs() {
		texts["reject "+name] = c.text
	}
	for name, text := range texts {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Parse([]byte(text)); (err != nil) != strings.HasPrefix(name, "reject") {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(readSample())
	f.Add(readEnvironments())
	for _, c := range listInvalidConfigs() {
		f.Add(strings.Replace(c.text, "‸", "", 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse([]byte(text))
		if err != nil {
			for _, e := range expectValidationErrors(t, text) {
				if e.Line < 1 || e.Column < 1 || e.Message == "" || strings.ContainsFunc(e.Message, unicode.IsControl) {
					t.Errorf("error %q has no position, or contains a control character", e)
				}
			}
			return
		}
		for name, s := range c.Schedules {
			if getBehavior(s).Name != name {
				t.Errorf("schedule %q was not built", name)
			}
		}
		for _, target := range c.Targets {
			if target.Name != "" {
				continue
			}
			ref, labels := target.Cluster, target.Selector.NewMatchingLabels()
			if ref.IsZero() {
				ref.Project = target.Projects[0]
			}
			if actual := c.Select(ref, labels); !actual.Includes(target) && !target.Exclude.Matches(ref.Name, labels) {
				t.Errorf("the target at line %d does not select its own cluster", target.Line)
			}
		}
	})
}
