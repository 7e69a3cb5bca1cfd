// Package price looks up the hourly price of a node, a VM, a workload or a database in a price list.
//
// A machine type that is not in the list is reported as unpriced, not as free.
package price

import (
	"cmp"
	_ "embed"
	"regexp"
	"strconv"
	"strings"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
)

// BuiltIn is the YAML source of the default price list.
//
//go:embed list.yaml
var BuiltIn string

// Metadata identifies a price list.
type Metadata struct {
	Date     string `json:"date" yaml:"date"`
	Source   string `json:"source,omitzero" yaml:"source"`
	Currency string `json:"currency" yaml:"currency"`
}

// List is a price list. Spot and Regions are defaults, which a family can override.
type List struct {
	Metadata `yaml:",inline"`
	Spot     float64                    `yaml:"spot"`
	Regions  map[regionKey]float64      `yaml:"regions"`
	Families map[familyKey]family       `yaml:"families"`
	Machines map[machineTypeKey]machine `yaml:"machines"`

	Autopilot autopilot `yaml:"autopilot"`
	CloudSQL  cloudSQL  `yaml:"cloudsql"`
	IdleIP    float64   `yaml:"idle_ip"`
}

type family struct {
	VCPU    float64                    `yaml:"vcpu"`
	GiB     float64                    `yaml:"gib"`
	Memory  map[classKey]float64       `yaml:"memory"`
	Spot    float64                    `yaml:"spot"`
	Regions map[regionKey]familyRegion `yaml:"regions"`
}

type familyRegion struct {
	Factor float64 `yaml:"factor"`
	Spot   float64 `yaml:"spot"`
}

type machine struct {
	VCPUs float64 `yaml:"vcpus"`
	Hour  float64 `yaml:"hour"`
}

// Node is the vCPU count and price of one node or other resource.
type Node struct {
	VCPUs       float64 // 0 if unknown
	HourlyPrice float64 // 0 if unpriced
}

// sizedTypePattern matches FAMILY-CLASS-VCPUS and FAMILY-custom-VCPUS-MIB. N1 custom types omit FAMILY.
var sizedTypePattern = regexp.MustCompile(`^(?:[a-z0-9]+-)?([a-z]+)-([0-9]{1,4})(?:-([0-9]{1,8}))?(?:-[a-z]+)*$`)

// LookupNode returns the price of machine m in location, which is a zone or a region.
func (l *List) LookupNode(m audit.Machine, location string) Node {
	var node Node
	rates := l.Families[getFamily(m.MachineType)]
	if parts := sizedTypePattern.FindStringSubmatch(m.MachineType); parts != nil {
		node.VCPUs, _ = strconv.ParseFloat(parts[2], 64)
		gib := node.VCPUs * rates.Memory[classKey(parts[1])]
		if mib, _ := strconv.ParseFloat(parts[3], 64); parts[1] == "custom" {
			gib = mib / 1024
		}
		if gib > 0 {
			node.HourlyPrice = node.VCPUs*rates.VCPU + gib*rates.GiB
		}
	}
	if exact, listed := l.Machines[machineTypeKey(m.MachineType)]; listed {
		node = Node{cmp.Or(exact.VCPUs, node.VCPUs), exact.Hour}
	}
	node.HourlyPrice *= l.getRegionFactor(rates, location)
	if m.Spot {
		node.HourlyPrice *= cmp.Or(rates.Regions[getRegion(location)].Spot, rates.Spot, l.Spot)
	}
	return node
}

// getRegionFactor returns the multiplier of rates in location. A family that
// lists regions has no default of 1, so it is unpriced in any other region.
func (l *List) getRegionFactor(rates family, location string) float64 {
	region := getRegion(location)
	if factor := cmp.Or(rates.Regions[region].Factor, l.Regions[region]); factor > 0 || len(rates.Regions) > 0 {
		return factor
	}
	return 1
}

func getRegion(location string) regionKey { return regionKey(cluster.GetRegion(location)) }

func getFamily(machineType string) familyKey {
	if name, _, _ := strings.Cut(machineType, "-"); name != "custom" {
		return familyKey(name)
	}
	return "n1"
}
