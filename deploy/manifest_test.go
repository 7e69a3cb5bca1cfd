package deploy_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gke"
)

func TestWakeCheckTestsEveryScalerPermission(t *testing.T) {
	if diff := gocmp.Diff(slices.Sorted(slices.Values(gke.ListWakePermissions())), deploy.LoadManifest().Roles[deploy.ScalerRole].Permissions); diff != "" {
		t.Errorf("(-checked +granted):\n%s", diff)
	}
}

func TestEveryAlertKindHasPolicy(t *testing.T) {
	for _, kind := range alert.ListKinds() {
		if actual, expected := deploy.LoadManifest().Alerts[string(kind)].Filter, fmt.Sprintf("jsonPayload.%s=%q", deployment.AlertKey, kind); !strings.HasSuffix(actual, expected) {
			t.Errorf("the filter for %s is %q, expected the suffix %s", kind, actual, expected)
		}
	}
}

func TestNoAccountCanModifyOrDeleteAuditRecords(t *testing.T) {
	m := deploy.LoadManifest()
	for _, g := range m.Grants {
		for _, permission := range slices.Concat(m.Roles[g.Role].Permissions, control.ListPredefinedPermissions(g.Role)) {
			appliesToAuditBucket := g.Name == "audit" || g.Name == "" && g.Condition.Expression == ""
			if appliesToAuditBucket && slices.Contains([]string{"*", "storage.objects.delete", "storage.objects.update"}, permission) {
				t.Errorf("%v have %s through %s", g.Accounts, permission, g.Role)
			}
		}
	}
}

func TestDocsMatchManifest(t *testing.T) {
	m := deploy.LoadManifest()
	var security, runbook []string
	for _, g := range m.Grants {
		security = append(security, fmt.Sprintf("| `%s` | `%s` | %s |", strings.Join(g.Accounts, "`, `"), g.Role, strings.TrimSpace(string(g.Scope)+" "+cmp.Or(g.Name, string(g.Feature)))))
	}
	for name, role := range m.Roles {
		security = append(security, fmt.Sprintf("| `%s` | `%s` |", name, strings.Join(role.Permissions, "`, `")))
	}
	for id := range maps.Keys(m.Alerts) {
		runbook = append(runbook, "| "+strings.TrimPrefix(m.Alerts[id].Title, "curfew: ")+" |")
	}
	apis := "`" + strings.ReplaceAll(strings.Join(m.APIs, "`, `"), ".googleapis.com", "") + "`"
	for page, rows := range map[string][]string{"security": security, "runbook": runbook, "deploy": {apis}} {
		text, err := os.ReadFile("../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			if !strings.Contains(string(text), row) {
				t.Errorf("docs/%s.md lacks:\n%s", page, row)
			}
		}
	}
}
