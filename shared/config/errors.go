package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxErrors bounds the time spent validating a file with many errors.
const maxErrors = 1000

// ValidationError is one error in a config. Line and Column are 1-based.
type ValidationError struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"` // the cause and a suggested fix, on one line
}

// String returns LINE:COLUMN: MESSAGE.
func (e ValidationError) String() string {
	return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message)
}

// ValidationErrors lists the errors of a config in file order.
type ValidationErrors []ValidationError

// Error returns one line per validation error.
func (errs ValidationErrors) Error() string {
	lines := make([]string, len(errs))
	for i, e := range errs {
		lines[i] = fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
	}
	return strings.Join(lines, "\n")
}

// validator reads YAML nodes and accumulates validation errors.
type validator struct {
	errorSet   map[ValidationError]bool // a set, because an error under an anchor recurs at each alias
	errorCount int                      // includes duplicates, which take as long to find
}

func (v *validator) addErrorf(node *yaml.Node, format string, args ...any) {
	if v.isAtErrorLimit() {
		return
	}
	if v.errorSet == nil {
		v.errorSet = map[ValidationError]bool{}
	}
	v.errorCount++
	v.errorSet[ValidationError{node.Line, node.Column, fmt.Sprintf(format, args...)}] = true
}

func (v *validator) isAtErrorLimit() bool { return v.errorCount >= maxErrors }

// toError returns the accumulated [ValidationErrors], or nil if there are none.
func (v *validator) toError() error {
	if v.errorCount == 0 {
		return nil
	}
	errs := ValidationErrors(slices.SortedFunc(maps.Keys(v.errorSet), func(a, b ValidationError) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	}))
	if v.isAtErrorLimit() {
		last := errs[len(errs)-1]
		last.Message = "too many errors: fix these, then validate again"
		errs = append(errs, last)
	}
	return errs
}
