package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const (
	// maxLabels is Google's limit on the number of labels of a resource.
	maxLabels = 64
	// maxLabelValues limits one list of values, which a match scans.
	maxLabelValues = 64
)

// namePattern matches strings of up to 63 characters. The length is checked
// separately, because a counted repetition of Unicode classes takes milliseconds to compile.
type namePattern struct{ pattern *regexp.Regexp }

func newNamePattern(pattern string) namePattern { return namePattern{regexp.MustCompile(pattern)} }

func (p namePattern) isMatch(text string) bool {
	return utf8.RuneCountInString(text) <= 63 && p.pattern.MatchString(text)
}

// labelSyntax describes the labels that a resource can have. A label that violates it could never match.
type labelSyntax struct {
	isValidKey, isValidValue func(string) bool
	keyHint, valueHint       string
}

const (
	googleValuePattern = `^[\p{Ll}\p{Lo}\p{N}_-]*$`
	googleLabelHint    = `use up to 63 lowercase letters, digits, "-" and "_"`
	kubernetesNameHint = `up to 63 letters, digits, "-", "_" and ".", starting and ending with a letter or digit`
)

var (
	googleKeyPattern = newNamePattern(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)

	// exclusionLabelSyntax is Google's syntax, for protect and exclude.
	exclusionLabelSyntax = newGoogleLabelSyntax(googleValuePattern)
	// selectorLabelSyntax also accepts dotted numbers such as 1.10. That is safe: at worst it selects nothing.
	selectorLabelSyntax = newGoogleLabelSyntax(googleValuePattern + `|^\d+(\.\d+)+$`)

	kubernetesNamePattern   = newNamePattern(`^[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$`)
	kubernetesPrefixPattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)
	kubernetesLabelSyntax   = labelSyntax{
		isValidKey: func(key string) bool {
			if prefix, name, hasPrefix := strings.Cut(key, "/"); hasPrefix {
				return kubernetesPrefixPattern.MatchString(prefix) && kubernetesNamePattern.isMatch(name)
			}
			return kubernetesNamePattern.isMatch(key)
		},
		isValidValue: func(value string) bool { return value == "" || kubernetesNamePattern.isMatch(value) },
		keyHint:      `use an optional prefix such as "example.com/", then ` + kubernetesNameHint,
		valueHint:    "use " + kubernetesNameHint,
	}
)

func newGoogleLabelSyntax(valuePattern string) labelSyntax {
	return labelSyntax{googleKeyPattern.isMatch, newNamePattern(valuePattern).isMatch, googleLabelHint + ", starting with a letter", googleLabelHint}
}

// readLabels reads the optional labels key of f, and reports an empty value with emptyHint.
func (v *validator) readLabels(f fields, emptyHint string, syntax labelSyntax) LabelSelector {
	previousErrorCount := v.errorCount
	selector := v.readLabelEntries(f["labels"].value, syntax)
	if e := f["labels"]; e.value != nil && len(selector) == 0 && v.errorCount == previousErrorCount {
		v.addErrorf(e.key, "labels is empty: %s", emptyHint)
	}
	return selector
}

// readRequiredLabels reads a selector for Google Cloud resources from the mapping node, whose fields are f.
func (v *validator) readRequiredLabels(node *yaml.Node, f fields, owner, resourceKind string) LabelSelector {
	hint := resourceKind + "s must opt in, so set at least one label, as in {env: dev}"
	if !f.hasKey("labels") {
		v.addErrorf(node, "%s has no labels: %s", owner, hint)
	}
	selector := v.readLabels(f, hint, selectorLabelSyntax)
	if len(selector) > maxLabels {
		v.addErrorf(f["labels"].key, "a %s cannot have more than %d labels, found %d: remove some", resourceKind, maxLabels, len(selector))
	}
	return selector
}

func (v *validator) readLabelEntries(node *yaml.Node, syntax labelSyntax) LabelSelector {
	entries, _ := v.readEntries(node, "labels")
	if len(entries) == 0 {
		return nil
	}
	selector := make(LabelSelector, len(entries))
	for _, e := range entries {
		switch key, items := e.key.Value, listItems(e.value); {
		case strings.ContainsAny(key, ":="):
			v.addErrorf(e.key, `invalid label key %q: use "key: value", with a space after the colon`, key)
		case !syntax.isValidKey(key):
			v.addErrorf(e.key, "invalid label key %q: %s", key, syntax.keyHint)
		case len(items) == 0:
			v.addErrorf(e.key, `label %q has no value: set one, or use "" to match an empty value`, key)
		case len(items) > maxLabelValues:
			v.addErrorf(e.key, "label %q has %d values, and the limit is %d: select by another label", key, len(items), maxLabelValues)
		default:
			for _, item := range items {
				if value := v.readLabelValue(key, item, syntax); !slices.Contains(selector[key], value) {
					selector[key] = append(selector[key], value)
				}
			}
			slices.Sort(selector[key])
		}
	}
	return selector
}

func (v *validator) readLabelValue(key string, node *yaml.Node, syntax labelSyntax) string {
	value, ok := v.readString(node, fmt.Sprintf("label %q", key))
	lowercase := strings.ToLower(value)
	switch {
	case !ok:
	case resolveAlias(node).ShortTag() == "!!bool" && syntax.isValidValue(lowercase):
		return lowercase // some YAML emitters serialize true as True
	case syntax.isValidValue(value):
	case syntax.isValidValue(lowercase):
		v.addErrorf(node, "invalid label value %q: labels are lowercase; did you mean %q?", value, lowercase)
	default:
		v.addErrorf(node, "invalid label value %q: %s", value, syntax.valueHint)
	}
	return value
}
