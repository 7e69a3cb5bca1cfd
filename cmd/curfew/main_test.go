package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/curfew/internal/cli"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"curfew": main}) }

func TestScripts(t *testing.T) {
	// Until a script starts the emulator, every API call and credential lookup goes to this server.
	rejectingServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a command that should be offline called %s", r.URL)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(rejectingServer.Close)
	listing, err := filepath.Abs("../../../shared/recorded/5-list-clusters-autopilot-regional.json")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		UpdateScripts:       os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			env.Setenv("CURFEW_ENDPOINT", rejectingServer.URL)
			env.Setenv("GCE_METADATA_HOST", rejectingServer.Listener.Addr().String())
			env.Setenv("REAL_LISTING", listing)
			return os.WriteFile(filepath.Join(env.WorkDir, "readme.out"), readReadmeDemoOutput(t), 0o600)
		},
		Condition: func(string) (bool, error) { // real-listing is the only custom condition
			_, err := os.Stat(listing)
			return err == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"emulate": startEmulator},
	})
}

// readReadmeDemoOutput returns the demo output in the README: its first code block without a language.
func readReadmeDemoOutput(t *testing.T) []byte {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Error(err)
	}
	_, rest, _ := bytes.Cut(readme, []byte("\n\n```\n"))
	output, _, _ := bytes.Cut(rest, []byte("```"))
	return output
}

// startEmulator runs `curfew emulate` until the script ends, and applies its export lines to the script's environment.
func startEmulator(ts *testscript.TestScript, _ bool, args []string) {
	ctx, stop := context.WithCancel(context.Background())
	exports, stdout := io.Pipe()
	exitCode := make(chan int, 1)
	go func() {
		defer stdout.Close()
		exitCode <- cli.Run(ctx, append([]string{"emulate"}, args...), cli.Environment{Stdout: stdout, Stderr: io.Discard, Getenv: ts.Getenv})
	}()
	ts.Defer(func() {
		stop()
		<-exitCode
	})
	// The lines are a single write, so all are buffered after the first byte.
	lines := bufio.NewReaderSize(exports, 1<<16)
	_, err := lines.Peek(1)
	ts.Check(err)
	text, _ := lines.Peek(lines.Buffered())
	for line := range strings.Lines(string(text)) {
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if !ok || !strings.HasPrefix(line, "export ") || name == "HOME" || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			ts.Fatalf("emulate printed %q", line)
		}
		ts.Setenv(name, value)
	}
}
