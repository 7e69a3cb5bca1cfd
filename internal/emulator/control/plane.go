// Package control adds the deployment APIs to the emulator: Resource Manager, IAM,
// Cloud Functions, Logging, Monitoring and Secret Manager.
//
// Stored resources take effect. Every emulator call requires an IAM binding, a function
// receives messages only if its trigger may invoke it, a sink routes only matching entries
// of its project, and alert policies are evaluated. The package imports no product code.
//
// The caller's identity is the address in the /as/ prefix of the request URL.
package control

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/curfew/internal/emulator"
)

// Plane is the control plane of one emulator. It is safe for concurrent use.
type Plane struct {
	cloud   *emulator.Emulator
	runtime Runtime

	// Any emulator method can run a hook, so none may be called while mu is held.
	mu            sync.Mutex
	resources     map[string]Resource // by name; stored values are immutable
	policies      map[string]Policy
	blobs         map[string][]byte // uploaded sources and secrets' versions
	functions     map[string]*deployedFunction
	entries       []Resource
	filters       map[string]filter
	metricPoints  map[string][]metricPoint // by metric
	incidents     map[string]*incident
	notifications []Notification
	denials       []Denial
	changes       []string
	serial        int
	behavior      Behavior
}

// Behavior selects platform behavior that is documented or suspected, but not the default.
type Behavior struct {
	// MetricDelay is how long a log entry takes to become visible in a log-based metric.
	MetricDelay time.Duration
	// MissingAccountIsForbidden makes a get request for a nonexistent service account return 403 instead of 404.
	MissingAccountIsForbidden bool
	// QuotaProject is the project in which an API must be enabled, instead of the project of the resource.
	QuotaProject string
	// MilliCPUQuota is the regional Cloud Run CPU quota, if it is not that of a new project.
	MilliCPUQuota int
}

// SetBehavior replaces the behavior for subsequent calls.
func (p *Plane) SetBehavior(behavior Behavior) { p.withLock(func() { p.behavior = behavior }) }

func (p *Plane) getBehavior() (behavior Behavior) {
	p.withLock(func() { behavior = p.behavior })
	return behavior
}

// New registers the APIs on cloud and enables permission checks. runtime executes
// every deployed function.
func New(cloud *emulator.Emulator, runtime Runtime) *Plane {
	p := &Plane{
		cloud: cloud, runtime: runtime,
		resources: map[string]Resource{}, policies: map[string]Policy{}, blobs: map[string][]byte{},
		functions: map[string]*deployedFunction{}, filters: map[string]filter{}, metricPoints: map[string][]metricPoint{}, incidents: map[string]*incident{},
	}
	p.routeProjects()
	p.routePolicies()
	p.routeIAM()
	p.routeFunctions()
	p.routeRun()
	p.routeLogging()
	p.routeMonitoring()
	p.routeSecrets()
	cloud.SetAuthorizer(p.IsAllowed)
	cloud.OnAuditLog(p.ingestAuditEntry)
	return p
}

func (p *Plane) withLock(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// GetResource returns the resource with a name such as projects/P/sinks/S, or nil.
func (p *Plane) GetResource(name string) (r Resource) {
	p.withLock(func() { r = p.resources[name] })
	return r
}

// ListResources returns all resources by name. The values must not be modified.
func (p *Plane) ListResources() (items map[string]Resource) {
	p.withLock(func() { items = maps.Clone(p.resources) })
	return items
}

// ListChanges returns the successful writes to this package's APIs, each as "METHOD PATH".
func (p *Plane) ListChanges() (items []string) {
	p.withLock(func() { items = slices.Clone(p.changes) })
	return items
}

func (p *Plane) putResource(name string, r Resource) { p.withLock(func() { p.resources[name] = r }) }

func (p *Plane) deleteResource(name string) {
	p.withLock(func() {
		delete(p.resources, name)
		delete(p.policies, name)
	})
}

// listChildNames returns the sorted names in a collection such as projects/P/sinks.
func (p *Plane) listChildNames(collection string) (names []string) {
	p.withLock(func() {
		for name := range p.resources {
			if id, ok := strings.CutPrefix(name, collection+"/"); ok && !strings.Contains(id, "/") {
				names = append(names, name)
			}
		}
	})
	slices.Sort(names)
	return names
}

func (p *Plane) nextSerial() (n int) {
	p.withLock(func() { p.serial++; n = p.serial })
	return n
}

func newInvalidError(format string, args ...any) error {
	return emulator.Errorf(http.StatusBadRequest, format, args...)
}

func newNotFoundError(name string) error {
	return emulator.Errorf(http.StatusNotFound, "Resource '%s' was not found.", name)
}
