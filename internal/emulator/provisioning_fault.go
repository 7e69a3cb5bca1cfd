package emulator

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// ProvisioningFault prevents new VMs from starting. An empty Cluster, Pool or Zone matches any value.
type ProvisioningFault struct {
	Kind                ProvisioningFaultKind
	Cluster, Pool, Zone string
}

// ProvisioningFaultKind is the reason why VMs do not start.
type ProvisioningFaultKind int

// Provisioning fault kinds. In each case the group keeps its target size and retries, and listErrors
// reports the cause.
const (
	Stockout      ProvisioningFaultKind = iota // a GKE resize fails after Timings.ProvisioningTimeout
	QuotaExceeded                              // fails like Stockout
	QuotaRejected                              // a GKE resize that adds VMs is rejected immediately with a 403
	BootFailure                                // the boot disk's KMS key is disabled; fails like Stockout
)

// InjectProvisioningFault activates fault until remove is called. The stalled VMs then start.
func (e *Emulator) InjectProvisioningFault(fault ProvisioningFault) (remove func()) {
	fault.Cluster = expandClusterName(fault.Cluster)
	e.withLock(func() { e.provisioningFaults[fault.Cluster] = append(e.provisioningFaults[fault.Cluster], &fault) })
	return func() {
		e.lock()
		defer e.unlock()
		e.provisioningFaults[fault.Cluster] = slices.DeleteFunc(e.provisioningFaults[fault.Cluster], func(other *ProvisioningFault) bool { return other == &fault })
		stalled := e.stalledGroups
		e.stalledGroups = nil
		for _, g := range stalled {
			if vmCount := g.stalled; vmCount > 0 {
				g.stalled = 0
				e.startVMs(g, vmCount, e.timings.Resize)
			}
		}
	}
}

// SetDrainDuration makes each later scale-down of pool take d, as a PodDisruptionBudget can. Zero restores
// the default.
func (e *Emulator) SetDrainDuration(cluster, pool string, d time.Duration) error {
	e.lock()
	defer e.unlock()
	p, err := e.findPool(cluster, pool)
	if err == nil {
		p.drainDuration = d
	}
	return err
}

// SetMissingZones omits locations from the project's list responses and reports them in missingZones.
func (e *Emulator) SetMissingZones(project string, locations ...string) {
	e.withLock(func() { e.getProject(project).missingZones = locations })
}

func (e *Emulator) findProvisioningFault(g *group) *ProvisioningFault {
	for _, scope := range []string{g.pool.cluster.name, ""} {
		for _, fault := range e.provisioningFaults[scope] {
			if (fault.Pool == "" || fault.Pool == g.pool.Name) && (fault.Zone == "" || fault.Zone == g.zone) {
				return fault
			}
		}
	}
	return nil
}

// stallVMs marks vmCount VMs as stalled if a provisioning fault applies to g, and reports whether one
// does.
func (e *Emulator) stallVMs(g *group, vmCount int) bool {
	fault := e.findProvisioningFault(g)
	if fault == nil {
		return false
	}
	if g.stalled == 0 {
		e.stalledGroups = append(e.stalledGroups, g)
	}
	g.stalled += vmCount
	g.failure, g.failedAt = fault, e.now
	return true
}

func (g *group) getBaseInstanceName() string { return strings.TrimSuffix(g.name, "-grp") }

// describeFailure returns the Compute error code, the GKE condition code and the message for g.failure.
func (g *group) describeFailure() (computeCode, gkeCode, message string) {
	failed := fmt.Sprintf("Instance '%s-x7k2' creation failed: ", g.getBaseInstanceName())
	switch g.failure.Kind {
	case Stockout:
		return "ZONE_RESOURCE_POOL_EXHAUSTED", "GCE_STOCKOUT", failed + fmt.Sprintf(
			"The zone 'projects/%s/zones/%s' does not have enough resources available to fulfill the request.", g.pool.cluster.Project, g.zone)
	case BootFailure:
		return "CLOUD_KMS_ERROR", "CLOUD_KMS_KEY_ERROR", failed + "Cloud KMS error when using the boot disk's key: the key is not enabled, current state is: DISABLED."
	default:
		return "QUOTA_EXCEEDED", "GCE_QUOTA_EXCEEDED", failed + fmt.Sprintf("Quota 'CPUS' exceeded. Limit: 24.0 in region %s.", getRegion(g.zone))
	}
}
