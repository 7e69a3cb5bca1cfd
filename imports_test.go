package curfew

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const module = "example.com/curfew"

var purePackages = []string{
	"shared/resource", "shared/cluster", "shared/format", "shared/schedule", "shared/config",
	"shared/request", "shared/audit", "shared/state", "shared/desired", "shared/nodepool", "shared/snapshot", "shared/deployment",
}

// dependency is an edge of the import graph. Paths inside the module are relative
// to its root, which is ".".
type dependency struct {
	importer, imported   string
	isInternal, isDirect bool
}

func isUnder(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
}

// findViolatedRule returns the rule that d violates, or "".
func findViolatedRule(d dependency) string {
	isPure := slices.Contains(purePackages, d.importer)
	if !d.isInternal {
		switch {
		case d.isDirect && isUnder(d.imported, "cloud.google.com/go/compute/metadata"):
			return "no package reads from a metadata server"
		case isPure && isUnder(d.imported, "cloud.google.com", "google.golang.org", "github.com/googleapis", "github.com/GoogleCloudPlatform", "net/http"):
			return "a pure package links no Google client or HTTP client"
		case d.importer == "shared/format" && d.imported == "os":
			return "" // for ReadTextFile only
		case isPure && d.isDirect && isUnder(d.imported, "context", "os", "net", "log", "math/rand"):
			return "a pure package does no I/O and is deterministic"
		}
		return ""
	}
	switch {
	case isUnder(d.imported, "test") && !isUnder(d.importer, "test"):
		return "no product package imports test/"
	case isUnder(d.importer, ".", "functions") && !isUnder(d.imported, "functions", "shared"),
		isUnder(d.importer, "shared") && !isUnder(d.imported, "shared"):
		return "only the root, functions/ and shared/ are uploaded, and dependencies go in that order"
	case isUnder(d.importer, "shared") && d.imported == "shared/gcp":
		return "only wiring code imports shared/gcp"
	case isUnder(d.importer, "internal/emulator") && !isUnder(d.imported, "internal/emulator"):
		return "the emulator shares no code with the product that it tests"
	case isPure && !slices.Contains(purePackages, d.imported):
		return "a pure package imports only pure packages"
	case d.importer == "shared/gke" && d.isDirect && !isUnder(d.imported, "shared/cluster", "shared/resource", "shared/parallel"):
		return "shared/gke is a client and contains no policy"
	}
	return ""
}

// listDependencies returns the direct and transitive dependencies of every package in the module at dir.
func listDependencies(t *testing.T, dir string) []dependency {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, "./...")
	command.Dir, command.Stderr = dir, t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	var dependencies []dependency
	for line := range strings.Lines(string(output)) {
		columns := strings.Split(line, ";")
		importer, _ := trimModule(columns[0])
		directImports := strings.Fields(columns[1])
		for path := range strings.FieldsSeq(columns[2]) {
			imported, isInternal := trimModule(path)
			dependencies = append(dependencies, dependency{importer, imported, isInternal, slices.Contains(directImports, path)})
		}
	}
	return dependencies
}

func trimModule(path string) (relativePath string, isInternal bool) {
	if path == module {
		return ".", true
	}
	return strings.CutPrefix(path, module+"/")
}

func TestImportRules(t *testing.T) {
	reported := map[[2]string]bool{}
	for _, d := range listDependencies(t, ".") {
		if rule := findViolatedRule(d); rule != "" && !reported[[2]string{d.importer, rule}] {
			reported[[2]string{d.importer, rule}] = true
			t.Errorf("%s depends on %s, which violates the rule: %s", d.importer, d.imported, rule)
		}
	}
	for _, path := range purePackages {
		if _, err := os.Stat(path); err != nil {
			t.Errorf("purePackages is outdated: %v", err)
		}
	}
}

func TestImportRulesDetectViolations(t *testing.T) {
	for _, d := range []dependency{
		{importer: ".", imported: "internal/cli", isInternal: true},
		{importer: "functions/audit", imported: "deploy", isInternal: true},
		{importer: "shared/store", imported: "functions/audit", isInternal: true},
		{importer: "shared/controller", imported: "shared/gcp", isInternal: true},
		{importer: "internal/demo", imported: "test/testenv", isInternal: true},
		{importer: "internal/emulator/control", imported: "shared/cluster", isInternal: true},
		{importer: "shared/desired", imported: "shared/clock", isInternal: true},
		{importer: "shared/state", imported: "shared/audit/auditlog", isInternal: true},
		{importer: "shared/gke", imported: "shared/config", isInternal: true, isDirect: true},
		{importer: "shared/nodepool", imported: "os", isDirect: true},
		{importer: "shared/nodepool", imported: "google.golang.org/grpc"},
		{importer: "internal/cli", imported: "cloud.google.com/go/compute/metadata", isDirect: true},
	} {
		if findViolatedRule(d) == "" {
			t.Errorf("no rule prevents %s from depending on %s", d.importer, d.imported)
		}
	}
}

func TestImportRulesDetectTransitiveViolation(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":                    {Data: []byte("module " + module)},
		"shared/desired/desired.go": {Data: []byte(`package desired; import _ "` + module + `/shared/config"`)},
		"shared/config/config.go":   {Data: []byte(`package config; import _ "net/http"`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(listDependencies(t, dir), func(d dependency) bool { return d.importer == "shared/desired" && findViolatedRule(d) != "" }) {
		t.Error("the dependency of shared/desired on net/http through shared/config was not detected")
	}
}
