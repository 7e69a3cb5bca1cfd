package resource

import (
	"testing"

	"example.com/curfew/shared/cluster"
)

func TestRefSurvivesBothTextForms(t *testing.T) {
	dev := cluster.Ref{Project: "example.com:pay", Location: "europe-west3", Name: "dev"}
	for text, expected := range map[string]Ref{
		"projects/example.com:pay/locations/europe-west3/clusters/dev":                     {Cluster: dev},
		"projects/example.com:pay/locations/europe-west3/clusters/dev/namespaces/1-search": {Cluster: dev, Namespace: "1-search"},
		"targets/tools": {Name: "tools"},
	} {
		if marshaled, err := expected.MarshalText(); string(marshaled) != text || err != nil {
			t.Errorf("%+v is marshaled as %s with error %v, expected %s", expected, marshaled, err, text)
		}
		for _, form := range []string{text, expected.String()} {
			if actual, err := ParseRef(form); actual != expected || err != nil {
				t.Errorf("ParseRef(%q) = %+v, %v; expected %+v", form, actual, err, expected)
			}
		}
	}
}

func TestParseRefRejectsPathsOutsideItsPrefix(t *testing.T) {
	for _, text := range []string{"", "..", "targets/", "pay/dev", "pay/europe-west3/dev/", "pay/europe-west3/dev/..", "pay/europe-west3/dev/a/b"} {
		if ref, err := ParseRef(text); err == nil {
			t.Errorf("ParseRef(%q) = %+v, expected an error", text, ref)
		}
	}
}
