package control

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
)

// Resource is a JSON object. It is untyped because most fields are only stored and returned.
type Resource map[string]any

// Get returns the value at a path such as "serviceConfig.timeoutSeconds" or "conditions.0", or nil.
func (r Resource) Get(path string) any {
	var value any = map[string]any(r)
	for key := range strings.SplitSeq(path, ".") {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[key]
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

// GetString returns the value at path as a string, or "" if it is absent.
func (r Resource) GetString(path string) string {
	if value := r.Get(path); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// GetStrings returns the list at path.
func (r Resource) GetStrings(path string) (texts []string) {
	list, _ := r.Get(path).([]any)
	for _, item := range list {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

func (r Resource) getObject(path string) Resource {
	object, _ := r.Get(path).(map[string]any)
	return object
}

// withField returns a copy of r with value at path. A nil value deletes the field.
func (r Resource) withField(path string, value any) Resource {
	changed := Resource{}
	maps.Copy(changed, r)
	key, rest, nested := strings.Cut(path, ".")
	switch {
	case nested:
		changed[key] = map[string]any(r.getObject(key).withField(rest, value))
	case value == nil:
		delete(changed, key)
	default:
		changed[key] = value
	}
	return changed
}

// withDefaults returns r with each unset path taken from defaults.
func (r Resource) withDefaults(defaults Resource) Resource {
	for path, value := range defaults {
		if r.GetString(path) == "" {
			r = r.withField(path, value)
		}
	}
	return r
}

// applyMask returns r with the fields in mask taken from changes. Clients send
// mask paths in snake case, camel case or both.
func (r Resource) applyMask(mask string, changes Resource) Resource {
	for path := range strings.SplitSeq(mask, ",") {
		words := strings.Split(path, "_")
		for i, word := range words[1:] {
			words[i+1] = strings.ToUpper(word[:min(1, len(word))]) + word[min(1, len(word)):]
		}
		path = strings.Join(words, "")
		r = r.withField(path, changes.Get(path))
	}
	return r
}
