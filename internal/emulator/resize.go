package emulator

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"time"

	"cloud.google.com/go/container/apiv1/containerpb"
)

// resize is a running SetNodePoolSize operation, which sets every group of a pool to size.
type resize struct {
	op              *operation
	size            int
	autoscalerAdded map[*group]int // nodes added since the resize started
	waitingForVMs   bool           // the drain is complete
	timeout         *event
}

func (e *Emulator) setSize(r *request) (any, error) {
	var body struct {
		NodeCount int `json:"nodeCount"`
	}
	if err := r.decodeProtoBody(&containerpb.SetNodePoolSizeRequest{}, &body); err != nil {
		return nil, err
	}
	nodeCount := body.NodeCount
	r.record.Size = nodeCount
	p, err := e.findPool(r.record.Cluster, r.record.Pool)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkSize(nodeCount), p.checkResizable(nodeCount), e.checkQuota(p, nodeCount)); err != nil {
		return nil, err
	}
	op, err := e.startOperation(r, p.cluster, p.Name, "SET_NODE_POOL_SIZE", lockLevelPool)
	if err != nil {
		return nil, err
	}
	e.startResize(p, &resize{op: op, size: nodeCount, autoscalerAdded: map[*group]int{}})
	return op.renderInitial(), nil
}

func (e *Emulator) startResize(p *pool, rs *resize) {
	p.resize = rs
	if !e.behavior.InitialCountAtEnd {
		p.InitialNodeCount = rs.size
	}
	duration := e.timings.Resize
	var draining []*group
	for _, g := range p.groups {
		g.gkeTarget = min(g.gkeTarget, g.target)
		if g.target > rs.size {
			draining = append(draining, g)
			duration = cmp.Or(p.drainDuration, duration)
			e.evictPods(p.cluster, g.target-rs.size)
		}
	}
	raiseTargets := func(delay time.Duration) {
		for _, g := range p.groups {
			if g.target < rs.size {
				e.setTarget(g, rs.size, rs.op.Caller, e.timings.Resize-delay)
			}
			g.gkeTarget = max(g.gkeTarget, rs.size)
		}
	}
	if delay := min(e.timings.ReactionDelay, duration, e.timings.Resize); e.behavior.ScaleUpTargetDelayed {
		e.scheduleEvent(delay, func() { raiseTargets(delay) })
	} else {
		raiseTargets(0)
	}
	e.scheduleDrainEnd(p, duration, func() {
		e.endDrain(p, draining)
		rs.waitingForVMs = true
		timeout := e.timings.ProvisioningTimeout - duration
		if e.behavior.IncompleteResizeSucceeds {
			timeout = 0
		}
		rs.timeout = e.scheduleEvent(timeout, func() { e.endResize(p) })
		e.endResizeIfComplete(p)
	})
}

// endDrain lowers the target sizes, which remain unchanged during a drain.
func (e *Emulator) endDrain(p *pool, draining []*group) {
	rs := p.resize
	for _, g := range p.groups {
		size, added := rs.size, rs.autoscalerAdded[g]
		if e.behavior.KeepsNodesAddedDuringDrain {
			size, added = size+added, 0
		}
		overwrites := slices.Contains(draining, g) || len(draining) > 0 && added > 0 || e.behavior.GroupResize == GroupResizeOverwritten
		if overwrites && g.target > size {
			e.setGKETarget(g, size, rs.op.Caller, 0)
			p.cluster.pendingNodeCount += added
		}
	}
	if len(draining) > 0 {
		e.evictPods(p.cluster, 0)
	}
}

// listIncompleteGroups returns the groups that run fewer VMs than the resize requested.
func (p *pool) listIncompleteGroups() []*group {
	return slices.DeleteFunc(slices.Clone(p.groups), func(g *group) bool { return g.running >= min(g.target, p.resize.size) })
}

func (e *Emulator) endResizeIfComplete(p *pool) {
	if p.resize != nil && p.resize.waitingForVMs && len(p.listIncompleteGroups()) == 0 {
		e.endResize(p)
	}
}

func (e *Emulator) endResize(p *pool) {
	rs := p.resize
	e.cancelEvent(rs.timeout)
	p.InitialNodeCount, p.Status = rs.size, "RUNNING"
	delete(p.UnknownFields, "conditions")
	incomplete := p.listIncompleteGroups()
	if i := slices.IndexFunc(incomplete, func(g *group) bool { return g.stalled > 0 }); i >= 0 && !e.behavior.IncompleteResizeSucceeds {
		g := incomplete[i]
		_, code, message := g.describeFailure()
		rs.op.conditionCode = code
		rs.op.Error = fmt.Sprintf("Google Compute Engine: Not all instances running in IGM after %v. Expected %d, running %d, transitioning %d. Current errors: [%s]: %s",
			e.now.Sub(rs.op.Start), g.target, g.running, g.target-g.running, code, message)
		p.Status, p.UnknownFields = "RUNNING_WITH_ERROR", withEntry(p.UnknownFields, "conditions", mustMarshal(rs.op.renderConditions()))
		if code == "GCE_QUOTA_EXCEEDED" {
			p.Status = "ERROR"
		}
	}
	p.resize = nil
	e.finishOperation(rs.op)
}

func (e *Emulator) checkQuota(p *pool, nodeCount int) error {
	for _, g := range p.groups {
		if o := e.findProvisioningFault(g); o != nil && o.Kind == QuotaRejected && nodeCount > g.target {
			cpus := 4 * (nodeCount - g.target)
			return Errorf(http.StatusForbidden,
				`Insufficient regional quota to satisfy request: resource "CPUS": request requires '%d.0' and is short '%d.0'.`, cpus, cpus)
		}
	}
	return nil
}

func (p *pool) checkResizable(nodeCount int) error {
	var placement struct {
		Topology string `json:"tpuTopology"`
	}
	_ = json.Unmarshal(p.UnknownFields["placementPolicy"], &placement) // A missing policy has no topology.
	switch {
	case p.isAutopilot():
		return newAutopilotError()
	case isEnabled(p.UnknownFields["queuedProvisioning"]):
		return newInvalidArgument("Node pools with queued provisioning cannot be resized.")
	case p.isFlexStart() && nodeCount > 0:
		return newInvalidArgument("Flex start node pools require initial node count to be set to 0.")
	case placement.Topology != "" && nodeCount != p.sumTargetSizes():
		return newInvalidArgument("Requested invalid target size '%d' for a Managed Instance Group in the gang mode of size '%d'. Should be equal to the gang size.", nodeCount, p.sumTargetSizes())
	}
	return nil
}

func isEnabled(v jsontext.Value) bool {
	var t Toggle
	return len(v) > 0 && json.Unmarshal(v, &t) == nil && t.Enabled
}
