package render_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/service"
)

// TestMain makes the property test fast and deterministic, unless flags override it.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "300")
	m.Run()
}

func newMetadata(project, name string, labels map[string]string) cluster.Metadata {
	return cluster.Metadata{Ref: cluster.Ref{Project: project, Location: "us-east1", Name: name}, Labels: labels}
}

func formatConfigFor(clusters ...cluster.Metadata) string {
	var candidates []service.Candidate
	for _, metadata := range clusters {
		candidates = append(candidates, service.ClassifyCluster(metadata))
	}
	return render.FormatInitialConfig(service.ProposeConfig(candidates, service.GetRegionTimeZone))
}

func TestInitialConfigSelectsOnlyDevelopmentClusters(t *testing.T) {
	for _, test := range []struct {
		cluster.Metadata
		selected, protected bool
	}{
		{newMetadata("payments", "main", map[string]string{"env": "staging"}), true, false},
		{newMetadata("payments", "dev2", nil), true, false},
		{newMetadata("pay-non-prod", "main", nil), true, false},
		{newMetadata("example.com:pay-dev", "null", nil), true, false},
		{newMetadata("payments", "main", nil), false, false},
		{newMetadata("devices", "latest", nil), false, false},
		{newMetadata("pay-prod", "test", nil), false, false},
		{newMetadata("pay-dev", "prod-eu", nil), false, false},
		{newMetadata("pay-dev", "dev", map[string]string{"stage": "production"}), false, true},
		{newMetadata("pay-dev", "dev", map[string]string{"env": "preprod"}), false, true},
		{cluster.Metadata{Ref: newMetadata("pay-dev", "dev", nil).Ref, Autopilot: true}, true, false},
	} {
		text := formatConfigFor(test.Metadata)
		cfg, err := config.Parse([]byte(text))
		if err != nil {
			t.Fatalf("invalid config: %v\n%s", err, text)
		}
		if actual := cfg.Select(test.Ref, test.Labels); (actual.Target != nil) != test.selected || actual.Protected != test.protected {
			t.Errorf("%s with labels %v: selection is %+v, expected selected=%t protected=%t\n%s", test.Ref, test.Labels, actual, test.selected, test.protected, text)
		}
	}
}

func TestUncommentingATargetSelectsTheCluster(t *testing.T) {
	unselected := newMetadata("payments", "main", nil)
	text := formatConfigFor(unselected)
	cfg, err := config.Parse([]byte(strings.NewReplacer("targets: []", "targets:", "# - {", "- {").Replace(text)))
	if err != nil || cfg.Select(unselected.Ref, nil).Target == nil {
		t.Errorf("the uncommented target does not select the cluster (error: %v)\n%s", err, text)
	}
}

// Whatever selectors are proposed, each cluster must get the settings that it would get if it were named.
func TestProposedSelectorsMatchExactlyTheSelectedClusters(t *testing.T) {
	valuesByKey := map[string][]string{"env": {"dev", "dev", "test", "prod", "preprod"}, "tier": {"qa", "1", ""}, "office": {"berlin", "true"}}
	rapid.Check(t, func(t *rapid.T) {
		clusters := make([]cluster.Metadata, rapid.IntRange(1, 10).Draw(t, "count"))
		for i := range clusters {
			draw := func(values ...string) string { return rapid.SampledFrom(values).Draw(t, "value") }
			clusters[i] = newMetadata(draw("payments", "web"), fmt.Sprint(draw("main-", "main-", "dev-", "live-"), i), map[string]string{})
			clusters[i].Ref.Location, clusters[i].Autopilot = draw("europe-west3", "europe-west3-a", "asia-south1"), draw("standard", "standard", "autopilot") == "autopilot"
			for _, key := range slices.Sorted(maps.Keys(valuesByKey)) {
				if rapid.Bool().Draw(t, "has label") {
					clusters[i].Labels[key] = draw(valuesByKey[key]...)
				}
			}
		}
		text := formatConfigFor(clusters...)
		cfg, err := config.Parse([]byte(text))
		if err != nil {
			t.Fatalf("invalid config: %v\n%s", err, text)
		}
		for _, metadata := range clusters {
			actual, isSelected := cfg.Select(metadata.Ref, metadata.Labels), service.ClassifyCluster(metadata).Selected
			switch target := actual.Target; {
			case actual.Conflict != nil || (target != nil) != isSelected || isSelected && actual.Protected:
				t.Fatalf("%s: selection is %+v, expected selected=%t\n%s", metadata.Ref, actual, isSelected, text)
			case isSelected && (target.Schedule.Location().String() != service.GetRegionTimeZone(metadata.Ref.Location) || (target.Workloads != nil) != metadata.Autopilot):
				t.Fatalf("%s has the wrong time zone or workloads setting\n%s", metadata.Ref, text)
			}
		}
	})
}
