package gke

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/cluster"
)

// The fields of GKE's JSON that curfew reads.
type (
	wireCluster struct {
		ID             string                   `json:"id"`
		ResourceLabels map[string]string        `json:"resourceLabels"`
		CreateTime     string                   `json:"createTime"`
		Autopilot      wireToggle               `json:"autopilot"`
		Autoscaling    cluster.AutoProvisioning `json:"autoscaling"`
		NodePools      []wirePool               `json:"nodePools"`
		Endpoints      wireEndpoints            `json:"controlPlaneEndpointsConfig"`
		MasterAuth     struct {
			CACertificate string `json:"clusterCaCertificate"`
		} `json:"masterAuth"`
	}
	wireEndpoints struct {
		DNS struct {
			Endpoint             string `json:"endpoint"`
			AllowExternalTraffic bool   `json:"allowExternalTraffic"`
		} `json:"dnsEndpointConfig"`
		IP struct {
			Enabled              bool       `json:"enabled"`
			EnablePublicEndpoint bool       `json:"enablePublicEndpoint"`
			PublicEndpoint       string     `json:"publicEndpoint"`
			AuthorizedNetworks   wireToggle `json:"authorizedNetworksConfig"`
		} `json:"ipEndpointsConfig"`
	}
	wirePool struct {
		Name               string          `json:"name"`
		Status             string          `json:"status"`
		InitialNodeCount   int             `json:"initialNodeCount"`
		InstanceGroupURLs  []string        `json:"instanceGroupUrls"`
		Autoscaling        wireAutoscaling `json:"autoscaling"`
		AutopilotConfig    wireToggle      `json:"autopilotConfig"`
		QueuedProvisioning wireToggle      `json:"queuedProvisioning"`
		Config             wireNodeConfig  `json:"config"`
		PlacementPolicy    struct {
			TPUTopology string `json:"tpuTopology"`
		} `json:"placementPolicy"`
	}
	wireNodeConfig struct {
		MachineType             string    `json:"machineType"`
		Spot                    bool      `json:"spot"`
		Preemptible             bool      `json:"preemptible"`
		FlexStart               bool      `json:"flexStart"`
		LocalSSDCount           int       `json:"localSsdCount"`
		LocalNVMeSSDBlockConfig *struct{} `json:"localNvmeSsdBlockConfig"`
		EphemeralLocalSSDConfig *struct {
			CapacityGB int64 `json:"ephemeralCapacityGb,string"`
		} `json:"ephemeralStorageLocalSsdConfig"`
		Labels struct {
			ComputeClass string `json:"cloud.google.com/compute-class"`
		} `json:"labels"`
		ReservationAffinity struct {
			Type string `json:"consumeReservationType"`
		} `json:"reservationAffinity"`
	}
	wireAutoscaling struct {
		Enabled         bool   `json:"enabled"`
		Min             int    `json:"minNodeCount,omitzero"`
		Max             int    `json:"maxNodeCount,omitzero"`
		TotalMin        int    `json:"totalMinNodeCount,omitzero"`
		TotalMax        int    `json:"totalMaxNodeCount,omitzero"`
		LocationPolicy  string `json:"locationPolicy,omitzero"`
		Autoprovisioned bool   `json:"autoprovisioned,omitzero"`
	}
	wireToggle struct {
		Enabled bool `json:"enabled"`
	}
)

func (w wireCluster) toCluster(ref cluster.Ref) *cluster.Cluster {
	c := &cluster.Cluster{
		Ref: ref, ID: w.ID, Labels: w.ResourceLabels, Created: parseTime(w.CreateTime), Autopilot: w.Autopilot.Enabled,
		Endpoint: w.getEndpoint(), AutoProvisioning: w.Autoscaling,
	}
	if c.Autopilot {
		return c // its groups cannot be read
	}
	for _, p := range w.NodePools {
		c.Pools = append(c.Pools, p.toNodePool())
	}
	slices.SortFunc(c.Pools, func(a, b cluster.NodePool) int { return cmp.Compare(a.Name, b.Name) })
	return c
}

func (w wireCluster) getEndpoint() (endpoint cluster.Endpoint) {
	if dns := w.Endpoints.DNS; dns.AllowExternalTraffic {
		endpoint.DNSName = dns.Endpoint
	}
	// A function has no fixed address that authorized networks could admit.
	if ip := w.Endpoints.IP; ip.Enabled && ip.EnablePublicEndpoint && !ip.AuthorizedNetworks.Enabled {
		endpoint.PublicIP, endpoint.CACertificate = ip.PublicEndpoint, w.MasterAuth.CACertificate
	}
	return endpoint
}

// parseGroupURL returns the zonal group at url. GKE truncates group names, so they can only be taken from the URL.
func parseGroupURL(url string) (group cluster.InstanceGroup, ok bool) {
	_, suffix, _ := strings.CutLast(url, "/zones/")
	group.Zone, group.Name, ok = strings.Cut(suffix, "/instanceGroupManagers/")
	return group, ok
}

func (w wirePool) toNodePool() cluster.NodePool {
	p := cluster.NodePool{
		Name:                   w.Name,
		MachineType:            w.Config.MachineType,
		Spot:                   w.Config.Spot || w.Config.Preemptible,
		ComputeClass:           w.Config.Labels.ComputeClass,
		HasSpecificReservation: w.Config.ReservationAffinity.Type == "SPECIFIC_RESERVATION",
		InitialNodeCount:       w.InitialNodeCount,
		HasRawLocalSSD:         w.Config.hasRawLocalSSD(),
		UnresizableReason:      w.getUnresizableReason(),
		IsReconciling:          w.Status == "RECONCILING",
		IsAutopilot:            w.AutopilotConfig.Enabled,
	}
	if w.Autoscaling.Enabled {
		p.Autoscaling = cluster.Autoscaling(w.Autoscaling)
	}
	if w.AutopilotConfig.Enabled {
		return p
	}
	for _, url := range w.InstanceGroupURLs {
		if group, ok := parseGroupURL(url); ok {
			p.Groups = append(p.Groups, group)
		} else {
			p.ReadErr = fmt.Errorf("GKE lists %q, which is not a zonal instance group", url)
		}
	}
	slices.SortStableFunc(p.Groups, func(a, b cluster.InstanceGroup) int { return cmp.Compare(a.Zone, b.Zone) })
	switch {
	case w.Status == "PROVISIONING" || len(w.InstanceGroupURLs) == 0:
		p.UnstableReason = "the pool is being created"
	case w.Status == "STOPPING":
		p.UnstableReason = "the pool is being deleted"
	case len(p.TargetSizes()) < len(p.Groups):
		p.UnstableReason = "a blue-green upgrade is in progress"
	}
	return p
}

// localSSDMachineType matches the machine types that always have local SSDs attached.
var localSSDMachineType = regexp.MustCompile(`lssd|^(z3|a2-ultragpu|a3|a4|a4x)-`)

// hasRawLocalSSD reports whether the nodes have local SSD capacity that is not
// ephemeral storage. Persistent volumes can use it, and a scale-down erases it.
func (c wireNodeConfig) hasRawLocalSSD() bool {
	switch {
	case c.LocalSSDCount > 0 || c.LocalNVMeSSDBlockConfig != nil:
		return true
	case c.EphemeralLocalSSDConfig != nil:
		return c.EphemeralLocalSSDConfig.CapacityGB > 0 // the remaining capacity is raw block storage
	}
	return localSSDMachineType.MatchString(c.MachineType)
}

func (w wirePool) getUnresizableReason() string {
	switch {
	case w.AutopilotConfig.Enabled:
		return "Autopilot manages it"
	case w.QueuedProvisioning.Enabled:
		return "it uses queued provisioning"
	case w.Config.FlexStart:
		return "a flex-start pool must keep autoscaling"
	case w.PlacementPolicy.TPUTopology != "":
		return "a TPU slice cannot be resized manually"
	}
	return ""
}

// parseTime parses an RFC 3339 time. It returns the zero time if text is empty or invalid.
func parseTime(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t.UTC()
}
