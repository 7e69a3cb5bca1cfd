package config

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"example.com/curfew/shared/schedule"
)

const schemaPath = "../../deploy/curfew.schema.json"

// decodeAsJSON decodes YAML as an editor does for schema validation: dates remain strings.
func decodeAsJSON(text string) (value any) {
	var root yaml.Node
	if err := yaml.Load([]byte(text), &root); err != nil {
		panic(err)
	}
	for queue := []*yaml.Node{&root}; len(queue) > 0; queue = append(queue[1:], queue[0].Content...) {
		if queue[0].ShortTag() == "!!timestamp" {
			queue[0].Tag = "!!str"
		}
	}
	if err := root.Decode(&value); err != nil {
		panic(err)
	}
	return value
}

func TestExamplesPassParserAndSchema(t *testing.T) {
	examples := map[string]string{"sample": readSample(), "environments": readEnvironments(), "example": string(must(os.ReadFile("../../deploy/curfew.example.yaml")))}
	block, version := regexp.MustCompile("(?s)```ya?ml\r?\n(.*?)```"), regexp.MustCompile(`(?m)^\s*version:`)
	for _, page := range slices.Concat(must(filepath.Glob("../../README.md")), must(filepath.Glob("../../docs/*.md"))) {
		for i, match := range block.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			if version.MatchString(match[1]) {
				examples[fmt.Sprintf("%s block %d", filepath.Base(page), i+1)] = match[1]
			}
		}
	}
	if examples["config.md block 1"] == "" {
		t.Error("found no example in docs/config.md")
	}
	schema := must(jsonschema.NewCompiler().Compile(schemaPath))
	for name, text := range examples {
		t.Run(name, func(t *testing.T) {
			mustParse(t, text)
			if err := schema.Validate(decodeAsJSON(text)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSchemaRejectsInvalidConfigs(t *testing.T) {
	schema := must(jsonschema.NewCompiler().Compile(schemaPath))
	for name, c := range listInvalidConfigs() {
		if c.rejectedBySchema && schema.Validate(decodeAsJSON(strings.Replace(c.text, "‸", "", 1))) == nil {
			t.Errorf("the schema accepts %q", name)
		}
	}
}

func TestSchemaReferenceAndSampleHaveEveryKey(t *testing.T) {
	type object struct {
		Properties map[string]object `json:"properties"`
		Defs       map[string]object `json:"$defs"`
		Enum       []any             `json:"enum"`
	}
	var schema object
	if err := json.Unmarshal(must(os.ReadFile(schemaPath)), &schema); err != nil {
		t.Fatal(err)
	}
	schema.Defs["top"] = schema
	samples, reference := readSample()+readEnvironments(), string(must(os.ReadFile("../../docs/config.md")))
	for name, s := range map[string]section{
		"top": topSection, "schedule": scheduleSection, "target": targetSection, "pool": poolSection, "protect": protectSection, "exclude": excludeSection,
		"workloads": workloadsSection, "namespaces": namespaceSection, "instanceSelector": instanceSelectorSection, "team": teamSection,
	} {
		if actual, expected := slices.Sorted(maps.Keys(schema.Defs[name].Properties)), slices.Sorted(slices.Values(s.keys)); !slices.Equal(actual, expected) {
			t.Errorf("in %s, the schema has the keys %v and the parser %v", s.name, actual, expected)
		}
		for _, key := range s.keys {
			if !strings.Contains(reference, "\n| `"+key+"` |") || !strings.Contains(samples, key+":") {
				t.Errorf("%s is missing from the reference or the sample", key)
			}
		}
	}
	if actual, expected := fmt.Sprint(schema.Defs["schedule"].Properties["public_holidays"].Enum), fmt.Sprint(schedule.ListCalendarCodes()); actual != expected {
		t.Errorf("the schema has the calendars %s and the parser %s", actual, expected)
	}
}
