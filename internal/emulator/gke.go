package emulator

import (
	"encoding/json/jsontext"
	"slices"

	"cloud.google.com/go/container/apiv1/containerpb"
)

func (e *Emulator) registerGKERoutes() {
	const (
		cluster = "/clusters/{cluster}"
		pool    = cluster + "/nodePools/{pool}"
	)
	for _, m := range []struct {
		verb, path, method, permission string
		serve                          func(*request) (any, error)
	}{
		{"GET", "/clusters", "ListClusters", "clusters.list", e.listClusters},
		{"GET", cluster, "GetCluster", "clusters.get", e.getCluster},
		{"PUT", cluster, "UpdateCluster", "clusters.update", e.updateCluster},
		{"DELETE", cluster, "DeleteCluster", "clusters.delete", e.deleteCluster},
		{"POST", cluster + ":setResourceLabels", "SetLabels", "clusters.update", e.setLabels},
		{"POST", cluster + "/resourceLabels", "SetLabels", "clusters.update", e.setLabels},
		{"GET", cluster + "/nodePools", "ListNodePools", "clusters.get", e.listPools},
		{"POST", cluster + "/nodePools", "CreateNodePool", "clusters.update", e.createPool},
		{"GET", pool, "GetNodePool", "clusters.get", e.getPool},
		{"DELETE", pool, "DeleteNodePool", "clusters.update", e.deletePool},
		{"POST", pool + ":setSize", "SetNodePoolSize", "clusters.update", e.setSize},
		{"POST", pool + "/setSize", "SetNodePoolSize", "clusters.update", e.setSize},
		{"POST", pool + ":setAutoscaling", "SetNodePoolAutoscaling", "clusters.update", e.setAutoscaling},
		{"POST", pool + "/autoscaling", "SetNodePoolAutoscaling", "clusters.update", e.setAutoscaling},
		{"GET", "/operations", "ListOperations", "operations.list", e.listOperations},
		{"GET", "/operations/{operation}", "GetOperation", "operations.get", e.getOperation},
	} {
		e.registerRoute(m.verb+" /container/{version}/projects/{project}/{locations}/{location}"+m.path, route{
			method: "container." + m.method, permission: "container." + m.permission, prepare: parseGKEPath, resource: getGKEResource,
			serve: func(r *request) (any, error) {
				if err := e.consumeWriteQuota(r); err != nil {
					return nil, err
				}
				return m.serve(r)
			},
		})
	}
}

func parseGKEPath(r *request) error {
	if !slices.Contains([]string{"v1", "v1beta1"}, r.getPathValue("version")) || !slices.Contains([]string{"locations", "zones"}, r.getPathValue("locations")) {
		return newNotFound("The emulator has no route for %s.", r.http.URL.Path)
	}
	if name := r.getPathValue("cluster"); name != "" {
		r.record.Cluster, r.record.Pool = formatClusterName(r.project, r.getPathValue("location"), name), r.getPathValue("pool")
	}
	return nil
}

func getGKEResource(r *request) string {
	switch {
	case r.record.Cluster != "":
		return formatPoolName(r.record.Cluster, r.record.Pool)
	case r.getPathValue("operation") != "":
		return getLocationResource(r) + "/operations/" + r.getPathValue("operation")
	}
	return getLocationResource(r)
}

func getLocationResource(r *request) string {
	return getProjectResource(r) + "/locations/" + r.getPathValue("location")
}

func (p *project) isLocationListed(r *request, location string) bool {
	requested := r.getPathValue("location")
	return (requested == "-" || requested == location) && !slices.Contains(p.missingZones, location)
}

func (p *project) getMissingZonesField(r *request, m fieldMask) jsonObject {
	zones := slices.DeleteFunc(slices.Clone(p.missingZones), func(z string) bool { return r.getPathValue("location") != "-" && r.getPathValue("location") != z })
	if len(zones) == 0 || !m.hasField("missingZones") {
		return nil
	}
	return jsonObject{"missingZones": zones}
}

func (e *Emulator) listClusters(r *request) (any, error) {
	p := e.getProject(r.project)
	m, text := e.getFieldMask(r)
	var items []jsontext.Value
	for _, c := range p.clusters {
		if m.hasField("clusters") && p.isLocationListed(r, c.Location) {
			items = append(items, c.encodeJSON(m["clusters"], text))
		}
	}
	return encodeList("clusters", items, p.getMissingZonesField(r, m)), nil
}

func (e *Emulator) getCluster(r *request) (any, error) {
	c, err := e.findCluster(r.record.Cluster)
	if err != nil {
		return nil, err
	}
	m, _ := e.getFieldMask(r)
	return m.apply(c.encodeJSON(nil, "")), nil
}

func (e *Emulator) listPools(r *request) (any, error) {
	c, err := e.findCluster(r.record.Cluster)
	if err != nil {
		return nil, err
	}
	return jsonObject{"nodePools": c.toAPICluster().Pools}, c.checkStandard()
}

func (e *Emulator) getPool(r *request) (any, error) {
	p, err := e.findPool(r.record.Cluster, r.record.Pool)
	if err != nil {
		return nil, err
	}
	return p.toAPIPool(), nil
}

func (e *Emulator) createPool(r *request) (any, error) {
	var body struct {
		Pool Pool `json:"nodePool"`
	}
	if err := r.decodeProtoBody(&containerpb.CreateNodePoolRequest{}, &body); err != nil {
		return nil, err
	}
	r.record.Pool = body.Pool.Name
	c, err := e.findCluster(r.record.Cluster)
	if err != nil {
		return nil, err
	}
	if err := c.checkStandard(); err != nil {
		return nil, err
	}
	if err := c.checkPool(body.Pool, c.getPool(body.Pool.Name) != nil); err != nil {
		return nil, err
	}
	op, err := e.startOperation(r, c, body.Pool.Name, "CREATE_NODE_POOL", lockLevelPool)
	if err != nil {
		return nil, err
	}
	p := e.addPool(c, body.Pool)
	p.Status = "PROVISIONING"
	for _, g := range p.groups {
		e.setGKETarget(g, p.InitialNodeCount, r.Caller, e.timings.Resize)
	}
	e.finishOperationAfter(op, e.timings.Resize, func() { p.Status = "RUNNING" })
	return op.renderInitial(), nil
}

func (e *Emulator) deletePool(r *request) (any, error) {
	p, err := e.findPool(r.record.Cluster, r.record.Pool)
	if err != nil {
		return nil, err
	}
	if p.isAutopilot() {
		return nil, newAutopilotError()
	}
	op, err := e.startOperation(r, p.cluster, p.Name, "DELETE_NODE_POOL", lockLevelPool)
	if err != nil {
		return nil, err
	}
	p.Status = "STOPPING"
	e.finishOperationAfter(op, e.timings.Resize, func() { e.removePool(p, r.Caller) })
	return op.renderInitial(), nil
}

func (e *Emulator) deleteCluster(r *request) (any, error) {
	c, err := e.findCluster(r.record.Cluster)
	if err != nil {
		return nil, err
	}
	op, err := e.startOperation(r, c, "", "DELETE_CLUSTER", lockLevelCluster)
	if err != nil {
		return nil, err
	}
	c.Status = "STOPPING"
	e.finishOperationAfter(op, e.timings.Resize, func() { e.removeCluster(c, r.Caller) })
	return op.renderInitial(), nil
}
