package scenario

import (
	"runtime/debug"
	"testing"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // a scenario has a high allocation rate and a small live heap
	m.Run()
}
