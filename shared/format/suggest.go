package format

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// FindClosestMatch returns the first of candidates with the smallest
// case-insensitive edit distance to input. It returns false if every distance is
// too large for a typo. Use the result only in error messages, never as input.
func FindClosestMatch(input string, candidates []string) (string, bool) {
	input = strings.ToLower(input)
	closest, maxDistance := "", min(1+len(input)/3, 4)
	for _, candidate := range candidates {
		if max(len(candidate)-len(input), len(input)-len(candidate)) > maxDistance {
			continue
		}
		if distance := levenshtein.ComputeDistance(input, strings.ToLower(candidate)); distance <= maxDistance {
			closest, maxDistance = candidate, distance-1
		}
	}
	return closest, closest != ""
}
