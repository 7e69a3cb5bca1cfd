package bench

import (
	"strings"
	"sync"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
)

// usage counts the functions' API calls and messages during an interval.
type usage struct {
	calls        map[string]int // by method
	messageCount int            // each message causes one invocation
	messageBytes int            // billed size
	invocations  map[string]*invocation
}

// invocation is a function invocation that made at least one API call.
type invocation struct {
	firstCallAt, lastCallAt time.Time
	callCount               int
	listsStates             bool // as only a tick, or the resolution of a request, does
}

// getDuration returns the invocation's duration, excluding CPU time.
func (i *invocation) getDuration() time.Duration { return i.lastCallAt.Sub(i.firstCallAt) + latency }

func (u usage) countCalls() (n int) {
	for _, count := range u.calls {
		n += count
	}
	return n
}

// countTransitionCalls returns the calls of a scheduled transition, without those of the ticks, which also run while no target is due.
func (u usage) countTransitionCalls() (n int) {
	for _, i := range u.invocations {
		if !i.listsStates {
			n += i.callCount
		}
	}
	return n
}

func (u usage) sumDurations() (d time.Duration) {
	for _, i := range u.invocations {
		d += i.getDuration()
	}
	return d
}

// meter counts calls and messages through the emulator's hooks. It injects no faults or delays.
type meter struct {
	mu   sync.Mutex
	used usage
}

func newMeter(cloud *emulator.Emulator) *meter {
	m := new(meter)
	m.collectUsage()
	cloud.SetFaultInjector(m.recordCall)
	cloud.SetDeliveryPolicy(m.recordMessage)
	return m
}

// collectUsage returns the usage since the previous call, and resets it.
func (m *meter) collectUsage() usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	used := m.used
	m.used = usage{calls: map[string]int{}, invocations: map[string]*invocation{}}
	return used
}

func (m *meter) recordCall(c emulator.Call) emulator.Fault {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used.calls[c.Method]++
	i := m.used.invocations[c.Invocation]
	if i == nil {
		i = &invocation{firstCallAt: c.Time}
		m.used.invocations[c.Invocation] = i
	}
	i.lastCallAt = c.Time
	i.callCount++
	i.listsStates = i.listsStates || c.Method == "storage.objects.list" && strings.Contains(c.Resource, sandbox.Project.StateBucket())
	return emulator.Fault{}
}

func (m *meter) recordMessage(message emulator.Message) []time.Duration {
	const minBilledBytes = 1000
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used.messageCount++
	m.used.messageBytes += max(len(message.Data), minBilledBytes)
	return []time.Duration{0}
}
