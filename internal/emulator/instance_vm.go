package emulator

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// VM is a Compute Engine instance. Its With methods return a modified copy.
type VM struct {
	Project, Zone, Name string
	ID                  uint64 // default: generated
	MachineType         string
	Labels              map[string]string
	Metadata            map[string]string

	ProvisioningModel   string // STANDARD, SPOT, FLEX_START or RESERVATION_BOUND
	TerminationAction   string // STOP, DELETE or empty
	Accelerator         string // the type of one attached GPU, such as nvidia-l4
	LocalSSD            bool
	CustomerSuppliedKey bool
	InstanceSchedule    bool // the VM has a resource policy that is an instance schedule
	PlacementPolicy     bool // the VM has a resource policy of another kind
	ExternalIP          ExternalIPKind
	NATAddress          string // the external address; generated, and empty while an ephemeral one is released

	Phase         InstancePhase // InstanceRunning, InstanceStopped or InstanceSuspended when the VM is added
	StartDuration time.Duration // default: Timings.Instances.VMStart
}

// ExternalIPKind is the kind of a VM's external IPv4 address.
type ExternalIPKind int

// External IP kinds.
const (
	NoExternalIP ExternalIPKind = iota
	EphemeralIP                 // released by a stop
	StaticIP
)

// NewVM returns a running e2-standard-2 VM without an external address. name is PROJECT/ZONE/NAME.
func NewVM(name string) VM {
	v := VM{MachineType: "e2-standard-2", ProvisioningModel: "STANDARD", Phase: InstanceRunning}
	v.Project, name, _ = strings.Cut(name, "/")
	v.Zone, v.Name, _ = strings.Cut(name, "/")
	return v
}

// FullName returns PROJECT/ZONE/NAME.
func (v VM) FullName() string { return v.Project + "/" + v.Zone + "/" + v.Name }

// WithLabel adds a label.
func (v VM) WithLabel(key, value string) VM {
	v.Labels = withEntry(v.Labels, key, value)
	return v
}

// WithPhase sets the initial phase.
func (v VM) WithPhase(phase InstancePhase) VM {
	v.Phase = phase
	return v
}

// WithExternalIP sets the kind of the external address.
func (v VM) WithExternalIP(kind ExternalIPKind) VM {
	v.ExternalIP = kind
	return v
}

// WithManagedGroup makes the VM a member of a managed instance group, which recreates it after a stop.
func (v VM) WithManagedGroup(group string) VM {
	v.Metadata = withEntry(v.Metadata, "created-by", "projects/"+GetProjectNumber(v.Project)+"/zones/"+v.Zone+"/instanceGroupManagers/"+group)
	return v
}

type vm struct {
	VM
	createdAt, lastStartAt, lastStopAt time.Time
	operations                         []*vmOperation // the running operation, then the queued ones
	cachedJSON                         maskedJSON
}

// AddVMs creates VMs. The nodes of clusters are not VMs in this sense, and are not listed.
func (e *Emulator) AddVMs(vms ...VM) error {
	e.lock()
	defer e.unlock()
	for _, spec := range vms {
		if spec.Project == "" || !isZone(spec.Zone) || spec.Name == "" || strings.Contains(spec.Name, "/") {
			return newInvalidArgument("VM name %q is not PROJECT/ZONE/NAME.", spec.FullName())
		}
		if _, exists := e.findVM(spec.FullName()); exists {
			return Errorf(http.StatusConflict, "The resource '%s' already exists", spec.formatResource())
		}
		v := &vm{VM: spec.clone(), createdAt: e.now.AddDate(0, 0, -30)}
		v.ID, v.lastStartAt = cmp.Or(v.ID, e.rand.Uint64()>>1), v.createdAt
		if v.ExternalIP == StaticIP || v.ExternalIP == EphemeralIP && v.Phase == InstanceRunning {
			v.NATAddress = cmp.Or(v.NATAddress, e.allocateAddress())
		}
		e.getInstanceProject(v.Project).vms[v.Zone+"/"+v.Name] = v
		e.recordInstanceChange(v.FullName(), v.Phase, "")
	}
	return nil
}

// GetVM returns the VM PROJECT/ZONE/NAME with its actual phase.
func (e *Emulator) GetVM(name string) (VM, bool) {
	e.lock()
	defer e.unlock()
	v, exists := e.findVM(name)
	if !exists {
		return VM{Phase: InstanceDeleted}, false
	}
	return v.clone(), true
}

// GetInstancePhase returns the actual phase of the Cloud SQL instance PROJECT/INSTANCE or of the VM
// PROJECT/ZONE/NAME, and InstanceDeleted if it does not exist.
func (e *Emulator) GetInstancePhase(name string) InstancePhase {
	if isVMName(name) {
		v, _ := e.GetVM(name)
		return v.Phase
	}
	s, _ := e.GetSQLInstance(name)
	return s.Phase
}

func isVMName(name string) bool { return strings.Count(name, "/") == 2 }

func (v VM) clone() VM {
	v.Labels, v.Metadata = maps.Clone(v.Labels), maps.Clone(v.Metadata)
	return v
}

func (e *Emulator) findVM(name string) (*vm, bool) {
	project, key, _ := strings.Cut(name, "/")
	v, exists := e.getInstanceProject(project).vms[key]
	return v, exists
}

// allocateAddress returns an unused address in 198.18.0.0/15, which is reserved for tests.
func (e *Emulator) allocateAddress() string {
	id := e.nextID()
	return fmt.Sprintf("198.%d.%d.%d", 18+id>>16&1, id>>8&0xff, id&0xff)
}

func (e *Emulator) setVMPhase(v *vm, phase InstancePhase, caller string) {
	switch phase {
	case InstanceRunning:
		v.lastStartAt = e.now
		if v.ExternalIP == EphemeralIP {
			v.NATAddress = e.allocateAddress()
		}
	case InstanceStopped, InstanceSuspended:
		v.lastStopAt = e.now
		if v.ExternalIP == EphemeralIP {
			v.NATAddress = ""
		}
	case InstanceDeleted:
		delete(e.getInstanceProject(v.Project).vms, v.Zone+"/"+v.Name)
	}
	v.Phase = phase
	v.cachedJSON = nil
	e.recordInstanceChange(v.FullName(), phase, caller)
}

func (v VM) formatZone() string { return "projects/" + v.Project + "/zones/" + v.Zone }

func (v VM) formatRegion() string { return "projects/" + v.Project + "/regions/" + getRegion(v.Zone) }

func (v VM) formatResource() string { return v.formatZone() + "/instances/" + v.Name }

func (e *Emulator) getVMStatus(v *vm) string {
	switch {
	case v.Phase == InstanceStarting:
		return "STAGING"
	case v.Phase == InstanceStopped && !e.behavior.Instances.VMReportsStopped:
		return "TERMINATED"
	}
	return strings.ToUpper(string(v.Phase))
}

// The resource policies that exist in every region.
const (
	schedulePolicyName  = "office-hours"
	placementPolicyName = "spread"
)

func (e *Emulator) renderVM(v *vm) jsonObject {
	var metadata, accelerators []jsonObject
	for _, key := range slices.Sorted(maps.Keys(v.Metadata)) {
		metadata = append(metadata, jsonObject{"key": key, "value": v.Metadata[key]})
	}
	if v.Accelerator != "" {
		accelerators = []jsonObject{{"acceleratorType": computeURL + v.formatZone() + "/acceleratorTypes/" + v.Accelerator, "acceleratorCount": 1}}
	}
	var policies []string
	if v.PlacementPolicy {
		policies = append(policies, computeURL+v.formatRegion()+"/resourcePolicies/"+placementPolicyName)
	}
	if v.InstanceSchedule {
		policies = append(policies, computeURL+v.formatRegion()+"/resourcePolicies/"+schedulePolicyName)
	}
	networkInterface := jsonObject{"name": "nic0", "networkIP": fmt.Sprintf("10.156.%d.%d", v.ID>>8&0xff, v.ID&0xff)}
	if v.ExternalIP != NoExternalIP {
		networkInterface["accessConfigs"] = []jsonObject{omitEmpty(jsonObject{"type": "ONE_TO_ONE_NAT", "name": "external-nat", "natIP": v.NATAddress})}
	}
	body := jsonObject{
		"kind": "compute#instance", "id": strconv.FormatUint(v.ID, 10), "name": v.Name, "status": e.getVMStatus(v),
		"zone": computeURL + v.formatZone(), "selfLink": computeURL + v.formatResource(), "machineType": computeURL + v.formatZone() + "/machineTypes/" + v.MachineType,
		"creationTimestamp": v.createdAt, "lastStartTimestamp": v.lastStartAt, "labels": v.Labels, "labelFingerprint": computeFingerprint(v.Labels),
		"metadata": omitEmpty(jsonObject{"kind": "compute#metadata", "items": metadata}), "disks": v.renderDisks(),
		"networkInterfaces": []jsonObject{networkInterface}, "guestAccelerators": accelerators, "resourcePolicies": policies,
		"scheduling": omitEmpty(jsonObject{
			"provisioningModel": v.ProvisioningModel, "preemptible": v.ProvisioningModel == "SPOT", "instanceTerminationAction": v.TerminationAction,
		}),
	}
	if !v.lastStopAt.IsZero() {
		body["lastStopTimestamp"] = v.lastStopAt
	}
	return omitEmpty(body)
}

func (v VM) renderDisks() []jsonObject {
	disks := []jsonObject{{"type": "PERSISTENT", "boot": true, "diskSizeGb": "10", "source": computeURL + v.formatZone() + "/disks/" + v.Name}}
	if v.CustomerSuppliedKey {
		disks[0]["diskEncryptionKey"] = jsonObject{"sha256": computeFingerprint(map[string]string{"key": v.Name})}
	}
	if v.LocalSSD {
		disks = append(disks, jsonObject{"type": "SCRATCH", "interface": "NVME", "diskSizeGb": "375"})
	}
	return disks
}
