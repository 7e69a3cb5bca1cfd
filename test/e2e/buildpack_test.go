package e2e

import (
	"context"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/test/testenv"
)

const generatedMain = `package main

import (
	"log"
	"os"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"

	_ %q
)

func main() { log.Fatal(funcframework.StartHostPort("127.0.0.1", os.Getenv("PORT"))) }
`

// buildWithBuildpack runs the steps of Google's Go buildpack on upload, and returns the path of the binary.
func buildWithBuildpack(t *testing.T, upload fs.FS) string {
	dir := filepath.Join(t.TempDir(), "serverless_function_source_code")
	expectNoError(t, os.CopyFS(dir, upload))

	packages, declarative := map[string]bool{}, false
	for _, name := range must(filepath.Glob(filepath.Join(dir, "*.go")))(t) {
		file := must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly))(t)
		packages[file.Name.Name] = true
		for _, spec := range file.Imports {
			declarative = declarative || spec.Path.Value == `"github.com/GoogleCloudPlatform/functions-framework-go/functions"`
		}
	}
	if len(packages) != 1 || packages["main"] || !declarative {
		t.Fatalf("the buildpack needs one importable package beside go.mod that imports the framework's functions; actual packages: %v", packages)
	}

	runGo := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Stderr, cmd.Env = dir, t.Output(), append(os.Environ(), "GOWORK=off")
		return strings.TrimSpace(string(must(cmd.Output())(t)))
	}
	main := filepath.Join(dir, "functions.local", "app", "main.go")
	expectNoError(t, os.MkdirAll(filepath.Dir(main), 0o755))
	expectNoError(t, os.WriteFile(main, fmt.Appendf(nil, generatedMain, runGo("list", "-m")), 0o644))
	runGo("mod", "tidy")
	program := filepath.Join(dir, "..", "main")
	runGo("build", "-o", program, "./functions.local/app")
	return program
}

// runFunctionsAsProcesses runs each function as a separate process, with its deployed
// environment variables and its service account's permissions.
func runFunctionsAsProcesses(t *testing.T, baseEnv *testenv.Env, program func() string) {
	urls := map[string]string{}
	for account := range deploy.LoadManifest().Accounts {
		address := deploy.GetAccountEmail(testenv.Project, account)
		urls[address] = startServer(t, baseEnv, address)
	}
	baseEnv.Start = func(f control.Function) (emulator.Subscriber, error) {
		// As on Cloud Run at concurrency 1, a message starts a new instance if none is idle.
		idle := make(chan emulator.Subscriber, 16)
		return func(ctx context.Context, m emulator.Message) (err error) {
			var instance emulator.Subscriber
			select {
			case instance = <-idle:
			default:
				if instance, err = startInstance(t, baseEnv, urls[f.Account], program(), f); err != nil {
					return err
				}
			}
			defer func() {
				select {
				case idle <- instance:
				default:
				}
			}()
			return instance(ctx, m)
		}, nil
	}
}

func startInstance(t *testing.T, baseEnv *testenv.Env, url, program string, f control.Function) (emulator.Subscriber, error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := probe.Addr().(*net.TCPAddr)
	probe.Close()

	cmd := exec.CommandContext(t.Context(), program)
	cmd.Env = []string{
		"PORT=" + strconv.Itoa(address.Port), "FUNCTION_TARGET=" + f.EntryPoint, "K_SERVICE=" + f.Name,
		"CURFEW_ENDPOINT=" + url, "GCE_METADATA_HOST=" + strings.TrimPrefix(url, "http://"), "HTTPS_PROXY=" + url,
	}
	for key, value := range f.Variables {
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	cmd.Stdout = baseEnv.Plane.NewLogWriter(f)
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // it is killed when the test ends
	for range 600 {
		if conn, err := net.Dial("tcp", address.String()); err == nil {
			return emulator.NewURLSubscriber("http://" + address.String()), conn.Close()
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil, fmt.Errorf("%s does not listen", f.Name)
}
