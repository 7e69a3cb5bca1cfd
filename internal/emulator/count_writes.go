package emulator

import (
	"strings"
	"sync/atomic"
)

// CountWrites replaces the fault injector with one that counts the write calls whose
// resource name contains resource, and applies the result of getFault to each of them.
func (e *Emulator) CountWrites(resource string, getFault func() Fault) *atomic.Int64 {
	count := new(atomic.Int64)
	e.SetFaultInjector(func(call Call) Fault {
		if !call.Write || !strings.Contains(call.Resource, resource) {
			return Fault{}
		}
		count.Add(1)
		return getFault()
	})
	return count
}
