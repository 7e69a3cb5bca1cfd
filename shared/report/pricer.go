package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/report/price"
)

// The kinds of billed resources, which are the names in Report.Kinds.
const (
	kindNodes     = "nodes"
	kindPods      = "Autopilot pods"
	kindDatabases = "databases"
	kindVMs       = "VMs"
)

// billedResource is a workload, a database or a VM, as its stop record describes it.
type billedResource struct {
	kind, project string
	usage         audit.Usage
	machine       audit.Machine
}

func newBilledResource(stop audit.Record) billedResource {
	if stop.Namespace != "" {
		return billedResource{kindPods, stop.Cluster.Project, stop.Usage, stop.Machine}
	}
	kind := kindVMs
	if stop.Kind == audit.DatabaseKind {
		kind = kindDatabases
	}
	project, _, _ := strings.Cut(stop.Resource, "/")
	return billedResource{kind, project, stop.Usage, stop.Machine}
}

// getPriceName returns the entry that a price list needs for r.
func (r billedResource) getPriceName() string {
	switch r.kind {
	case kindPods:
		return formatPriceName("Autopilot "+cmp.Or(r.usage.ComputeClass, "pods"), r.machine.Spot)
	case kindDatabases:
		return r.usage.Tier
	}
	return formatPriceName(r.machine.MachineType, r.machine.Spot)
}

func formatPriceName(name string, isSpot bool) string {
	if name = cmp.Or(name, "unknown"); isSpot {
		name += " (Spot)"
	}
	return name
}

type priceKey struct {
	machine  audit.Machine
	location string
}

// pricer converts running time to money, for both the report and the estimate.
type pricer struct {
	list     *price.List
	nodes    map[priceKey]price.Node
	unpriced []string // sorted
}

// newPricer uses the built-in list if list is nil.
func newPricer(list *price.List) (_ *pricer, err error) {
	if list == nil {
		list, err = price.ParseList([]byte(price.BuiltIn))
	}
	return &pricer{list: list, nodes: map[priceKey]price.Node{}}, err
}

func (p *pricer) lookUpNode(machine audit.Machine, location string) price.Node {
	key := priceKey{machine, location}
	node, isCached := p.nodes[key]
	if !isCached {
		node = p.list.LookupNode(machine, location)
		p.nodes[key] = node
	}
	return node
}

func (p *pricer) addUnpriced(name string) {
	if i, found := slices.BinarySearch(p.unpriced, name); !found {
		p.unpriced = slices.Insert(p.unpriced, i, name)
	}
}

// priceNodes returns the savings of nodeHours, which may be negative.
func (p *pricer) priceNodes(nodeHours float64, machine nodeType, location string) Usage {
	node := p.lookUpNode(machine.Machine, location)
	usage := Usage{NodeHours: nodeHours, VCPUHours: nodeHours * node.VCPUs}
	switch {
	case machine.isReserved:
		usage.ReservedNodeHours, usage.Estimate = nodeHours, new(0.0)
	case node.HourlyPrice > 0:
		usage.Estimate = new(nodeHours * node.HourlyPrice)
	default:
		usage.UnpricedNodeHours = math.Abs(nodeHours)
		p.addUnpriced(formatPriceName(machine.MachineType, machine.Spot))
	}
	return usage
}

// priceRunningResource returns the cost of running r for hours.
func (p *pricer) priceRunningResource(hours float64, r billedResource) Usage {
	var running price.Node
	switch r.kind {
	case kindPods:
		running = p.list.LookupPods(r.usage, r.machine.Spot)
	case kindDatabases:
		running = p.list.LookupDatabase(r.usage)
	default:
		running = p.lookUpNode(r.machine, r.usage.Region)
	}
	usage := Usage{ResourceHours: hours, VCPUHours: hours * running.VCPUs}
	if hasNoPods := r.kind == kindPods && r.usage.MilliCPU == 0; running.HourlyPrice > 0 || hasNoPods {
		usage.Estimate = new(hours * running.HourlyPrice)
	} else {
		usage.UnpricedResourceHours = hours
		p.addUnpriced(r.getPriceName())
	}
	return usage
}

// priceStoppedResource returns the savings of stopping r for hours. They are never negative.
func (p *pricer) priceStoppedResource(hours float64, r billedResource) Usage {
	usage := p.priceRunningResource(hours, r)
	if usage.Estimate != nil {
		usage.Estimate = new(max(*usage.Estimate-hours*p.list.GetStoppedPrice(r.usage), 0))
	}
	return usage
}

// priceSleep calls visit with the savings of each part of sleep, if it lasts for hours.
// It passes the zero billedResource for nodes.
func (p *pricer) priceSleep(hours float64, sleep sleepResult, location string, visit func(billedResource, Usage)) {
	for _, removed := range sleep.removedNodes {
		visit(billedResource{}, p.priceNodes(hours*float64(removed.nodeCount), removed.machine, location))
	}
	for _, stopped := range sleep.stoppedResources {
		visit(stopped.billedResource, p.priceStoppedResource(hours, stopped.billedResource))
	}
}
