package controlplane

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// logTailBytes is how much of a program's log a failed test prints.
const logTailBytes = 1500

// FindProgram returns the path of a program in CURFEW_TOOLS, such as "helm". If it is missing, the test
// skips, or fails if CURFEW_REQUIRE_TOOLS is 1.
func FindProgram(t testing.TB, name string) string {
	t.Helper()
	if prefix := os.Getenv("CURFEW_TOOLS"); prefix != "" {
		if path, err := exec.LookPath(filepath.Join(prefix, "bin", name)); err == nil {
			return path
		}
	}
	if os.Getenv("CURFEW_REQUIRE_TOOLS") == "1" {
		t.Fatalf("CURFEW_REQUIRE_TOOLS is 1, but CURFEW_TOOLS has no bin/%s", name)
	}
	t.Skipf("needs %s: set CURFEW_TOOLS (see go doc ./test/controlplane)", name)
	return ""
}

// startProcess runs a program in p.directory until the test ends.
func (p *ControlPlane) startProcess(t testing.TB, path string, args ...string) {
	name := filepath.Base(path)
	log, err := os.Create(filepath.Join(p.directory, name+".log"))
	expectNoError(t, err)
	defer log.Close()
	command := exec.CommandContext(t.Context(), path, args...)
	// The environment has no proxy settings or credentials.
	command.Dir, command.Env, command.Stdout, command.Stderr = p.directory, []string{"HOME=" + p.directory}, log, log
	killWithParent(command)
	expectNoError(t, command.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		if err := command.Wait(); t.Context().Err() == nil {
			t.Errorf("%s exited before the end of the test: %v", name, err)
		}
	}()
	t.Cleanup(func() {
		if <-exited; t.Failed() {
			output, _ := os.ReadFile(log.Name()) // The test has already failed.
			t.Logf("end of the log of %s:\n%s", name, output[max(0, len(output)-logTailBytes):])
		}
	})
}
