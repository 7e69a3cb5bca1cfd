package control

import (
	"regexp"
	"slices"
	"strings"
)

// The emulator supports only conditions that are a disjunction of these terms.
var (
	prefixTerm  = regexp.MustCompile(`^resource\.name\.startsWith\("([^"]*)"\)$`)
	listTerm    = regexp.MustCompile(`^resource\.name in \[("[^"]*"(,\s*"[^"]*")*)\]$`)
	projectTerm = regexp.MustCompile(`^resource\.service == "cloudresourcemanager\.googleapis\.com"$`)
)

func (b Binding) listTerms() (terms []string) {
	for term := range strings.SplitSeq(b.Condition.Expression, "||") {
		terms = append(terms, strings.TrimSpace(term))
	}
	return terms
}

func (b Binding) hasSupportedCondition() bool {
	return b.Condition.Expression == "" || !slices.ContainsFunc(b.listTerms(), func(term string) bool {
		return !prefixTerm.MatchString(term) && !listTerm.MatchString(term) && !projectTerm.MatchString(term)
	})
}

func (b Binding) appliesTo(resource string) bool {
	return b.Condition.Expression == "" || slices.ContainsFunc(b.listTerms(), func(term string) bool {
		if match := prefixTerm.FindStringSubmatch(term); match != nil {
			return strings.HasPrefix(resource, match[1])
		}
		isProject := strings.Count(resource, "/") == 1
		return projectTerm.MatchString(term) && isProject || listTerm.MatchString(term) && strings.Contains(term, `"`+resource+`"`)
	})
}
