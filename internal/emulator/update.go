package emulator

import (
	"cmp"
	"encoding/json/v2"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"time"

	"cloud.google.com/go/container/apiv1/containerpb"
)

func (e *Emulator) updateCluster(r *request) (any, error) {
	var body struct {
		Update struct {
			Pool        string              `json:"desiredNodePoolId"`
			Autoscaling *Autoscaling        `json:"desiredNodePoolAutoscaling"`
			NAP         *ClusterAutoscaling `json:"desiredClusterAutoscaling"`
			Etag        string              `json:"etag"`
		} `json:"update"`
	}
	if err := r.decodeProtoBody(&containerpb.UpdateClusterRequest{}, &body); err != nil {
		return nil, err
	}
	u := body.Update
	r.record.Pool = u.Pool
	c, err := e.findCluster(r.record.Cluster)
	switch {
	case err != nil:
		return nil, err
	case u.Etag != "" && u.Etag != c.Etag:
		return nil, &Error{Code: http.StatusConflict, Status: "ABORTED", Reason: "aborted", Message: "The etag does not match the cluster's current etag."}
	case (u.Autoscaling == nil) == (u.NAP == nil):
		return nil, newInvalidArgument("Must specify exactly one field to update. The emulator knows desired_node_pool_autoscaling and desired_cluster_autoscaling.")
	case u.NAP != nil:
		return e.setNAP(r, c, *u.NAP)
	case u.Pool == "" && len(c.pools) != 1:
		return nil, newInvalidArgument("Node_pool_id must be specified.")
	case u.Pool == "":
		r.record.Pool = c.pools[0].Name
	}
	return e.changeAutoscaling(r, *u.Autoscaling, false)
}

func (e *Emulator) setAutoscaling(r *request) (any, error) {
	var body struct {
		Autoscaling Autoscaling `json:"autoscaling"`
	}
	if err := r.decodeProtoBody(&containerpb.SetNodePoolAutoscalingRequest{}, &body); err != nil {
		return nil, err
	}
	return e.changeAutoscaling(r, body.Autoscaling, e.behavior.AutoscalingOpOnCluster)
}

func (e *Emulator) changeAutoscaling(r *request, a Autoscaling, targetsCluster bool) (any, error) {
	p, err := e.findPool(r.record.Cluster, r.record.Pool)
	if err != nil {
		return nil, err
	}
	if err := e.checkAutoscaling(p, a); err != nil {
		return nil, err
	}
	c := p.cluster
	level, duration := lockLevelPool, e.timings.Update
	if e.behavior.LockScope == LockClusterForAutoscaling {
		level = lockLevelCluster
	}
	op, err := e.startOperation(r, c, p.Name, "UPDATE_CLUSTER", level)
	if err != nil {
		return nil, err
	}
	otherPoolAutoscales := slices.ContainsFunc(c.pools, func(q *pool) bool { return q != p && q.desiredAutoscalingEnabled })
	if e.behavior.ControlPlaneRestarts && a.Enabled != p.desiredAutoscalingEnabled && !otherPoolAutoscales {
		op.lockLevel, op.reportsReconciling, duration = lockLevelCluster, true, e.timings.Restart
	}
	if targetsCluster {
		op.target = c.name
	}
	p.desiredAutoscalingEnabled = a.Enabled
	e.finishOperationAfter(op, duration, func() { e.applyAutoscaling(p, a) })
	return op.renderInitial(), nil
}

func (e *Emulator) checkAutoscaling(p *pool, a Autoscaling) error {
	switch {
	case p.isAutopilot():
		return newAutopilotError()
	case !a.Enabled && p.isFlexStart():
		return newInvalidArgument("Flex start node pools require autoscaling enabled.")
	case !a.Enabled:
		return nil
	case a.Max == 0 && a.TotalMax == 0:
		return newInvalidArgument("Node_pool_autoscaling.max_node_count and node_pool_autoscaling.total_max_node_count cannot be both set to zero.")
	case a.Min+a.Max > 0 && a.TotalMin+a.TotalMax > 0:
		return newInvalidArgument("Limits for each zone and total limits cannot be combined.")
	case min(a.Min, a.TotalMin) < 0 || a.Min > a.Max || a.TotalMin > a.TotalMax:
		return newInvalidArgument("The minimum node count must be between 0 and the maximum.")
	case a.Autoprovisioned && !p.cluster.Autoscaling.Enabled &&
		(e.behavior.AutoprovisionedRequiresNAP || e.behavior.ComputeClassRejectsAutoprovisioned && p.hasComputeClass()):
		return newFailedPrecondition("Node auto-provisioning must be enabled on the cluster to mark a node pool as autoprovisioned.")
	}
	return nil
}

func (e *Emulator) applyAutoscaling(p *pool, a Autoscaling) {
	if !a.Enabled {
		e.stopAutoscaler(p)
		p.Autoscaling = e.newDisabledAutoscaling()
		return
	}
	a.LocationPolicy = p.resolveLocationPolicy(a.LocationPolicy)
	p.Autoscaling, p.effectiveAutoscaling, p.autoscalingEndsAt = &a, a, time.Time{}
	e.scheduleEmptyPoolDeletion(p)
}

func (e *Emulator) newDisabledAutoscaling() *Autoscaling {
	if e.behavior.AutoscalingOffAbsent {
		return nil
	}
	return &Autoscaling{}
}

func (e *Emulator) setNAP(r *request, c *cluster, desired ClusterAutoscaling) (any, error) {
	hasLimit := func(resource string) bool {
		return slices.ContainsFunc(desired.Limits, func(level ResourceLimit) bool { return level.Type == resource })
	}
	if err := c.checkStandard(); err != nil {
		return nil, err
	}
	if desired.Enabled && (!hasLimit("cpu") || !hasLimit("memory")) {
		return nil, newInvalidArgument("Resource limits for cpu, memory must be specified when enabling node autoprovisioning.")
	}
	if account := desired.getServiceAccount(); account != "" && e.behavior.NAPUpdateRejectsServiceAccount && !r.fromActor {
		return nil, newInvalidArgument("The user does not have access to service account %q. "+
			"Ask a project owner to grant you the iam.serviceAccountUser role on the service account.", account)
	}
	op, err := e.startOperation(r, c, "", "UPDATE_CLUSTER", lockLevelCluster)
	if err != nil {
		return nil, err
	}
	e.finishOperationAfter(op, e.timings.Update, func() { e.applyNAP(c, desired) })
	return op.renderInitial(), nil
}

// getServiceAccount returns the custom node service account in a.Defaults, or "" for the default account.
func (a ClusterAutoscaling) getServiceAccount() string {
	var account string
	if json.Unmarshal(a.Defaults["serviceAccount"], &account) != nil || account == "default" {
		return ""
	}
	return account
}

func (e *Emulator) applyNAP(c *cluster, desired ClusterAutoscaling) {
	old := c.Autoscaling
	desired.Profile = cmp.Or(desired.Profile, old.Profile)
	if string(desired.Defaults["minCpuPlatform"]) == `"automatic"` {
		delete(desired.Defaults, "minCpuPlatform")
	}
	if len(desired.Limits) == 0 {
		desired.Limits = old.Limits
	}
	if len(desired.Defaults) == 0 {
		desired.Defaults = old.Defaults
	}
	if len(desired.Locations) == 0 && !desired.Enabled {
		desired.Locations = old.Locations
	}
	c.Autoscaling = &desired
	if desired.Enabled || !old.Enabled {
		return
	}
	if e.behavior.NAPOffClearsSettings {
		desired.Limits, desired.Defaults, desired.Locations = nil, nil, nil
	}
	for _, p := range c.pools {
		if p.Autoscaling == nil || !p.Autoscaling.Autoprovisioned || p.isAutopilot() {
			continue
		}
		e.stopAutoscaler(p)
		switch e.behavior.NAPPoolView {
		case NAPPoolsClearAutoprovisioned:
			p.Autoscaling.Autoprovisioned = false
		case NAPPoolsClearAutoscaling:
			p.Autoscaling = e.newDisabledAutoscaling()
		}
	}
}

func (e *Emulator) setLabels(r *request) (any, error) {
	var body struct {
		Labels      map[string]string `json:"resourceLabels"`
		Fingerprint string            `json:"labelFingerprint"`
	}
	if err := r.decodeProtoBody(&containerpb.SetLabelsRequest{}, &body); err != nil {
		return nil, err
	}
	c, err := e.findCluster(r.record.Cluster)
	if err != nil {
		return nil, err
	}
	if err := checkLabels(body.Labels); err != nil {
		return nil, err
	}
	if body.Fingerprint != c.LabelFingerprint {
		return nil, newFailedPrecondition("Labels could not be set due to fingerprint mismatch; try again with the proper fingerprint: "+
			"incorrect fingerprint supplied was %q, the expected one is %q.", body.Fingerprint, c.LabelFingerprint)
	}
	op, err := e.startOperation(r, c, "", "UPDATE_CLUSTER", lockLevelCluster)
	if err != nil {
		return nil, err
	}
	e.finishOperationAfter(op, e.timings.Update, func() { c.Labels, c.LabelFingerprint = body.Labels, computeFingerprint(body.Labels) })
	return op.renderInitial(), nil
}

var labelPattern = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}=[\p{Ll}\p{Lo}\p{N}_-]{0,63}$`)

func checkLabels(labels map[string]string) error {
	if len(labels) > 64 {
		return newInvalidArgument("A cluster can have at most 64 labels.")
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if label := key + "=" + labels[key]; !labelPattern.MatchString(label) {
			return newInvalidArgument("Invalid label %q: use at most 63 lowercase letters, digits, underscores and dashes.", label)
		}
	}
	return nil
}
