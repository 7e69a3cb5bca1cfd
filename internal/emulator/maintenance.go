package emulator

import (
	"slices"
	"time"
)

// MaintenanceKind is a type of operation that GKE initiates.
type MaintenanceKind int

// Maintenance kinds. ControlPlaneUpgrade locks the cluster; the others lock their pool.
const (
	ControlPlaneUpgrade MaintenanceKind = iota
	NodeUpgrade                         // replaces the instance groups on completion
	SurgeUpgrade                        // adds one temporary node to each non-empty zone
	BlueGreenUpgrade                    // runs two groups per zone, then keeps the new one
	Repair
)

// StartMaintenance starts an operation that lasts d and returns its name. It fails if a conflicting
// operation is running. ControlPlaneUpgrade ignores pool.
func (e *Emulator) StartMaintenance(kind MaintenanceKind, cluster, pool string, d time.Duration) (string, error) {
	e.lock()
	defer e.unlock()
	c, err := e.findCluster(cluster)
	if err != nil {
		return "", err
	}
	opType, level := "UPGRADE_NODES", lockLevelPool
	switch kind {
	case ControlPlaneUpgrade:
		opType, level, pool = "UPGRADE_MASTER", lockLevelCluster, ""
	case Repair:
		opType = "AUTO_REPAIR_NODES"
		if e.behavior.RepairsRunConcurrently {
			level = lockLevelNone
		}
	}
	p, err := e.findPool(cluster, pool)
	if err != nil && kind != ControlPlaneUpgrade {
		return "", err
	}
	op, err := e.startOperation(nil, c, pool, opType, level)
	if err != nil {
		return "", err
	}
	complete := func() {}
	switch kind {
	case NodeUpgrade:
		complete = func() { e.replaceGroups(p) }
	case SurgeUpgrade:
		complete = e.startSurgeUpgrade(p)
	case BlueGreenUpgrade:
		complete = e.startBlueGreenUpgrade(p)
	case Repair:
		if g := p.groups[0]; level == lockLevelNone && g.target > 0 {
			complete = func() { e.setGKETarget(g, max(g.target, 1), ActorGKE, e.timings.Resize) }
		}
	}
	e.finishOperationAfter(op, d, complete)
	return op.Name, nil
}

// replaceGroups renames the instance groups of p and keeps their VMs.
func (e *Emulator) replaceGroups(p *pool) {
	for _, g := range p.groups {
		delete(e.getProject(p.cluster.Project).groups[g.zone], g.name)
		e.registerGroup(g, "")
	}
}

func (e *Emulator) startSurgeUpgrade(p *pool) (complete func()) {
	surged := slices.DeleteFunc(slices.Clone(p.groups), func(g *group) bool { return g.target == 0 })
	for _, g := range surged {
		e.setGKETarget(g, g.target+1, ActorGKE, e.timings.Resize)
	}
	return func() {
		for _, g := range surged {
			e.setGKETarget(g, max(g.target-1, 0), ActorGKE, 0)
		}
	}
}

func (e *Emulator) startBlueGreenUpgrade(p *pool) (complete func()) {
	blue := slices.Clone(p.groups)
	var blueURLs, greenURLs []string
	for _, old := range blue {
		g := e.addGroup(p, old.zone, "")
		e.setGKETarget(g, old.target, ActorGKE, e.timings.Resize)
		blueURLs, greenURLs = append(blueURLs, computeURL+old.resource), append(greenURLs, computeURL+g.resource)
	}
	p.UnknownFields = withEntry(p.UnknownFields, "updateInfo", mustMarshal(jsonObject{"blueGreenInfo": jsonObject{
		"phase": "DRAINING_BLUE_POOL", "blueInstanceGroupUrls": blueURLs, "greenInstanceGroupUrls": greenURLs,
	}}))
	return func() {
		for _, g := range blue {
			e.removeGroup(g, ActorGKE)
		}
		delete(p.UnknownFields, "updateInfo")
	}
}
