package workload

import (
	"cmp"
	"encoding/json/jsontext"
	"strings"

	apiresource "k8s.io/apimachinery/pkg/api/resource"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
)

// Autopilot's requests for a container that has none.
const (
	defaultMilliCPU  = 500
	defaultMemoryMiB = 2048
)

type podSpec struct {
	Containers     []container `json:"containers"`
	InitContainers []container `json:"initContainers"`
	NodeSelector   struct {
		ComputeClass string `json:"cloud.google.com/compute-class"`
		Spot         string `json:"cloud.google.com/gke-spot"`
	} `json:"nodeSelector"`
}

type container struct {
	Resources     requirements `json:"resources"`
	RestartPolicy string       `json:"restartPolicy"` // "Always" makes an init container a sidecar
}

type requirements struct {
	Requests quantities `json:"requests"`
	Limits   quantities `json:"limits"`
}

type quantities struct {
	CPU       milliQuantity `json:"cpu"`
	Memory    milliQuantity `json:"memory"`
	Ephemeral milliQuantity `json:"ephemeral-storage"`
}

// milliQuantity is a Kubernetes quantity in thousandths. It is zero if the quantity
// is invalid, because one custom resource must not make a whole list unreadable.
type milliQuantity int64

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (q *milliQuantity) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	if quantity, parseErr := apiresource.ParseQuantity(strings.Trim(string(value), `"`)); parseErr == nil {
		*q = milliQuantity(quantity.MilliValue())
	}
	return err
}

func (q milliQuantity) toMiB() int64 { return int64(q) / 1000 >> 20 }

// getUsage returns what Autopilot bills for the pods in location. A limit is also the request, if that is missing.
func (p pods) getUsage(location string) (audit.Usage, audit.Machine) {
	usage := audit.Usage{Region: cluster.GetRegion(location), ComputeClass: p.spec.NodeSelector.ComputeClass}
	add := func(c container) {
		requests, limits, count := c.Resources.Requests, c.Resources.Limits, int64(p.count)
		usage.MilliCPU += count * int64(cmp.Or(requests.CPU, limits.CPU, defaultMilliCPU))
		usage.MemoryMiB += count * cmp.Or(requests.Memory.toMiB(), limits.Memory.toMiB(), defaultMemoryMiB)
		usage.EphemeralMiB += count * cmp.Or(requests.Ephemeral, limits.Ephemeral).toMiB()
	}
	for _, c := range p.spec.Containers {
		add(c)
	}
	for _, c := range p.spec.InitContainers {
		if c.RestartPolicy == "Always" {
			add(c)
		}
	}
	return usage, audit.Machine{Spot: p.spec.NodeSelector.Spot == "true"}
}
