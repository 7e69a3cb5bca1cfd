package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"example.com/curfew/shared/format"
)

// The read functions in this file add a validation error if a node has an invalid value.
// A nil node represents an omitted key: it yields the zero value and no error.

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	node = resolveAlias(node)
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// isEmpty reports whether node is null, [] or {}.
func isEmpty(node *yaml.Node) bool {
	return isNull(node) || resolveAlias(node).Kind != yaml.ScalarNode && len(resolveAlias(node).Content) == 0
}

// describeNode returns the kind of a collection or the quoted value of a scalar, for error messages.
func describeNode(node *yaml.Node) string {
	switch node = resolveAlias(node); node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return strconv.Quote(node.Value)
	}
}

// listItems returns the items of a list. Null is treated as an empty list, and any other node as a single item.
func listItems(node *yaml.Node) []*yaml.Node {
	switch {
	case node == nil || isNull(node):
		return nil
	case resolveAlias(node).Kind == yaml.SequenceNode:
		return resolveAlias(node).Content
	default:
		return []*yaml.Node{node}
	}
}

// readString returns the source text of a scalar, regardless of its YAML type.
func (v *validator) readString(node *yaml.Node, fieldName string) (string, bool) {
	if node == nil || v.isAtErrorLimit() {
		return "", false
	}
	switch value := resolveAlias(node); {
	case value.Kind != yaml.ScalarNode:
		v.addErrorf(node, "%s must be a single value, found %s", fieldName, describeNode(node))
	case isNull(value):
		v.addErrorf(node, "%s has no value: set one, or remove it", fieldName)
	case !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!timestamp"}, value.ShortTag()):
		v.addErrorf(node, "%s has the unsupported YAML tag %.64q: remove the tag", fieldName, value.Tag)
	default:
		return strings.TrimSpace(value.Value), true
	}
	return "", false
}

// readValue parses a scalar with parse, and reports a parse error at node.
func (v *validator) readValue[T any](node *yaml.Node, fieldName string, parse func(string) (T, error)) (value T, ok bool) {
	text, ok := v.readString(node, fieldName)
	if !ok {
		return value, false
	}
	value, err := parse(text)
	if err != nil {
		v.addErrorf(node, "%v", err)
	}
	return value, err == nil
}

// readList parses each item of a list with parse, and returns the valid items.
func (v *validator) readList[T any](node *yaml.Node, key string, parse func(string) (T, error)) (values []T) {
	for _, item := range listItems(node) {
		if value, ok := v.readValue(item, "an item of "+key, parse); ok {
			values = append(values, value)
		}
	}
	return values
}

// readValidString reads a string and checks it with validate.
func (v *validator) readValidString(node *yaml.Node, fieldName string, validate func(string) error) (string, bool) {
	return v.readValue(node, fieldName, func(text string) (string, error) { return text, validate(text) })
}

func (v *validator) readBool(f fields, key string) (value, ok bool) {
	return v.readValue(f[key].value, key, func(text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, fmt.Errorf("%s must be true or false, found %q", key, text)
	})
}

func (v *validator) readInt(f fields, key string, minValue, maxValue int) int {
	value, _ := v.readValue(f[key].value, key, func(text string) (int, error) {
		digits := strings.TrimSuffix(text, ".0") // some JSON encoders write every number as a float
		n, err := strconv.Atoi(digits)
		// Leading zeros are ambiguous: 010 is 8 in YAML 1.1 and 10 in YAML 1.2.
		if err != nil || n < minValue || n > maxValue || strconv.Itoa(n) != digits {
			return 0, fmt.Errorf("%s must be an integer from %d to %d without leading zeros, found %q", key, minValue, maxValue, text)
		}
		return n, nil
	})
	return value
}

// readEnum reads one of allowed, case-insensitively.
func (v *validator) readEnum(f fields, key string, allowed ...string) string {
	value, _ := v.readValue(f[key].value, key, func(text string) (string, error) {
		if lowercase := strings.ToLower(text); slices.Contains(allowed, lowercase) {
			return lowercase, nil
		}
		return "", fmt.Errorf("invalid %s %q: use %s, or omit the key", key, text, strings.Join(allowed, " or "))
	})
	return value
}

// readDuration reads a duration of at most maxValue.
func (v *validator) readDuration(f fields, key string, maxValue time.Duration) (time.Duration, bool) {
	return v.readValue(f[key].value, key, func(text string) (time.Duration, error) {
		duration, err := format.ParseDuration(text)
		if duration > maxValue {
			return 0, fmt.Errorf("%s %q is longer than the maximum of %s", key, text, format.FormatDuration(maxValue))
		}
		return duration, err
	})
}

// readSequence returns the items of a list of mappings. Unlike [listItems] it requires a
// list, because two entries without dashes would parse as one mapping with duplicate keys.
func (v *validator) readSequence(node *yaml.Node, key string) []*yaml.Node {
	if node != nil && !isNull(node) && resolveAlias(node).Kind != yaml.SequenceNode {
		v.addErrorf(node, `%s must be a list, found %s: start each entry with "- "`, key, describeNode(node))
		return nil
	}
	return listItems(node)
}

// maxSuggestions limits the number of spelling suggestions, each of which scans every defined name.
const maxSuggestions = 50

// suggestName returns a hint for a name that is not among the names defined under key.
func (v *validator) suggestName(name, key string, definedNames []string) string {
	if v.errorCount < maxSuggestions {
		if suggestion, ok := format.FindClosestMatch(name, definedNames); ok {
			return fmt.Sprintf("did you mean %q?", suggestion)
		}
	}
	if len(definedNames) > 0 && len(definedNames) <= 8 {
		return fmt.Sprintf("define it under %s, or use one of %q", key, definedNames)
	}
	return "define it under " + key
}
