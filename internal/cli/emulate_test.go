package cli_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/curfew/internal/cli"
)

func TestDoctorPassesOnTheEmulator(t *testing.T) {
	t.Parallel()
	configFile := filepath.Join(t.TempDir(), "curfew.yaml")
	if err := os.WriteFile(configFile, []byte(officeConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var server sync.WaitGroup
	defer server.Wait()
	defer cancel()
	exports, stdout := io.Pipe()
	server.Go(func() {
		defer stdout.Close()
		cli.Run(ctx, []string{"emulate", "--config", configFile, "--start", "2027-01-05T12:00:00Z"}, cli.Environment{Stdout: stdout, Stderr: io.Discard, Getenv: func(string) string { return "" }})
	})
	variables := map[string]string{}
	for lines := bufio.NewReaderSize(exports, 64<<10); len(variables) == 0 || lines.Buffered() > 0; {
		line, err := lines.ReadString('\n')
		if err != nil {
			t.Fatalf("reading the export lines: %v", err)
		}
		name, value, _ := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		variables[name] = strings.Trim(value, "'\n")
	}
	for _, args := range [][]string{{"emulate", "advance", "1m"}, {"doctor"}} {
		var output strings.Builder
		if exitCode := cli.Run(ctx, args, cli.Environment{Stdout: &output, Stderr: &output, Getenv: func(key string) string { return variables[key] }}); exitCode != 0 {
			t.Fatalf("curfew %s exited %d:\n%s", args, exitCode, &output)
		}
	}
}
