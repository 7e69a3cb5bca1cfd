package demo

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"google.golang.org/protobuf/reflect/protoreflect"
)

var (
	lowerCamelCase = regexp.MustCompile(`^[a-z][a-zA-Z0-9]*$`)
	wordSeparators = strings.NewReplacer("_", "", "-", "", " ", "")
)

// validateKeys returns an error for the first misspelled key in value, a decoded JSON message or list
// of messages at the JSON pointer path. Other unknown keys are valid: the GKE API has fields that the
// Go client does not define, and the emulator preserves them.
func validateKeys(value any, message protoreflect.MessageDescriptor, path string) error {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			if err := validateKeys(item, message, fmt.Sprint(path, "/", i)); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			field := message.Fields().ByJSONName(key)
			if field == nil {
				if intended := findIntendedKey(key, value, message.Fields()); intended != "" {
					return fmt.Errorf("unknown key %q at %s/: did you mean %q?", key, path, intended)
				}
				if !lowerCamelCase.MatchString(key) {
					return fmt.Errorf("unknown key %q at %s/: GKE field names are lowerCamelCase", key, path)
				}
			} else if field.Message() != nil && !field.IsMap() {
				if err := validateKeys(value[key], field.Message(), path+"/"+key); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// findIntendedKey returns the field that is missing from object and that key misspells, or "".
// The limit is stricter than that of format.FindClosestMatch, because a match rejects the file.
func findIntendedKey(key string, object map[string]any, fields protoreflect.FieldDescriptors) string {
	key = strings.ToLower(wordSeparators.Replace(key))
	for i := range fields.Len() {
		name := fields.Get(i).JSONName()
		if _, present := object[name]; !present && levenshtein.ComputeDistance(key, strings.ToLower(name)) <= min(len(name)/4, 2) {
			return name
		}
	}
	return ""
}
