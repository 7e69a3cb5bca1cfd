package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/cli"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/test/testenv"
)

// TestMain runs the CLI if the test binary is invoked as curfew.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "curfew" {
		os.Exit(cli.Main())
	}
	m.Run()
}

// copyCheckout returns a copy of the repository that the tools may write to, with
// some files in it that must never be uploaded.
func copyCheckout(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "my checkout")
	for _, tree := range []string{"cmd", "deploy", "functions", "scripts", "shared"} {
		expectNoError(t, os.CopyFS(filepath.Join(dir, tree), os.DirFS(filepath.Join("../..", tree))))
	}
	for _, name := range append(must(filepath.Glob("../../*.go"))(t), "../../go.mod", "../../go.sum", "../../.gcloudignore", "../../.gitignore") {
		expectNoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(name)), must(os.ReadFile(name))(t), 0o644))
	}
	for _, name := range []string{"key.json", "go.work", "shared/gcp/key.json", "shared/config/testdata/fixture.go", "functions/webhook.txt", "shared/key [1]{2}.json", "secrets/prod/key"} {
		expectNoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		expectNoError(t, os.WriteFile(filepath.Join(dir, name), []byte("private"), 0o644))
	}
	return dir
}

// must returns a function that returns value, or fails the test if err is not nil.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		expectNoError(t, err)
		return value
	}
}

func expectNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// requireTools returns the prefix that contains the real tools.
func requireTools(t *testing.T) string {
	t.Helper()
	prefix := os.Getenv("CURFEW_TOOLS")
	if prefix == "" && os.Getenv("CURFEW_REQUIRE_TOOLS") == "1" {
		t.Fatal("CURFEW_REQUIRE_TOOLS is 1, but CURFEW_TOOLS is not set")
	} else if prefix == "" {
		t.Skip("needs gcloud, OpenTofu and shellcheck: set CURFEW_TOOLS (see go doc ./test/e2e)")
	}
	t.Parallel()
	return prefix
}

// terminal is a shell with a clean environment and its own working directory.
type terminal struct {
	t   *testing.T
	dir string
	env []string
}

// newTerminal returns a terminal with the tools and curfew on PATH. Non-loopback and
// metadata requests go to proxy, which rejects them.
func newTerminal(t *testing.T, tools, proxy string) *terminal {
	home := t.TempDir()
	bin, host := filepath.Join(home, "bin"), strings.TrimPrefix(proxy, "http://")
	expectNoError(t, os.Mkdir(bin, 0o755))
	expectNoError(t, os.Symlink(must(os.Executable())(t), filepath.Join(bin, "curfew")))
	term := &terminal{t: t, dir: t.TempDir()}
	term.setVariables("HOME="+home, "PATH="+bin+":"+tools+"/bin:/usr/bin:/bin", "CURFEW_BIN="+bin+"/curfew",
		"HTTP_PROXY="+proxy, "HTTPS_PROXY="+proxy, "http_proxy="+proxy, "https_proxy="+proxy, "NO_PROXY=127.0.0.1,localhost", "no_proxy=127.0.0.1,localhost",
		"GCE_METADATA_HOST="+host, "GCE_METADATA_ROOT="+host, "GCE_METADATA_IP="+host,
		"CLOUDSDK_CONFIG="+home+"/gcloud", "CLOUDSDK_PYTHON="+tools+"/bin/python3", "CLOUDSDK_CORE_CHECK_GCE_METADATA=false",
		"CLOUDSDK_METRICS_ENVIRONMENT=test", // otherwise gcloud queries the metadata server
		"CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true", "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true",
		"CLOUDSDK_SURVEY_DISABLE_PROMPTS=true", "CLOUDSDK_CORE_DISABLE_PROMPTS=1")
	return term
}

func (term *terminal) setVariables(variables ...string) { term.env = append(term.env, variables...) }

// proxiedRunHost stands for Cloud Run's API. gcloud prefixes its host name with a region,
// so only the proxy setting can route it to the emulator.
const proxiedRunHost = "run.invalid"

// startServer serves the emulator on a separate loopback port for caller, because
// Google's storage clients omit the endpoint's path from upload URLs.
func startServer(t *testing.T, baseEnv *testenv.Env, caller string) string {
	handler := baseEnv.Cloud.NewHandlerAs(caller)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Host, proxiedRunHost) {
			r.URL.Scheme, r.URL.Host = "", ""
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		baseEnv.Cloud.Close()
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// configureEndpoints points gcloud and curfew at the emulator, as the owner.
func (term *terminal) configureEndpoints(url string) {
	term.setVariables("CURFEW_ENDPOINT="+url, "CLOUDSDK_AUTH_ACCESS_TOKEN=emulated", "CLOUDSDK_CORE_ACCOUNT="+testenv.Owner,
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE="+url+"/storage/v1/", "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE="+url+"/compute/v1/")
	for api := range strings.FieldsSeq("cloudbuild cloudfunctions cloudresourcemanager cloudscheduler container iam iap workloadidentity logging monitoring pubsub run secretmanager serviceusage") {
		term.setVariables(fmt.Sprintf("CLOUDSDK_API_ENDPOINT_OVERRIDES_%s=%s/%s/", strings.ToUpper(api), url, api))
	}
}

type commandOutput struct{ stdout, combined string }

// newCommand returns a bash command that runs line with args as positional parameters.
func (term *terminal) newCommand(line string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(term.t.Context(), "bash", append([]string{"-euo", "pipefail", "-c", line, "bash"}, args...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = term.dir, term.env, time.Second
	return cmd
}

// expectExitCode runs line and fails the test unless it exits with expected.
func (term *terminal) expectExitCode(expected int, line string, args ...string) commandOutput {
	term.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd, start := term.newCommand(line, args...), time.Now()
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			term.t.Fatal(err)
		}
	}
	term.t.Logf("%5.1fs $ %.200s", time.Since(start).Seconds(), line)
	if actual := cmd.ProcessState.ExitCode(); actual != expected {
		term.t.Fatalf("exit status %d, expected %d\n%s%s", actual, expected, &stdout, &stderr)
	}
	return commandOutput{stdout.String(), stdout.String() + stderr.String()}
}

func (term *terminal) runShell(line string, args ...string) commandOutput {
	term.t.Helper()
	return term.expectExitCode(0, line, args...)
}

func (term *terminal) writeFile(name, content string) {
	expectNoError(term.t, os.MkdirAll(filepath.Dir(filepath.Join(term.dir, name)), 0o755))
	expectNoError(term.t, os.WriteFile(filepath.Join(term.dir, name), []byte(content), 0o644))
}

func (r commandOutput) expectContains(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.combined, text) {
			t.Errorf("the output lacks %q:\n%s", text, r.combined)
		}
	}
}

// waitUntil polls done until it returns true or the timeout expires.
func waitUntil(t *testing.T, condition string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(100 * time.Second); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", condition)
		}
	}
}

// newFastOptions returns real-time emulator options in which a resize takes one second.
func newFastOptions() emulator.Options {
	return emulator.Options{Timings: emulator.DefaultTimings().WithSpeedup(120)}
}
