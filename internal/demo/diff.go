package demo

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// listChangedFields describes each JSON field that differs between before and after, as in
// "autoscaling.maxNodeCount changed from 4 to 9".
func listChangedFields[T any](before, after T) []string {
	beforeJSON, beforeErr := json.Marshal(before, json.Deterministic(true))
	afterJSON, afterErr := json.Marshal(after, json.Deterministic(true))
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return []string{fmt.Sprintf("cannot compare settings: %v", err)}
	}
	return diffJSON(nil, beforeJSON, afterJSON)
}

// diffJSON compares the values at path. A nil value is an absent field.
func diffJSON(path []string, before, after jsontext.Value) []string {
	beforeFields, beforeOK := decodeObject(before)
	afterFields, afterOK := decodeObject(after)
	if !beforeOK || !afterOK {
		beforeText, afterText := cmp.Or(string(before), "unset"), cmp.Or(string(after), "unset")
		if beforeText == afterText {
			return nil
		}
		return []string{fmt.Sprintf("%s changed from %s to %s", strings.Join(path, "."), beforeText, afterText)}
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(beforeFields)), maps.Keys(afterFields))
	slices.Sort(keys)
	var changes []string
	for _, key := range slices.Compact(keys) {
		changes = append(changes, diffJSON(append(path, key), beforeFields[key], afterFields[key])...)
	}
	return changes
}

// decodeObject returns the members of value, and whether value is an object or absent.
func decodeObject(value jsontext.Value) (fields map[string]jsontext.Value, ok bool) {
	ok = value == nil || json.Unmarshal(value, &fields) == nil
	return fields, ok
}
