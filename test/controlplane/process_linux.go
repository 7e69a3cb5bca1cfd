package controlplane

import (
	"os/exec"
	"syscall"
)

// killWithParent ends the process even if the test binary times out, which skips cleanup functions.
func killWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
