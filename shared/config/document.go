package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"example.com/curfew/shared/format"
)

// MaxSize is the maximum size of a config in bytes.
const MaxSize = 1 << 20

// TooLargeMessage is the validation error for a config that exceeds [MaxSize].
const TooLargeMessage = "the config is larger than 1 MiB: select clusters by labels, or share settings through anchors"

const (
	maxDepth        = 32      // nesting levels, with aliases expanded
	maxExpandedSize = 8 << 20 // bytes of keys and values, with aliases expanded
	maxScalarSize   = 256     // bytes in one key or value

	maxDirectives = 100
	// In flow style the YAML library allocates about 1 kB per separator, and a
	// function that runs out of memory while parsing cannot wake any cluster.
	maxSeparators = 60_000
)

// loadDocument returns the single YAML document in data. The returned tree is
// acyclic and within the limits, so it is safe to traverse and to quote in errors.
func loadDocument(data []byte) (*yaml.Node, error) {
	if len(data) > MaxSize {
		return nil, ValidationErrors{{1, 1, TooLargeMessage}}
	}
	text := format.DecodeYAMLText(data)
	// The YAML library takes quadratic time in the number of %TAG directives.
	if bytes.Count(text, []byte("%TAG")) > maxDirectives {
		return nil, ValidationErrors{{1, 1, fmt.Sprintf("more than %d %%TAG directives: remove them; custom tags are not supported", maxDirectives)}}
	}
	if countSeparators(text) > maxSeparators {
		return nil, ValidationErrors{{1, 1, fmt.Sprintf("more than %d keys and list items: select clusters by labels, or share settings through anchors", maxSeparators)}}
	}
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthFunc(checkDepth))))
	if err != nil {
		return nil, convertSyntaxError(text, err)
	}
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, ValidationErrors{{1, 1, `the config is empty: start it with "version: 1"`}}
		case errors.Is(err, io.EOF):
			var checker limitChecker
			checker.checkNode(root, 1)
			return root, checker.toError()
		case err != nil:
			return nil, convertSyntaxError(text, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, ValidationErrors{{document.Line, document.Column, `a second YAML document starts here: remove the "---" and merge the documents`}}
		default:
			root = document.Content[0]
		}
	}
}

// countSeparators returns an upper bound on the number of keys and list items, without parsing text.
func countSeparators(text []byte) (count int) {
	for _, separator := range []string{":", ",", "?", "[", "{", "- ", "-\t", "-\r", "-\n"} {
		count += bytes.Count(text, []byte(separator))
	}
	return count
}

var errTooDeep = fmt.Errorf("nesting is deeper than %d levels (a config needs at most 8)", maxDepth)

func checkDepth(depth int, _ *yaml.DepthContext) error {
	if depth > maxDepth {
		return errTooDeep
	}
	return nil
}

// convertSyntaxError adds a position and a suggested fix to an error of the
// YAML library, which has no error codes to select the suggestion by.
func convertSyntaxError(text []byte, err error) ValidationErrors {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return ValidationErrors{{1, 1, fmt.Sprintf("invalid YAML: %.200q", err)}}
	}
	line, column := cause.Mark.Line, cause.Mark.Column
	if line == 0 { // an invalid character is reported with a byte offset only
		before := text[:min(cause.Mark.Index, len(text))]
		line = 1 + bytes.Count(before, []byte("\n"))
		column = 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	}
	column = max(column, 1)
	hint := `check the indentation, and that each ":" and "-" is followed by a space`
	switch {
	case cause.Message == errTooDeep.Error():
		return ValidationErrors{{line, column, cause.Message}}
	case cause.Stage == yaml.ReaderStage:
		hint = "remove the character, and save the file as UTF-8"
	case isTabIndented(text, line):
		return ValidationErrors{{line, column, "this line is indented with a tab, which YAML does not allow: use spaces"}}
	case strings.Contains(cause.Message, "cannot start any token"):
		hint = "remove the character, or quote the value"
	case strings.Contains(cause.Message, "incompatible YAML document"):
		hint = "remove the %YAML directive"
	case strings.Contains(cause.Message, "anchor"):
		hint = "define the anchor with & before its first use"
	case strings.Contains(cause.ContextMsg, "flow"), strings.Contains(cause.ContextMsg, "quoted"):
		hint = fmt.Sprintf("check the brackets, commas and quotes starting from line %d", cause.ContextMark.Line)
	}
	return ValidationErrors{{line, column, fmt.Sprintf("invalid YAML (%.200q): %s", cause.Message, hint)}}
}

func isTabIndented(text []byte, lineNumber int) bool {
	for line := range bytes.Lines(text) {
		if lineNumber--; lineNumber == 0 {
			return bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t"))
		}
	}
	return false
}

// limitChecker enforces the size and depth limits on a tree. It follows aliases
// and stops at the first violation, which bounds its work and terminates on a cycle.
type limitChecker struct {
	validator
	expandedSize int
}

func (c *limitChecker) checkNode(node *yaml.Node, depth int) {
	c.expandedSize += 1 + len(node.Value)
	switch {
	case depth > maxDepth:
		c.addErrorf(node, "%v: check that no anchor contains its own alias", errTooDeep)
	case c.expandedSize > maxExpandedSize:
		c.addErrorf(node, "aliases expand the config to more than %d MiB: use fewer aliases, or select clusters by labels", maxExpandedSize>>20)
	case len(node.Value) > maxScalarSize:
		c.addErrorf(node, "%.32q... is longer than %d bytes: check the quotes and indentation, and that this file is a curfew config", node.Value, maxScalarSize)
	case node.Kind == yaml.AliasNode:
		c.checkNode(node.Alias, depth)
	}
	for _, child := range node.Content {
		if c.errorCount > 0 {
			return
		}
		c.checkNode(child, depth+1)
	}
}
