package simulation

import (
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
)

// maxWriteDelay is the documented assumption that an unanswered write is applied within this time or never.
const maxWriteDelay = 5 * time.Minute

// The range of the latency of a call without a fault.
const minLatency, maxLatency = 10 * time.Millisecond, 100 * time.Millisecond

// FaultWindow is an interval in which faults are injected into calls or messages.
type FaultWindow struct {
	Interval
	Kind         FaultWindowKind
	Project      string         // if set, only calls on this project's resources are affected
	MethodPrefix string         // if set, only calls whose method has this prefix are affected
	Rate         float64        // the fraction of calls or messages that are affected
	Fault        emulator.Fault // for FixedFault
}

// FaultWindowKind selects the faults of a [FaultWindow].
type FaultWindowKind string

// The fault window kinds.
const (
	RandomFaults   FaultWindowKind = "random faults"   // calls fail, hang, are slow, lose their response or are applied late
	Crashes        FaultWindowKind = "crashes"         // RandomFaults, and invocations crash before, during or after a call
	FixedFault     FaultWindowKind = "fixed fault"     // each call gets Fault, as in an outage or with a revoked permission
	DeliveryFaults FaultWindowKind = "delivery faults" // ticks, batches and records are lost or delayed
	MissingZones   FaultWindowKind = "missing zones"   // ListClusters omits a zone
	AuditOutage    FaultWindowKind = "audit outage"    // of the Audit function if Rate is 0, otherwise of the audit bucket
)

func (w FaultWindow) matchesCall(c emulator.Call) bool {
	return w.contains(c.Time) && strings.HasPrefix(c.Method, w.MethodPrefix) && strings.Contains(c.Resource, w.Project) &&
		w.Kind != DeliveryFaults && w.Kind != MissingZones && (w.Kind != AuditOutage || strings.Contains(c.Resource, sandbox.Project.AuditBucket()))
}

// newKeyedRand returns a generator for one call or message, seeded from Seed and its arguments.
// A shared generator would make the results depend on goroutine scheduling.
func (s *Script) newKeyedRand(at time.Time, digest uint64, key ...string) *rand.Rand {
	hash := fnv.New64a()
	for _, part := range key {
		hash.Write([]byte(part))
	}
	return rand.New(rand.NewPCG(s.Seed^uint64(at.UnixNano()), hash.Sum64()^digest))
}

// chooseLatencyAndFault returns the latency of c and the fault to inject. Latencies
// have nanosecond resolution, so fake time gives all calls a total order.
func (s *Script) chooseLatencyAndFault(c emulator.Call) (time.Duration, emulator.Fault) {
	resource := c.Resource
	if c.Service() == "storage" && !strings.Contains(resource, sandbox.Project.StateBucket()) {
		resource = "" // record object names contain random IDs
	}
	r := s.newKeyedRand(c.Time, c.Digest, c.Caller, c.Method, resource)
	latency := minLatency + drawDuration(r, maxLatency-minLatency)
	for _, w := range s.FaultWindows {
		if !w.matchesCall(c) || r.Float64() >= w.Rate {
			continue
		}
		switch {
		case w.Kind == FixedFault:
			return latency, preventClientRetry(c, w.Fault)
		case w.Kind == AuditOutage:
			return latency, preventClientRetry(c, emulator.Fault{Kind: emulator.FaultError})
		case r.IntN(6) == 0:
			return drawDuration(r, 9*time.Second), emulator.Fault{}
		}
		fault := chooseFault(r, c)
		fault.Kill = w.Kind == Crashes && fault.Kind != emulator.FaultHang && r.IntN(2) == 0
		return latency, preventClientRetry(c, fault)
	}
	return latency, emulator.Fault{}
}

func chooseFault(r *rand.Rand, c emulator.Call) emulator.Fault {
	switch n := r.IntN(6); {
	case n == 0:
		return emulator.Fault{Kind: emulator.FaultHang}
	case n == 1 || !c.Write:
		return emulator.Fault{Kind: emulator.FaultError, Status: chooseOne(r, http.StatusServiceUnavailable, http.StatusInternalServerError, http.StatusTooManyRequests)}
	case n <= 3:
		return emulator.Fault{Kind: emulator.FaultDropResponse}
	default:
		return emulator.Fault{Kind: emulator.FaultApplyLate, Delay: drawDuration(r, chooseOne(r, 10*time.Second, maxWriteDelay-time.Second))}
	}
}

// preventClientRetry converts a retryable storage fault to a 403, because the storage client's
// backoff jitter cannot be seeded. For curfew, that is equivalent to the failure of every retry.
func preventClientRetry(c emulator.Call, f emulator.Fault) emulator.Fault {
	if c.Service() == "storage" && c.Method != "storage.objects.insert" && f.Kind != emulator.FaultHang && f.Kind != emulator.FaultNone {
		f.Kind, f.Status = emulator.FaultError, http.StatusForbidden
	}
	return f
}

// chooseDeliveryDelays returns the delay of each copy of m, and whether a fault window lost or
// delayed it. Some messages are duplicated even outside fault windows, up to a Day later.
func (s *Script) chooseDeliveryDelays(m emulator.Message) (delays []time.Duration, isFault bool) {
	data := string(m.Data)
	if m.Topic == sandbox.Project.Topic(deployment.Audit) {
		data = "" // records contain random IDs
	}
	r := s.newKeyedRand(m.PublishTime, 0, m.Subscription, data)
	delays = []time.Duration{0}
	if i := slices.IndexFunc(s.Requests, func(scripted Request) bool { return scripted.At.Equal(m.PublishTime) }); i >= 0 && strings.Contains(data, `"actor"`) {
		delays = slices.Clone(s.Requests[i].Delays)
	} else if r.IntN(30) == 0 {
		delays = append(delays, drawDuration(r, chooseOne(r, time.Millisecond, time.Minute, Day)))
	} else if slices.ContainsFunc(s.FaultWindows, func(w FaultWindow) bool {
		return w.Kind == DeliveryFaults && w.contains(m.PublishTime) && r.Float64() < w.Rate
	}) {
		delays, isFault = chooseOne(r, nil, []time.Duration{drawDuration(r, 30*time.Minute)}), true
	}
	for i := range delays {
		delays[i] += drawDuration(r, maxLatency)
	}
	return delays, isFault
}
