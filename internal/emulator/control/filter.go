package control

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// filter is a parsed expression in the Logging query language.
type filter func(entry Resource) bool

var filterToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|=~|[<>!]=|[\w.@/-]+|\S`)

// parseFilter parses comparisons, log_id, NOT, OR, AND and parentheses. As in
// Logging, OR has higher precedence than AND, and AND is optional.
func parseFilter(text string) (filter, error) {
	p := filterParser{tokens: filterToken.FindAllString(text, -1)}
	f := p.parseAnd()
	if p.failed || len(p.tokens) > 0 {
		return nil, newInvalidError("The filter is invalid or not supported by the emulator: %s", text)
	}
	return f, nil
}

type filterParser struct {
	tokens []string
	failed bool
}

func (p *filterParser) nextToken() (token string) {
	if len(p.tokens) == 0 {
		p.failed = true
		return ""
	}
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

func (p *filterParser) acceptToken(token string) bool {
	return len(p.tokens) > 0 && p.tokens[0] == token && p.nextToken() != ""
}

func (p *filterParser) expectToken(token string) { p.failed = !p.acceptToken(token) || p.failed }

func (p *filterParser) parseValue() string {
	token := p.nextToken()
	if text, err := strconv.Unquote(token); err == nil {
		return text
	}
	return token
}

func (p *filterParser) parseAnd() filter {
	var parts []filter
	for len(p.tokens) > 0 && p.tokens[0] != ")" {
		if len(parts) > 0 {
			p.acceptToken("AND")
		}
		parts = append(parts, p.parseOr())
	}
	return func(e Resource) bool { return !slices.ContainsFunc(parts, func(f filter) bool { return !f(e) }) }
}

func (p *filterParser) parseOr() filter {
	parts := []filter{p.parseTerm()}
	for p.acceptToken("OR") {
		parts = append(parts, p.parseTerm())
	}
	return func(e Resource) bool { return slices.ContainsFunc(parts, func(f filter) bool { return f(e) }) }
}

func (p *filterParser) parseTerm() filter {
	switch {
	case p.acceptToken("NOT"):
		f := p.parseTerm()
		return func(e Resource) bool { return !f(e) }
	case p.acceptToken("("):
		defer p.expectToken(")")
		return p.parseAnd()
	case p.acceptToken("log_id"):
		p.expectToken("(")
		defer p.expectToken(")")
		suffix := "/logs/" + url.PathEscape(p.parseValue())
		return func(e Resource) bool { return strings.HasSuffix(e.GetString("logName"), suffix) }
	}
	field := p.nextToken()
	isMatch := p.parseComparison(field, p.nextToken(), p.parseValue())
	return func(e Resource) bool { return e.Get(field) != nil && isMatch(e.GetString(field)) }
}

func (p *filterParser) parseComparison(field, operator, expected string) func(actual string) bool {
	switch operator {
	case ":":
		return func(actual string) bool { return strings.Contains(strings.ToLower(actual), strings.ToLower(expected)) }
	case "=~":
		pattern, err := regexp.Compile(expected)
		p.failed = p.failed || err != nil
		return pattern.MatchString
	}
	signs, known := map[string][]int{"=": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}[operator]
	p.failed = p.failed || !known
	return func(actual string) bool { return slices.Contains(signs, compareValues(field, actual, expected)) }
}

func compareValues(field, a, b string) int {
	switch field {
	case "timestamp":
		first, _ := time.Parse(time.RFC3339, a) // an invalid timestamp sorts first
		second, _ := time.Parse(time.RFC3339, b)
		return first.Compare(second)
	case "severity":
		levels := []string{"DEFAULT", "DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL"}
		return cmp.Compare(slices.Index(levels, a), slices.Index(levels, b))
	}
	return cmp.Compare(strings.ToLower(a), strings.ToLower(b))
}
