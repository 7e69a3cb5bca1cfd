package vm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/driver/instance"
	"example.com/curfew/shared/snapshot"
)

const (
	instanceFields = "id,name,zone,status,labels,machineType,resourcePolicies,metadata/items,disks(type,diskEncryptionKey/sha256)," +
		"networkInterfaces/accessConfigs(type,natIP),scheduling(provisioningModel,preemptible,instanceTerminationAction)"
	// instancesPerPage is half of the maximum, because a VM's metadata can be hundreds of kilobytes.
	instancesPerPage = 250
)

// returnPartialSuccess makes an aggregated list succeed although a zone is unreachable. The client has no method for it.
var returnPartialSuccess = googleapi.QueryParameter("returnPartialSuccess", "true")

var tpuMachineTypePattern = regexp.MustCompile(`^(ct\d|tpu)`)

type details struct {
	resourcePolicies  []string // URLs
	externalAddresses []string // empty for an ephemeral address that is released
}

type machine = instance.Instance[details]

// source implements [instance.Source].
type source struct{ service *compute.Service }

func (s source) GetInstance(ctx context.Context, ref config.Instance) (machine, error) {
	response, err := instance.Read(ctx, s.service.Instances.Get(ref.Project, ref.Zone, ref.Name).Fields(instanceFields))
	if err != nil {
		return machine{}, err
	}
	return newMachine(ref.Project, response), nil
}

func (s source) ListInstances(ctx context.Context, project string, labels config.LabelSelector) (machines []machine, gaps []snapshot.Gap, err error) {
	call := s.service.Instances.AggregatedList(project).MaxResults(instancesPerPage).Fields("items/*/instances(" + instanceFields + "),unreachables,nextPageToken")
	if len(labels) > 0 {
		call.Filter(formatLabelFilter(labels))
	}
	for {
		page, err := instance.Read(ctx, call, returnPartialSuccess)
		if err != nil {
			return nil, nil, err
		}
		for _, scope := range page.Items {
			for _, item := range scope.Instances {
				machines = append(machines, newMachine(project, item))
			}
		}
		for _, scope := range page.Unreachables {
			if gap := newUnreachableGap(project, path.Base(scope)); !slices.Contains(gaps, gap) {
				gaps = append(gaps, gap)
			}
		}
		if page.NextPageToken == "" {
			return machines, gaps, nil
		}
		call.PageToken(page.NextPageToken)
	}
}

// formatLabelFilter returns a filter for the VMs that have each key of labels. The config matches the values.
func formatLabelFilter(labels config.LabelSelector) string {
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		terms = append(terms, "(labels."+key+":*)")
	}
	return strings.Join(terms, " ")
}

// newUnreachableGap covers the whole project unless location is a zone or a region, because its format is undocumented.
func newUnreachableGap(project, location string) snapshot.Gap {
	gap := snapshot.Gap{NamePrefix: project + "/", Message: fmt.Sprintf("cannot list the VMs of project %s in %s: the location is unreachable", project, location)}
	if cluster.ValidateLocation(location) == nil {
		gap.NamePrefix += location
	}
	return gap
}

func newMachine(project string, wire *compute.Instance) machine {
	zone, scheduling := path.Base(wire.Zone), cmp.Or(wire.Scheduling, &compute.Scheduling{})
	region := cluster.GetRegion(zone)
	m := machine{
		Ref: config.Instance{Project: project, Zone: zone, Name: wire.Name}, Labels: wire.Labels, Details: details{resourcePolicies: wire.ResourcePolicies},
		UID: strconv.FormatUint(wire.Id, 10), SleepValue: statusTerminated, Action: audit.Stop, QuotaGroup: project + "/" + region,
		Usage:   audit.Usage{Region: region},
		Machine: audit.Machine{MachineType: path.Base(wire.MachineType), Spot: scheduling.Preemptible || scheduling.ProvisioningModel == "SPOT"},
	}
	for _, networkInterface := range wire.NetworkInterfaces {
		for _, accessConfig := range networkInterface.AccessConfigs {
			m.Details.externalAddresses = append(m.Details.externalAddresses, accessConfig.NatIP)
		}
	}
	switch description := "its status is " + wire.Status; wire.Status {
	case statusRunning:
		m.Value = statusRunning
	case statusTerminated, "STOPPED":
		m.Value = statusTerminated
	case "PENDING_STOP", "STOPPING", "DEPROVISIONING":
		m.Value, m.BusyReason, m.RunningReason = statusTerminated, description, description
	case statusSuspended, "SUSPENDING":
		m.Value, m.SkipReason = statusSuspended, "it is suspended"
	default:
		m.Value, m.BusyReason, m.NotReadyReason = statusRunning, description, description
	}
	m.SkipReason = cmp.Or(describeManager(wire), describeStopRisk(wire, scheduling), m.SkipReason)
	return m
}

// describeManager returns the controller that would recreate a stopped VM, or "".
func describeManager(wire *compute.Instance) string {
	if _, isNode := wire.Labels["goog-gke-node"]; isNode {
		return "it is a GKE node: select its cluster instead"
	}
	if name, isNode := wire.Labels["goog-dataproc-cluster-name"]; isNode {
		return fmt.Sprintf("it is a node of Dataproc cluster %q", name)
	}
	for _, item := range cmp.Or(wire.Metadata, &compute.Metadata{}).Items {
		if item.Key == "created-by" && item.Value != nil && strings.Contains(*item.Value, "/instanceGroupManagers/") {
			return fmt.Sprintf("it is a member of managed instance group %q, which would recreate it", path.Base(*item.Value))
		}
	}
	return ""
}

// describeStopRisk returns why a stop could lose data or could not be undone, or "".
func describeStopRisk(wire *compute.Instance, scheduling *compute.Scheduling) string {
	switch {
	case slices.ContainsFunc(wire.Disks, func(disk *compute.AttachedDisk) bool { return disk.Type == "SCRATCH" }):
		return "it has a local SSD, whose data a stop would discard"
	case slices.ContainsFunc(wire.Disks, func(disk *compute.AttachedDisk) bool {
		return disk.DiskEncryptionKey != nil && disk.DiskEncryptionKey.Sha256 != ""
	}):
		return "it has a disk with a customer-supplied key, without which it cannot start"
	case scheduling.InstanceTerminationAction == "DELETE":
		return "its termination action is DELETE"
	case scheduling.ProvisioningModel == "FLEX_START" || scheduling.ProvisioningModel == "RESERVATION_BOUND":
		return "its provisioning model is " + scheduling.ProvisioningModel + ", so it may not start again"
	case tpuMachineTypePattern.MatchString(path.Base(wire.MachineType)):
		return "it has a TPU, so Compute Engine cannot stop it"
	}
	return ""
}
