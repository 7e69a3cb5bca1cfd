package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/curfew/shared/cluster"
)

const selectionConfig = `version: 1
targets:
  - {projects: [web, pay], labels: {env: dev}}
  - {projects: [web], labels: {team: ml, gpu: ""}}
  - {project: web, location: us-east1-b, cluster: main}
  - {project: web, location: us-east1, cluster: main}
  - {project: ads, location: us-east1, cluster: main}
protect:
  labels: {tier: prod, keep: ""}
`

func TestSelect(t *testing.T) {
	c := mustParse(t, selectionConfig)
	for name, expected := range map[string]struct {
		ref, labels string
		line        int
		conflict    string
		protected   bool
	}{
		"by name":                       {ref: "web/us-east1/main", line: 6},
		"same name in another location": {ref: "web/us-east1-b/main", line: 5},
		"same name in another project":  {ref: "pay/us-east1/main"},
		"by label":                      {ref: "pay/us-east1/a", labels: "env=dev other=x", line: 3},
		"a project that is not listed":  {ref: "ads/us-east1/a", labels: "env=dev"},
		"different label value":         {ref: "web/us-east1/a", labels: "env=stg"},
		"all labels":                    {ref: "web/us-east1/a", labels: "team=ml gpu=", line: 4},
		"a missing label does not match an empty value":      {ref: "web/us-east1/a", labels: "team=ml"},
		"only the second label":                              {ref: "web/us-east1/a", labels: "gpu="},
		"two label selectors conflict":                       {ref: "web/us-east1/a", labels: "env=dev team=ml gpu=", conflict: "lines 3 and 4"},
		"a name takes precedence over conflicting selectors": {ref: "web/us-east1/main", labels: "env=dev team=ml gpu=", line: 6},
		"any one label protects":                             {ref: "web/us-east1/main", labels: "tier=prod other=x", line: 6, protected: true},
		"protected but not selected":                         {ref: "old/us-east1/a", labels: "keep=", protected: true},
		"a different label value does not protect":           {ref: "web/us-east1/main", labels: "tier=dev keep=no", line: 6},
	} {
		t.Run(name, func(t *testing.T) {
			actual, line := c.Select(must(cluster.Parse(expected.ref)), parseLabels(expected.labels)), 0
			if actual.Target != nil {
				line = actual.Target.Line
			}
			conflictOK := (actual.Conflict != nil) == (expected.conflict != "") && strings.Contains(fmt.Sprint(actual.Conflict), expected.conflict)
			if line != expected.line || actual.Protected != expected.protected || !conflictOK {
				t.Errorf("actual line %d, %+v; expected %+v", line, actual, expected)
			}
		})
	}
}

func TestProjectsAndNamedClustersAreSorted(t *testing.T) {
	c := mustParse(t, selectionConfig)
	if actual, expected := c.ListProjects(), []string{"ads", "pay", "web"}; !slices.Equal(actual, expected) {
		t.Errorf("ListProjects() = %v, expected %v", actual, expected)
	}
	if actual, expected := fmt.Sprint(c.ListNamedClusters("web"), c.ListNamedClusters("pay")), "[web/us-east1/main web/us-east1-b/main] []"; actual != expected {
		t.Errorf("ListNamedClusters = %s, expected %s", actual, expected)
	}
}

func TestEmptyConfigsSelectNothing(t *testing.T) {
	for _, c := range []*Config{{}, mustParse(t, "version: 1"), mustParse(t, "version: 1\ntargets: []"), mustParse(t, "version: 1\nschedules:\ntargets:")} {
		actual := c.Select(must(cluster.Parse("web/us-east1/main")), map[string]string{"env": "dev"})
		if actual.Target != nil || actual.Conflict != nil || actual.Protected || len(c.ListProjects())+len(c.ListNamedClusters("web")) > 0 {
			t.Errorf("%+v selects a cluster or project, expected none", c)
		}
	}
}

func BenchmarkSelectAmong4000Targets(b *testing.B) {
	c := mustParse(b, buildMixedConfig(4000))
	ref, labels := must(cluster.Parse("web-dev/europe-west3/other")), map[string]string{"env": "dev", "team": "t2000"}
	for b.Loop() {
		if c.Select(ref, labels).Target == nil {
			b.Fatal("not selected")
		}
	}
}
