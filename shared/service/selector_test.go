package service_test

import (
	"errors"
	"path"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
)

// FuzzParseSelector covers target names, globs and label selectors, and the refs that states and records contain.
func FuzzParseSelector(f *testing.F) {
	f.Add("pay-dev/europe-west3/dev/search", "", "team=payments")
	f.Add("projects/example.com:pay/zones/europe-west3-a/clusters/dev/namespaces/web", "", "env in (dev,test),!keep")
	f.Add("gke_pay-dev_europe-west3_dev", "preview-*", "")
	f.Add("targets/tools", "", "env!=prod")
	f.Add("pay-[a-z]*/de?", "", "")
	f.Fuzz(func(t *testing.T, name, namespace, labelSelector string) {
		if ref, err := resource.ParseRef(name); err == nil {
			expectRefSelectsItself(t, ref, name)
		}
		selector, err := service.ParseSelector([]string{name}, namespace, labelSelector)
		if err != nil {
			if _, isInputError := errors.AsType[service.InputError](err); !isInputError {
				t.Errorf("error %q is not an InputError", err)
			}
			return
		}
		if selector.IsZero() || selector.Names[0].MatchesRef(resource.Ref{Name: "tools"}) && namespace != "" {
			t.Errorf("the selector %q selects all targets, or ignores its namespace", selector)
		}
		if labelSelector != "" && (selector.Labels == nil || selector.Labels.String() == labels.Everything().String()) {
			t.Errorf("the label selector %q does not narrow the selection", labelSelector)
		}
	})
}

// expectRefSelectsItself checks the text that ref was parsed from, and both of its text forms.
func expectRefSelectsItself(t *testing.T, ref resource.Ref, source string) {
	t.Helper()
	marshaled, _ := ref.MarshalText()
	for _, text := range []string{source, ref.String(), string(marshaled)} {
		if parsed, err := resource.ParseRef(text); parsed != ref || path.Clean(text) != text {
			t.Errorf("ParseRef(%q) = %+v, %v; expected %+v and a clean path", text, parsed, err, ref)
		}
		if selector, err := service.ParseSelector([]string{text}, "", ""); err != nil || !selector.IsSingleName() || !selector.Names[0].MatchesRef(ref) {
			t.Errorf("the name %q does not select %+v; error: %v", text, ref, err)
		}
	}
}
