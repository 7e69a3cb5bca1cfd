package cli_test

import (
	"encoding/json/jsontext"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
)

// The files in testdata/golden pin the keys, key order, types, enum values and numbers of
// each --json output. Set UPDATE_GOLDEN=1 to rewrite them; only additions are compatible.

// maskedKeys are the keys whose string values are prose, generated IDs or build properties.
var maskedKeys = []string{
	"text", "note", "problem", "problems", "error", "skipped", "detail", "message", "leaves_out", "caveats",
	"id", "request_id", "operation", "operations.name", "group", "groups", "version", "go", "platform",
}

// normalizeJSON masks the values of maskedKeys, rounds numbers to one decimal place and
// truncates timestamps to the minute.
func normalizeJSON(text string) (string, error) {
	var output strings.Builder
	decoder, encoder := jsontext.NewDecoder(strings.NewReader(text)), jsontext.NewEncoder(&output, jsontext.WithIndent("  "))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return output.String(), nil
		} else if err != nil {
			return "", err
		}
		container, tokenCount := decoder.StackIndex(decoder.StackDepth())
		isKey := container == '{' && tokenCount%2 == 1
		switch {
		case token.Kind() == '0':
			number, err := token.Float()
			if err != nil {
				return "", err
			}
			token = jsontext.Float(math.Round(number*10) / 10)
		case token.Kind() == '"' && !isKey && token.String() != "" && isMasked(decoder.StackPointer()):
			token = jsontext.String("*")
		case token.Kind() == '"':
			if timestamp, err := time.Parse(time.RFC3339, token.String()); err == nil {
				token = jsontext.String(timestamp.Truncate(time.Minute).Format(time.RFC3339))
			}
		}
		if err := encoder.WriteToken(token); err != nil {
			return "", err
		}
	}
}

func isMasked(pointer jsontext.Pointer) bool {
	isArrayIndex := func(token string) bool { return strings.Trim(token, "0123456789") == "" }
	path := "." + strings.Join(slices.DeleteFunc(slices.Collect(pointer.Tokens()), isArrayIndex), ".")
	return slices.ContainsFunc(maskedKeys, func(key string) bool { return strings.HasSuffix(path, "."+key) })
}

// expectGolden runs commandLine with --json and compares its output with testdata/golden/NAME.json.
func (env *testEnv) expectGolden(name string, exitCode int, commandLine string) {
	env.t.Helper()
	actual, err := normalizeJSON(env.expectCommand(exitCode, commandLine+" --json"))
	env.expectNoError(err)
	env.expectFileContent(filepath.Join("testdata", "golden", name+".json"), actual)
}

// These match what varies between runs: request IDs, the first column of `curfew holds`, and temporary directories.
var (
	requestIDs    = regexp.MustCompile(`(requests?|holds cancel|\(ID) (\d+(, \d+)*|direct-[0-9a-f-]+)`)
	holdIDColumn  = regexp.MustCompile(`(?m)^(ID|\d+)  +`)
	tempDirectory = regexp.MustCompile(`[^\s"]*[/\\]00\d[/\\]`)
)

// expectTranscript compares the commands so far, with their output, to testdata/transcripts/NAME.txt.
func (env *testEnv) expectTranscript(name string) {
	env.t.Helper()
	actual := requestIDs.ReplaceAllString(env.transcript.String(), "$1 ID")
	actual = tempDirectory.ReplaceAllString(holdIDColumn.ReplaceAllString(actual, "ID  "), "")
	env.expectFileContent(filepath.Join("testdata", "transcripts", name+".txt"), actual)
}

func (env *testEnv) expectFileContent(path, actual string) {
	env.t.Helper()
	if os.Getenv("UPDATE_GOLDEN") != "" {
		env.expectNoError(os.WriteFile(path, []byte(actual), 0o644))
	}
	expected, err := os.ReadFile(path)
	env.expectNoError(err)
	if diff := cmp.Diff(string(expected), actual); diff != "" {
		env.t.Errorf("the output differs from %s (-expected +actual):\n%s", path, diff)
	}
}

func TestGoldenOfflineCommands(t *testing.T) {
	runWithDeployment(t, "", sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectGolden("version", 0, "version")
		env.expectGolden("validate-valid", 0, "validate "+env.writeFile(officeConfig))
		env.expectGolden("validate-invalid", 1, "validate "+env.writeFile(strings.Replace(officeConfig, "Berlin", "Berln", 1)))
		env.expectGolden("preview", 0, "preview --from 2027-03-26 --to 2027-03-29 --config "+env.writeFile(officeConfig))
	})
}

func TestGoldenStatusAndPlanInEachPhase(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectGolden("status-fleet-awake", 0, "status")
		env.expectGolden("status-cluster-awake", 0, "status ci")
		env.expectGolden("plan-awake", 0, "plan")
		time.Sleep(10 * time.Minute)
		env.expectGolden("status-fleet-sleeping", 0, "status")
		env.expectGolden("status-cluster-sleeping", 0, "status ci")
		time.Sleep(9 * time.Minute)
		env.expectGolden("status-fleet-asleep", 0, "status")
		env.expectGolden("status-cluster-asleep", 0, "status dev")
		env.expectGolden("status-no-problems", 0, "status --problems")
		env.expectGolden("plan-asleep", 0, "plan dev")

		env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Zone: "europe-west3-b"})
		env.expectCommand(0, "wake dev --for 2h --reason tests")
		env.expectCommand(0, "sleep web --for 3d")
		time.Sleep(20 * time.Minute)
		env.expectGolden("status-fleet-waking", 1, "status --problems")
		env.expectGolden("status-cluster-waking", 1, "status dev")
		env.expectGolden("status-cluster-sleep-hold", 0, "status web")
	})
}

func TestGoldenStatusAndPlanWithProblems(t *testing.T) {
	config := officeConfig + "    dry_run: true\n" +
		"  - {project: web-dev, location: europe-west3-a, cluster: live}\n" +
		"  - {project: pay-dev, location: us-east1, cluster: ml, schedule: office, pools: {gpu: {skip: true}, main: {restore: size}}}\n"
	runWithDeployment(t, config, sandbox.DeployOptions{}, func(env *testEnv) {
		pools := []emulator.Pool{emulator.NewPool("gpu", 1).WithAutoscaling(0, 3), emulator.NewPool("main", 2).WithInitialNodeCount(5).WithAutoscaling(1, 3)}
		env.expectNoError(env.Cloud.AddClusters(emulator.NewCluster("pay-dev/us-east1/ml", pools...).WithLabel("goog-terraform-provisioned", "true")))
		env.expectGolden("plan-warnings", 0, "plan ml")
		env.expectGolden("plan-gone", 1, "plan live")
		time.Sleep(20 * time.Minute)
		env.expectGolden("status-fleet-dry-run-and-gone", 1, "status")
		env.Cloud.SetAuthorizer(func(_, _, resource string) bool { return !strings.HasPrefix(resource, "projects/pay-dev") })
		env.expectGolden("status-cluster-unknown", 2, "status ml")
		env.expectGolden("plan-unknown", 2, "plan ml")
		env.Cloud.SetAuthorizer(func(_, _, _ string) bool { return true })
		env.expectNoError(env.SetConfig("version: 2\n"))
		env.expectGolden("status-fleet-invalid-config", 1, "status")
	})
}

func TestGoldenHistoryAndReport(t *testing.T) {
	const prices = "date: 2027-01-01\ncurrency: EUR\nspot: 0.5\nfamilies:\n  e2: {vcpu: 0.5, gib: 0.25, memory: {standard: 4}}\n"
	runWithSleepingFleet(t, func(env *testEnv) {
		time.Sleep(time.Hour)
		env.expectCommand(0, "wake ci --for 1h --reason tests")
		time.Sleep(90 * time.Minute)
		env.expectNoError(env.Cloud.NewActor("admin@example.com").Resize(ciCluster, "runners", 1))
		time.Sleep(5 * time.Minute)
		_, err := env.Publish(deployment.ScaleUp, `{"cluster":"missing"}`)
		env.expectNoError(err)
		time.Sleep(5 * time.Minute)
		env.expectGolden("history", 0, "history ci")
		env.expectGolden("history-autoscaling", 0, "history dev --action autoscaling")
		env.expectGolden("history-auto-provisioning", 0, "history web --action auto_provisioning")
		env.expectGolden("history-rejected", 0, "history --outcome rejected")
		env.expectGolden("history-verify", 0, "history --verify")
		env.expectGolden("report", 0, "report --since 2027-01-05 --until 2027-01-05T21:30:00Z --prices "+env.writeFile(prices))
	})
}
