//go:build !linux

package controlplane

import "os/exec"

// killWithParent does nothing, because only Linux has a parent death signal.
func killWithParent(*exec.Cmd) {}
