package config

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"example.com/curfew/shared/format"
)

// entry is one key-value pair of a YAML mapping.
type entry struct{ key, value *yaml.Node }

// fields holds the entries of a mapping by key. It contains only the keys of one [section].
type fields map[string]entry

func (f fields) hasKey(key string) bool { return f[key].key != nil }

// readEntries returns the entries of a mapping, followed by the entries merged
// with "<<" that it does not override. Null is treated as an empty mapping.
func (v *validator) readEntries(node *yaml.Node, fieldName string) (entries []entry, ok bool) {
	if node == nil || isNull(node) {
		return nil, true
	}
	mapping := resolveAlias(node)
	if mapping.Kind != yaml.MappingNode {
		v.addErrorf(node, `%s must be a mapping ("key: value"), found %s`, fieldName, describeNode(node))
		return nil, false
	}
	var merged []entry
	seen := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := resolveAlias(pair[0]), pair[1]
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			v.addErrorf(pair[0], "a key must be a string, found %s: check for an unexpanded template placeholder", describeNode(key))
			continue
		case first != nil:
			v.addErrorf(pair[0], "duplicate key %q, first defined at line %d: remove one, or merge them", key.Value, first.Line)
			continue
		case key.ShortTag() == "!!merge":
			for _, source := range listItems(value) {
				sourceEntries, _ := v.readEntries(source, `the value of "<<"`)
				merged = append(merged, sourceEntries...)
			}
		default:
			entries = append(entries, entry{key, value})
		}
		seen[key.Value] = key
	}
	for _, e := range merged {
		if seen[e.key.Value] == nil {
			entries, seen[e.key.Value] = append(entries, e), e.key
		}
	}
	return entries, true
}

// readFields reads a mapping and reports every key that is not in s.keys.
func (v *validator) readFields(node *yaml.Node, s section) (f fields, ok bool) {
	entries, ok := v.readEntries(node, s.name)
	f = make(fields, len(entries))
	for _, e := range entries {
		name := e.key.Value
		if slices.Contains(s.keys, name) {
			f[name] = e
			continue
		}
		if v.isAtErrorLimit() {
			break
		}
		hint, suggestedKey := s.suggestKey(name)
		v.addErrorf(e.key, "unknown key %q in %s: %s", name, s.name, hint)
		// Treat suggestedKey as present, so that a typo is not also reported as a missing key.
		if suggestedKey != "" && !f.hasKey(suggestedKey) {
			f[suggestedKey] = entry{key: e.key}
		}
	}
	return f, ok
}

// suggestKey returns a hint for an unknown key, and the closest valid key, if any.
func (s section) suggestKey(key string) (hint, suggestedKey string) {
	if before, after, ok := strings.Cut(key, ":"); ok && slices.Contains(s.keys, before) {
		return fmt.Sprintf("add a space after the colon, as in %q", before+": "+after), before
	}
	suggestedKey, _ = format.FindClosestMatch(key, s.keys)
	hint = "valid keys are " + strings.Join(s.keys, ", ")
	if suggestedKey != "" {
		hint = fmt.Sprintf("did you mean %q?", suggestedKey)
	}
	for _, other := range []section{topSection, scheduleSection, targetSection, poolSection, workloadsSection, teamSection} {
		if slices.Contains(other.keys, key) {
			return fmt.Sprintf("it belongs in %s, so check its indentation; otherwise, %s", other.name, hint), suggestedKey
		}
	}
	return hint, suggestedKey
}

// rejectKeys reports each of keys that is present in f as having no effect, for the given reason.
func (v *validator) rejectKeys(f fields, reason string, keys ...string) {
	for _, key := range keys {
		if f[key].value != nil {
			v.addErrorf(f[key].key, "%s has no effect %s", key, reason)
		}
	}
}

// rejectEmptyValue reports key if it is present in f with an empty value.
func (v *validator) rejectEmptyValue(f fields, key, hint string) {
	if e := f[key]; e.value != nil && isEmpty(e.value) {
		v.addErrorf(e.key, "%s is empty: %s", key, hint)
	}
}
