package emulator

import (
	"maps"
	"strings"
	"time"
)

// NewCluster returns a Standard cluster spec. A regional cluster defaults to zones a, b and c.
func NewCluster(name string, pools ...Pool) Cluster {
	c := Cluster{Name: name, Pools: pools}
	if parts := strings.Split(expandClusterName(name), "/"); len(parts) == 6 {
		c.Project, c.Location, c.Name = parts[1], parts[3], parts[5]
	}
	return c
}

// WithLabel adds a resource label.
func (c Cluster) WithLabel(key, value string) Cluster {
	c.Labels = withEntry(c.Labels, key, value)
	return c
}

// WithZones sets the default zones for pools without locations.
func (c Cluster) WithZones(zones ...string) Cluster {
	c.Locations = zones
	return c
}

// WithCreateTime sets the cluster's creation time.
func (c Cluster) WithCreateTime(t time.Time) Cluster {
	c.CreateTime = t
	return c
}

// WithNAP enables node auto-provisioning with settings that an incorrect restore could lose, including a
// field that the Go client does not define.
func (c Cluster) WithNAP() Cluster {
	c.Autoscaling = &ClusterAutoscaling{
		Enabled:       true,
		Limits:        []ResourceLimit{{"cpu", 1, 200}, {"memory", 1, 800}},
		Profile:       "OPTIMIZE_UTILIZATION",
		Defaults:      Fields{"diskSizeGb": mustMarshal(50), "imageType": mustMarshal("COS_CONTAINERD"), "serviceAccount": mustMarshal("default")},
		UnknownFields: Fields{"defaultComputeClassConfig": mustMarshal(jsonObject{"enabled": true, "computeClass": "standard"})},
	}
	return c
}

// WithNAPServiceAccount is WithNAP with a custom node service account in the pool defaults.
// See [Behavior.NAPUpdateRejectsServiceAccount].
func (c Cluster) WithNAPServiceAccount(email string) Cluster {
	c = c.WithNAP()
	c.Autoscaling.Defaults["serviceAccount"] = mustMarshal(email)
	return c
}

// WithComputeClass adds a ComputeClass with node pool auto-creation. It creates pools for pending
// pods even while auto-provisioning is disabled.
func (c Cluster) WithComputeClass(name string) Cluster {
	c.ComputeClass = name
	return c
}

// WithAutopilot marks the cluster as an Autopilot cluster.
func (c Cluster) WithAutopilot() Cluster {
	c.Autopilot.Enabled = true
	return c.WithNAP()
}

// NewPool returns a pool spec with machine type e2-standard-4. A single size applies to every zone;
// several sizes define one zone each. initialNodeCount is sizes[0].
func NewPool(name string, sizes ...int) Pool {
	p := Pool{Name: name, Sizes: sizes}
	if len(sizes) > 0 {
		p.InitialNodeCount = sizes[0]
	}
	return p.WithMachineType("e2-standard-4")
}

// WithInitialNodeCount sets initialNodeCount without changing Sizes.
func (p Pool) WithInitialNodeCount(nodeCount int) Pool {
	p.InitialNodeCount = nodeCount
	return p
}

// WithZones sets the pool's zones.
func (p Pool) WithZones(zones ...string) Pool {
	p.Locations = zones
	return p
}

// WithAutoscaling enables autoscaling with per-zone limits.
func (p Pool) WithAutoscaling(minNodes, maxNodes int) Pool {
	p.Autoscaling = &Autoscaling{Enabled: true, Min: minNodes, Max: maxNodes, LocationPolicy: "BALANCED"}
	return p
}

// WithTotalAutoscaling enables autoscaling with total limits.
func (p Pool) WithTotalAutoscaling(minNodes, maxNodes int) Pool {
	p.Autoscaling = &Autoscaling{Enabled: true, TotalMin: minNodes, TotalMax: maxNodes, LocationPolicy: "ANY"}
	return p
}

// WithAutoprovisioning marks the pool as created by node auto-provisioning.
func (p Pool) WithAutoprovisioning() Pool {
	p = p.WithAutoscaling(0, maxNodesPerZone).WithInitialNodeCount(0)
	p.Autoscaling.Autoprovisioned = true
	return p
}

// WithComputeClass marks the pool as created by the named ComputeClass: it is autoprovisioned and
// its node labels are replaced by [ComputeClassLabel].
func (p Pool) WithComputeClass(name string) Pool {
	return p.WithAutoprovisioning().WithConfig("labels", map[string]string{ComputeClassLabel: name})
}

// WithField sets a JSON field that Pool does not define.
func (p Pool) WithField(key string, value any) Pool {
	p.UnknownFields = withEntry(p.UnknownFields, key, mustMarshal(value))
	return p
}

// WithConfig sets a field of the pool's node config.
func (p Pool) WithConfig(key string, value any) Pool {
	p.Config = withEntry(p.Config, key, mustMarshal(value))
	return p
}

// WithMachineType sets the machine type.
func (p Pool) WithMachineType(machineType string) Pool {
	return p.WithConfig("machineType", machineType)
}

// WithSpot uses Spot VMs.
func (p Pool) WithSpot() Pool { return p.WithConfig("spot", true) }

// WithLocalSSD attaches one local SSD to each VM.
func (p Pool) WithLocalSSD() Pool { return p.WithConfig("localSsdCount", 1) }

// WithMixedLocalSSD attaches four local SSDs to each VM: one for ephemeral storage and three as raw
// block storage.
func (p Pool) WithMixedLocalSSD() Pool {
	return p.WithConfig("ephemeralStorageLocalSsdConfig", jsonObject{"localSsdCount": 4, "ephemeralCapacityGb": "375"})
}

// WithSpecificReservation makes the VMs consume the named reservation, which is billed even while unused.
func (p Pool) WithSpecificReservation(name string) Pool {
	return p.WithConfig("reservationAffinity", jsonObject{
		"consumeReservationType": "SPECIFIC_RESERVATION", "key": "compute.googleapis.com/reservation-name", "values": []string{name},
	})
}

// WithFlexStart enables flex-start. GKE rejects resizing such a pool above 0 and disabling its
// autoscaling.
func (p Pool) WithFlexStart() Pool {
	return p.WithTotalAutoscaling(0, 10).WithInitialNodeCount(0).WithConfig("flexStart", true)
}

// WithQueuedProvisioning enables queued provisioning: nodes are created only by provisioning requests.
func (p Pool) WithQueuedProvisioning() Pool {
	return p.WithField("queuedProvisioning", Toggle{Enabled: true})
}

// WithTPUSlice marks the pool as a multi-host TPU slice, which cannot be resized manually.
func (p Pool) WithTPUSlice() Pool {
	return p.WithField("placementPolicy", jsonObject{"type": "COMPACT", "tpuTopology": "2x2x4"})
}

// WithAutopilot marks the pool as an Autopilot-managed pool in a Standard cluster. Such a pool is
// autoprovisioned and rejects every write.
func (p Pool) WithAutopilot() Pool {
	return p.WithAutoprovisioning().WithField("autopilotConfig", Toggle{Enabled: true})
}

func withEntry[V any](m map[string]V, key string, value V) map[string]V {
	out := make(map[string]V, len(m)+1)
	maps.Copy(out, m)
	out[key] = value
	return out
}
