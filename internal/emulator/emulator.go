package emulator

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Emulator is an emulated Google Cloud. Create it with [New] and release it with [Emulator.Close].
type Emulator struct {
	timeline // its mutex guards all fields below except the muxes and projectIDs

	timings   Timings
	behavior  Behavior
	noHistory bool
	rand      *rand.Rand

	builtinMux, customMux, customVerbMux *http.ServeMux
	projectIDs                           sync.Map // by project number

	hooks              hooks
	killed             map[string]bool
	history            History
	callCounts         map[CallKey]int
	unexpectedRequests []string

	fieldMasks map[string]fieldMask // parsed masks, by their text

	projects           map[string]*project
	clusters           map[string]*cluster             // by full name
	nodeMeters         map[string]*nodeMeter           // by the full name of a cluster or pool
	provisioningFaults map[string][]*ProvisioningFault // by full cluster name; "" applies to all clusters
	stalledGroups      []*group
	buckets            map[string]*bucket
	uploads            map[string]*upload
	topics             map[string]*topic
	jobs               map[string]*job
	groupDirectory     GroupDirectory
	instances          instanceState
	lastID             int64
}

type hooks struct {
	authorize      Authorizer
	injectFault    func(Call) Fault
	deliveryPolicy DeliveryPolicy
	tickFilter     func(job string, at time.Time) bool
	auditLog       []func(project string, entry []byte)
}

// New returns an emulator with no resources.
func New(o Options) *Emulator {
	o.Behavior.MaxRunningOperations = cmp.Or(o.Behavior.MaxRunningOperations, 100)
	e := &Emulator{
		timings:            cmp.Or(o.Timings, DefaultTimings()),
		behavior:           o.Behavior,
		noHistory:          o.NoHistory,
		rand:               rand.New(rand.NewPCG(o.Seed, 2)),
		builtinMux:         http.NewServeMux(),
		customMux:          http.NewServeMux(),
		customVerbMux:      http.NewServeMux(),
		killed:             map[string]bool{},
		callCounts:         map[CallKey]int{},
		fieldMasks:         map[string]fieldMask{},
		projects:           map[string]*project{},
		clusters:           map[string]*cluster{},
		nodeMeters:         map[string]*nodeMeter{},
		provisioningFaults: map[string][]*ProvisioningFault{},
		buckets:            map[string]*bucket{},
		uploads:            map[string]*upload{},
		topics:             map[string]*topic{},
		jobs:               map[string]*job{},
	}
	now := time.Now()
	e.mode, e.start = o.Time, cmp.Or(o.Start, now).UTC()
	if o.Time == OffsetTime {
		e.runningSince.Store(&now)
	}
	e.invocations = map[string]*invocation{}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.registerRoutes()
	return e
}

// GetProjectNumber returns the deterministic project number for a project ID.
func GetProjectNumber(id string) string {
	return strconv.FormatUint(100_000_000_000+hashString(id)%900_000_000_000, 10)
}

func hashString(s string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(s))
	return h.Sum64()
}

func (e *Emulator) nextID() int64 {
	e.lastID++
	return e.lastID
}

// newUUID uses the seeded generator, unlike package uuid, so that runs are reproducible.
func (e *Emulator) newUUID() string {
	a, b := e.rand.Uint64(), e.rand.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>52, b&(1<<48-1))
}
