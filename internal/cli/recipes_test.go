package cli_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/demo"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
)

func TestDocumentedRecipesSucceed(t *testing.T) {
	page, err := os.ReadFile("../../docs/recipes.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no examples")
	}
	runWithDeployment(t, "", sandbox.DeployOptions{}, func(env *testEnv) {
		fleet := demo.Options{}.BuildFleet()
		fleet.Clusters = fleet.Clusters[len(demo.NewDefaultFleet()):] // env already has the others
		env.expectNoError(fleet.AddTo(env.Cloud))
		var file string
		for _, block := range blocks {
			if block[1] == "yaml" {
				file = env.writeFile(block[2])
				env.expectCommand(0, "validate "+file)
				continue
			}
			for line := range strings.Lines(block[2]) {
				if args, ok := strings.CutPrefix(line, "curfew "); ok {
					env.stdin = strings.NewReader("y\n")
					env.expectCommand(0, strings.ReplaceAll(args, "curfew.yaml", file))
				} else {
					env.publishGcloudCommand(line)
				}
				time.Sleep(3 * time.Minute)
			}
		}
		records, err := env.ListRecords()
		env.expectNoError(err)
		for _, r := range records {
			if r.Outcome == audit.Rejected || r.Outcome == audit.Failed {
				t.Errorf("a recipe produced the record %s %s: %s", r.Action, r.Outcome, r.Error)
			}
		}
		env.expectNodeCount(webCluster, 5)
	})
}

func (env *testEnv) publishGcloudCommand(line string) {
	args, ok := strings.CutPrefix(line, "gcloud pubsub topics publish ")
	words := splitShellWords(args)
	if !ok || len(words) != 3 || words[1] != "--message" && words[1] != "--attribute" {
		env.t.Fatalf("unsupported command %q", line)
	}
	data, attributes := []byte(words[2]), map[string]string{}
	if words[1] == "--attribute" {
		data = nil
		for pair := range strings.SplitSeq(words[2], ",") {
			key, value, _ := strings.Cut(pair, "=")
			attributes[key] = value
		}
	}
	_, err := env.Cloud.Publish(sandbox.Project.Topic(deployment.Function(words[0])), data, attributes)
	env.expectNoError(err)
}
