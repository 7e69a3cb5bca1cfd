package emulator

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ComputeClassLabel is the node label of pools that a ComputeClass created.
const ComputeClassLabel = "cloud.google.com/compute-class"

// Fields holds JSON members that the emulator preserves without a typed field.
type Fields = map[string]jsontext.Value

// Cluster is a cluster as the GKE API reports it. Its With methods return a modified copy.
type Cluster struct {
	Project           string              `json:"-"`
	Name              string              `json:"name"`
	Location          string              `json:"location"`
	Zone              string              `json:"zone,omitempty"`
	Locations         []string            `json:"locations,omitempty"`
	ID                string              `json:"id,omitempty"`
	SelfLink          string              `json:"selfLink,omitempty"`
	Status            string              `json:"status,omitempty"`
	CreateTime        time.Time           `json:"createTime,omitzero"` // default: 30 days before AddClusters
	Labels            map[string]string   `json:"resourceLabels,omitempty"`
	LabelFingerprint  string              `json:"labelFingerprint,omitempty"`
	Etag              string              `json:"etag,omitempty"`
	Autopilot         Toggle              `json:"autopilot"`
	Autoscaling       *ClusterAutoscaling `json:"autoscaling,omitzero"`
	Pools             []Pool              `json:"nodePools,omitempty"`
	CurrentNodeCount  int                 `json:"currentNodeCount,omitzero"`
	InstanceGroupURLs []string            `json:"instanceGroupUrls,omitempty"`
	UnknownFields     Fields              `json:",embed"`

	// ComputeClass names a ComputeClass that auto-creates pools. It is a Kubernetes object, so the
	// GKE API and GetCluster do not report it.
	ComputeClass string `json:"-"`
}

// Toggle is an API message with an "enabled" field.
type Toggle struct {
	Enabled       bool   `json:"enabled,omitzero"`
	UnknownFields Fields `json:",embed"`
}

// ClusterAutoscaling holds the node auto-provisioning (NAP) settings.
type ClusterAutoscaling struct {
	Enabled       bool            `json:"enableNodeAutoprovisioning,omitzero"`
	Limits        []ResourceLimit `json:"resourceLimits,omitempty"`
	Profile       string          `json:"autoscalingProfile,omitempty"`
	Defaults      Fields          `json:"autoprovisioningNodePoolDefaults,omitzero"`
	Locations     []string        `json:"autoprovisioningLocations,omitempty"`
	UnknownFields Fields          `json:",embed"`
}

// ResourceLimit is a cluster-wide limit for one resource type.
type ResourceLimit struct {
	Type    string `json:"resourceType"`
	Minimum int64  `json:"minimum,omitzero,string"`
	Maximum int64  `json:"maximum,omitzero,string"`
}

// Pool is a node pool as the GKE API reports it. Its With methods return a modified copy.
type Pool struct {
	// Sizes holds the initial node counts in the order of Locations. A single value applies to every zone.
	// If it is empty, InitialNodeCount applies.
	Sizes             []int        `json:"-"`
	Name              string       `json:"name"`
	InitialNodeCount  int          `json:"initialNodeCount,omitzero"`
	Locations         []string     `json:"locations,omitempty"`
	Autoscaling       *Autoscaling `json:"autoscaling,omitzero"`
	Config            Fields       `json:"config,omitzero"`
	SelfLink          string       `json:"selfLink,omitempty"`
	Status            string       `json:"status,omitempty"`
	Etag              string       `json:"etag,omitempty"`
	InstanceGroupURLs []string     `json:"instanceGroupUrls,omitempty"`
	UnknownFields     Fields       `json:",embed"`
}

// Autoscaling holds a pool's autoscaling settings.
type Autoscaling struct {
	Enabled         bool   `json:"enabled,omitzero"`
	Min             int    `json:"minNodeCount,omitzero"`
	Max             int    `json:"maxNodeCount,omitzero"`
	TotalMin        int    `json:"totalMinNodeCount,omitzero"`
	TotalMax        int    `json:"totalMaxNodeCount,omitzero"`
	LocationPolicy  string `json:"locationPolicy,omitempty"`
	Autoprovisioned bool   `json:"autoprovisioned,omitzero"`
}

// FullName returns projects/P/locations/L/clusters/C.
func (c Cluster) FullName() string { return formatClusterName(c.Project, c.Location, c.Name) }

// GetPool returns the pool with the given name, or the zero Pool.
func (c Cluster) GetPool(name string) Pool {
	if i := slices.IndexFunc(c.Pools, func(p Pool) bool { return p.Name == name }); i >= 0 {
		return c.Pools[i]
	}
	return Pool{}
}

func (p Pool) isAutopilot() bool { return isEnabled(p.UnknownFields["autopilotConfig"]) }

func (p Pool) isFlexStart() bool { return p.Config["flexStart"].Kind() == 't' }

// resolveLocationPolicy returns policy, or GKE's default for p if policy is unspecified.
func (p Pool) resolveLocationPolicy(policy string) string {
	switch {
	case policy != "" && policy != "LOCATION_POLICY_UNSPECIFIED":
		return policy
	case p.isFlexStart() || p.Config["spot"].Kind() == 't':
		return "ANY"
	}
	return "BALANCED"
}

func (p Pool) hasComputeClass() bool {
	var labels map[string]string
	return json.Unmarshal(p.Config["labels"], &labels) == nil && labels[ComputeClassLabel] != ""
}

// ParseClusters parses the output of "gcloud container clusters list --format=json", or the API response
// {"clusters":[…]}. Neither contains current sizes, so pools start at initialNodeCount.
func ParseClusters(data []byte) ([]Cluster, error) {
	var listing struct {
		Clusters []Cluster `json:"clusters"`
	}
	var destination any = &listing
	if jsontext.Value(data).Kind() == '[' {
		destination = &listing.Clusters
	}
	if err := json.Unmarshal(data, destination); err != nil {
		return nil, fmt.Errorf("invalid JSON cluster list: %w", err)
	}
	if len(listing.Clusters) == 0 {
		return nil, errors.New("the cluster list has no clusters")
	}
	for i := range listing.Clusters {
		c := &listing.Clusters[i]
		c.Project, c.Location = getPathSegment(c.SelfLink, "projects"), cmp.Or(c.Location, c.Zone)
		if c.Project == "" {
			return nil, fmt.Errorf("cluster %d (%q) has no selfLink, which identifies its project: list the clusters with all their fields", i+1, c.Name)
		}
	}
	return listing.Clusters, nil
}
