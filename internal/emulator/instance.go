package emulator

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"time"
)

// InstanceTimings holds the assumed durations and limits of Cloud SQL instances and standalone VMs.
type InstanceTimings struct {
	SQLStart, SQLStop time.Duration
	SQLBackup         time.Duration // duration of the backup that Behavior.Instances.SQLBackupAfterStop starts
	VMStart, VMStop   time.Duration
	SQLReadQuota      int // per project, window and caller, for get and list calls each; 0 disables the limit
	SQLWriteQuota     int // per project, window and caller, including rejected writes; 0 disables the limit
	VMWriteQuota      int // per project, window and region, including rejected writes; 0 disables the limit
}

func getDefaultInstanceTimings() InstanceTimings {
	return InstanceTimings{
		SQLStart: 10 * time.Minute, SQLStop: 104 * time.Second, SQLBackup: 2 * time.Minute,
		VMStart: 30 * time.Second, VMStop: 106 * time.Second,
		SQLReadQuota: 500, SQLWriteQuota: 180, VMWriteQuota: 1500,
	}
}

func (t InstanceTimings) withSpeedup(factor int) InstanceTimings {
	for _, d := range []*time.Duration{&t.SQLStart, &t.SQLStop, &t.SQLBackup, &t.VMStart, &t.VMStop} {
		*d /= time.Duration(factor)
	}
	return t
}

// InstanceBehavior holds the switches of Cloud SQL instances and standalone VMs. The zero value selects
// the most likely behavior.
type InstanceBehavior struct {
	SQLStartFailure SQLStartFailureMode

	SQLPolicyAtEnd             bool // activationPolicy changes when the operation completes instead of when it starts
	SQLBackupAfterStop         bool // a backup operation follows each stop, and conflicts with a start
	SQLRejectsStopWithReplicas bool // a primary instance that has replicas cannot be stopped
	VMReportsStopped           bool // a stopped VM has status STOPPED instead of TERMINATED
	VMQueuesOperations         bool // an operation on a busy VM stays PENDING instead of being rejected
	VMStopDeletes              bool // a stop deletes a VM whose instanceTerminationAction is DELETE
}

// SQLStartFailureMode selects how Cloud SQL reports a start without capacity.
type SQLStartFailureMode int

// SQL start failure modes.
const (
	SQLStartRevertsPolicy SQLStartFailureMode = iota // the operation fails, and activationPolicy returns to NEVER
	SQLStartKeepsPolicy                              // the operation fails, and the stopped instance reports ALWAYS
	SQLStartRejected                                 // the patch is rejected with status 400
)

func newRandomInstanceBehavior(seed uint64) InstanceBehavior {
	r := rand.New(rand.NewPCG(seed, 3))
	b := InstanceBehavior{SQLStartFailure: SQLStartFailureMode(r.IntN(3))}
	for _, enabled := range []*bool{
		&b.SQLPolicyAtEnd, &b.SQLBackupAfterStop, &b.SQLRejectsStopWithReplicas, &b.VMReportsStopped, &b.VMQueuesOperations, &b.VMStopDeletes,
	} {
		*enabled = r.IntN(2) == 1
	}
	return b
}

// InstancePhase is the actual state of a Cloud SQL instance or a VM, which its API may not show.
type InstancePhase string

// Instance phases.
const (
	InstanceRunning   InstancePhase = "running"
	InstanceStopping  InstancePhase = "stopping"
	InstanceStopped   InstancePhase = "stopped"
	InstanceStarting  InstancePhase = "starting"
	InstanceSuspended InstancePhase = "suspended" // only for a VM
	InstanceDeleted   InstancePhase = "deleted"
)

// InstanceChange is a change of the phase of a Cloud SQL instance or a VM, or its creation.
type InstanceChange struct {
	Time  time.Time
	Name  string // PROJECT/INSTANCE for Cloud SQL, PROJECT/ZONE/NAME for a VM
	Phase InstancePhase
	By    string // the caller; empty for a change that no API call requested
}

// instanceState holds the Cloud SQL instances and the VMs. The zero value is empty.
type instanceState struct {
	projects    map[string]*instanceProject
	startFaults []*string // instance names; "" matches every instance
}

type instanceProject struct {
	databases          map[string]*sqlInstance // by instance name
	sqlOperations      operationLog[*sqlOperation]
	vms                map[string]*vm // by ZONE/NAME
	unreachableRegions []string
}

func (e *Emulator) getInstanceProject(id string) *instanceProject {
	if e.instances.projects[id] == nil {
		e.getProject(id) // registers the project number
		e.instances.projects = withEntry(e.instances.projects, id, &instanceProject{
			databases: map[string]*sqlInstance{}, vms: map[string]*vm{},
			sqlOperations: operationLog[*sqlOperation]{byKey: map[string]*sqlOperation{}},
		})
	}
	return e.instances.projects[id]
}

func (e *Emulator) recordInstanceChange(name string, phase InstancePhase, caller string) {
	if !e.noHistory {
		e.history.Instances = append(e.history.Instances, InstanceChange{e.now, name, phase, caller})
	}
}

// InjectStartFault makes each start of the named Cloud SQL instance or VM fail for lack of capacity,
// until remove is called. An empty name matches every instance.
func (e *Emulator) InjectStartFault(name string) (remove func()) {
	e.withLock(func() { e.instances.startFaults = append(e.instances.startFaults, &name) })
	return func() {
		e.withLock(func() {
			e.instances.startFaults = slices.DeleteFunc(e.instances.startFaults, func(other *string) bool { return other == &name })
		})
	}
}

func (e *Emulator) hasStartFault(name string) bool {
	return slices.ContainsFunc(e.instances.startFaults, func(fault *string) bool { return *fault == "" || *fault == name })
}

// SetUnreachableRegions makes the project's lists of Cloud SQL instances and VMs partial. Calls to
// instances in those regions fail with status 503.
func (e *Emulator) SetUnreachableRegions(project string, regions ...string) {
	e.withLock(func() { e.getInstanceProject(project).unreachableRegions = regions })
}

func (p *instanceProject) checkReachable(region string) error {
	if slices.Contains(p.unreachableRegions, region) {
		return Errorf(http.StatusServiceUnavailable, "The service is currently unavailable in %s.", region)
	}
	return nil
}

// getPage returns at most size of the sorted keys, from pageToken on, and the token of the next page.
func getPage(keys []string, pageToken string, size int) (page []string, nextPageToken string) {
	start, _ := slices.BinarySearch(keys, pageToken)
	if keys = keys[start:]; len(keys) > size {
		return keys[:size], keys[size]
	}
	return keys, ""
}

// omitEmpty removes the members that Google's APIs omit: empty strings, maps and lists.
func omitEmpty(object jsonObject) jsonObject {
	maps.DeleteFunc(object, func(_ string, member any) bool {
		value := reflect.ValueOf(member)
		kind := value.Kind()
		return (kind == reflect.String || kind == reflect.Map || kind == reflect.Slice) && value.Len() == 0
	})
	return object
}

// selectMembers returns the members of object that m selects and that are not empty.
func (m fieldMask) selectMembers(object jsonObject) jsonObject {
	maps.DeleteFunc(object, func(key string, _ any) bool { return !m.hasField(key) })
	return omitEmpty(object)
}

// hasLabels reports whether labels has each entry of required. The value "*" matches any value.
func hasLabels(labels, required map[string]string) bool {
	for key, expected := range required {
		if actual, ok := labels[key]; !ok || expected != "*" && actual != expected {
			return false
		}
	}
	return true
}
