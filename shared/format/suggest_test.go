package format_test

import (
	"testing"

	"example.com/curfew/shared/format"
)

func TestFindClosestMatch(t *testing.T) {
	candidates := []string{"project", "projects", "protect", "night_size"}
	for input, expected := range map[string]string{
		"porject":   "project",
		"projectss": "projects",
		"PROTECT":   "protect",
		"nightSize": "night_size",
		"prosect":   "project", // on a tie, the first candidate is returned
		"owner":     "",
		"":          "",
	} {
		if actual, ok := format.FindClosestMatch(input, candidates); actual != expected || ok != (expected != "") {
			t.Errorf("FindClosestMatch(%q) = %q, %v; expected %q", input, actual, ok, expected)
		}
	}
}
