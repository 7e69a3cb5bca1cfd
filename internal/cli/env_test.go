package cli_test

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/internal/cli"
	"example.com/curfew/internal/demo"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/store"
)

// The built-in fleet's clusters that can sleep, and the identity of the CLI user.
const (
	devCluster = "pay-dev/europe-west3/dev"
	ciCluster  = "pay-dev/europe-west3-a/ci"
	webCluster = "web-dev/europe-west3/web"
	userEmail  = "dev@example.com"
)

const officeConfig = `version: 1
schedules:
  office: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"]}
targets:
  - projects: [pay-dev, web-dev]
    labels: {env: dev}
    schedule: office
`

// testEnv runs commands against a deployment on the built-in fleet, in fake time.
type testEnv struct {
	*sandbox.Deployment
	t     *testing.T
	stdin io.Reader // applies to the next command only
	// isTerminal makes commands ask for confirmation as they would ask a person.
	isTerminal bool
	transcript strings.Builder // the commands and their output, as a terminal shows them
}

// newTestEnv deploys curfew with the built-in fleet and no config. It must be called in a synctest bubble.
func newTestEnv(t *testing.T, emulatorOptions emulator.Options, options sandbox.DeployOptions) *testEnv {
	t.Helper()
	cloud := emulator.New(emulatorOptions)
	t.Cleanup(cloud.Close)
	env := &testEnv{t: t}
	env.expectNoError(cloud.AddClusters(demo.NewDefaultFleet()...))
	var err error
	env.Deployment, err = sandbox.Deploy(t.Context(), cloud, options)
	env.expectNoError(err)
	return env
}

// runWithDeployment starts at 19:50 on a Tuesday in Berlin, with config stored unless it is empty.
func runWithDeployment(t *testing.T, config string, options sandbox.DeployOptions, test func(*testEnv)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, time.January, 5, 18, 50, 0, 0, time.UTC)))
		env := newTestEnv(t, emulator.Options{}, options)
		if config != "" {
			env.expectNoError(env.SetConfig(config))
			time.Sleep(70 * time.Second)
		}
		test(env)
	})
}

// runWithSleepingFleet starts at 20:10, after the scheduled sleep has completed.
func runWithSleepingFleet(t *testing.T, test func(*testEnv)) {
	t.Helper()
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		time.Sleep(19 * time.Minute)
		env.expectNodeCount(devCluster, 0)
		test(env)
	})
}

func (env *testEnv) expectNoError(err error) {
	if env.t.Helper(); err != nil {
		env.t.Fatal(err)
	}
}

// expectCommand runs commandLine and checks its exit code. Its output must match each pattern.
func (env *testEnv) expectCommand(exitCode int, commandLine string, patterns ...string) (stdout string) {
	env.t.Helper()
	var output, stderr strings.Builder
	variables := map[string]string{deployment.ProjectVariable: string(sandbox.Project), "USER": "on-call", "TZ": "Europe/Berlin"}
	fmt.Fprintf(&env.transcript, "$ curfew %s\n", commandLine)
	cliEnv := cli.Environment{
		Stdin: env.stdin, Stdout: io.MultiWriter(&output, &env.transcript), Stderr: io.MultiWriter(&stderr, &env.transcript),
		IsTerminal: env.isTerminal, Getenv: func(key string) string { return variables[key] }, Connection: new(env.NewConnection(userEmail)),
	}
	if env.stdin = nil; cliEnv.Stdin == nil {
		cliEnv.Stdin = strings.NewReader("")
	}
	actual := cli.Run(env.t.Context(), splitShellWords(commandLine), cliEnv)
	fmt.Fprintf(&env.transcript, "[exit %d]\n\n", actual)
	combined := output.String() + stderr.String()
	if env.t.Logf("$ curfew %s\n%s", commandLine, combined); actual != exitCode {
		env.t.Fatalf("curfew %s exited %d, expected %d", commandLine, actual, exitCode)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(combined) {
			env.t.Errorf("curfew %s printed nothing that matches %#q", commandLine, pattern)
		}
	}
	return output.String()
}

func (env *testEnv) decodeCommandJSON[T any](exitCode int, commandLine string) (result T) {
	env.t.Helper()
	env.expectNoError(json.Unmarshal([]byte(env.expectCommand(exitCode, commandLine+" --json")), &result))
	return result
}

func splitShellWords(commandLine string) []string {
	words := regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`).FindAllString(commandLine, -1)
	for i, word := range words {
		if word[0] == '"' || word[0] == '\'' {
			words[i] = word[1 : len(word)-1]
		}
	}
	return words
}

// writeFile writes text to a temporary file, and returns its quoted path.
func (env *testEnv) writeFile(text string) string {
	name := filepath.Join(env.t.TempDir(), "curfew.yaml")
	env.expectNoError(os.WriteFile(name, []byte(text), 0o600))
	return `"` + name + `"`
}

func (env *testEnv) expectNodeCount(cluster string, expected int) {
	if env.t.Helper(); env.Cloud.CountRunningNodes(cluster) != expected {
		env.t.Errorf("%s has %d running nodes, expected %d", cluster, env.Cloud.CountRunningNodes(cluster), expected)
	}
}

func (env *testEnv) getStoredConfig() string {
	object, _ := env.Cloud.GetObject(sandbox.Project.StateBucket(), store.ConfigName)
	return string(object.Data)
}

// countUserWrites returns the number of API writes by the CLI user.
func (env *testEnv) countUserWrites() (count int) {
	for _, w := range env.Cloud.GetHistory().Writes {
		if w.Caller == userEmail || w.Caller == emulator.AnonymousCaller && strings.HasSuffix(w.Resource, store.ConfigName) {
			count++
		}
	}
	return count
}

// denyPermissions denies the CLI user every permission that has one of prefixes.
func (env *testEnv) denyPermissions(prefixes ...string) {
	env.Cloud.SetAuthorizer(func(caller, permission, _ string) bool {
		for _, prefix := range prefixes {
			if caller == userEmail && strings.HasPrefix(permission, prefix) {
				return false
			}
		}
		return true
	})
}

func (env *testEnv) stopFunctions() {
	for _, trigger := range env.Triggers {
		trigger.Close()
	}
}
