package emulator

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"
	"uuid"
)

// zoneOperation is the Compute operation of a group resize. It is DONE as soon as the resize is scheduled.
type zoneOperation struct {
	at      time.Time
	encoded jsontext.Value
}

func (op *zoneOperation) endTime() time.Time { return op.at }

func (e *Emulator) registerComputeRoutes() {
	const group = "/instanceGroupManagers/{group}"
	filter := regexp.MustCompile(`^\(?\s*(\w+)\s*(=|eq)\s*["']?([^"']*?)["']?\s*\)?$`)
	withFilter := func(field string, list func(*request, string) (any, error)) func(*request) (any, error) {
		return func(r *request) (any, error) {
			text := r.query.Get("filter")
			if text == "" {
				return list(r, "")
			}
			if m := filter.FindStringSubmatch(text); m != nil && m[1] == field && m[3] != "" {
				return list(r, m[3])
			}
			return nil, newInvalidArgument("Invalid value for field 'filter': '%s'. The emulator filters only by %s.", text, field)
		}
	}
	for _, m := range []struct {
		verb, path, method, permission string
		serve                          func(*request) (any, error)
	}{
		{"GET", "/instanceGroupManagers", "instanceGroupManagers.list", "instanceGroupManagers.list", withFilter("name", e.listGroups)},
		{"GET", group, "instanceGroupManagers.get", "instanceGroupManagers.get", e.getGroup},
		{"GET", group + "/listErrors", "instanceGroupManagers.listErrors", "instanceGroupManagers.get", e.listGroupErrors},
		{"POST", group + "/resize", "instanceGroupManagers.resize", "instanceGroupManagers.update", e.resizeGroup},
		{"GET", "/operations", "zoneOperations.list", "zoneOperations.list", withFilter("clientOperationId", e.listZoneOperations)},
		{"GET", "/operations/{operation}", "zoneOperations.get", "zoneOperations.get", e.getZoneOperation},
	} {
		e.registerRoute(m.verb+" /compute/v1/projects/{project}/zones/{zone}"+m.path, route{
			method: "compute." + m.method, permission: "compute." + m.permission, resource: getComputeResource,
			serve: func(r *request) (any, error) {
				if err := e.consumeReadQuota(r); err != nil {
					return nil, err
				}
				return m.serve(r)
			},
		})
	}
}

func getZoneResource(r *request) string {
	return getProjectResource(r) + "/zones/" + r.getPathValue("zone")
}

func getComputeResource(r *request) string {
	switch {
	case r.getPathValue("group") != "":
		return getZoneResource(r) + "/instanceGroupManagers/" + r.getPathValue("group")
	case r.getPathValue("operation") != "":
		return getZoneResource(r) + "/operations/" + r.getPathValue("operation")
	}
	return getZoneResource(r)
}

func newComputeNotFound(r *request) error {
	return newNotFound("The resource '%s' was not found", r.Resource)
}

func (e *Emulator) findGroup(r *request) (*group, error) {
	g := e.getProject(r.project).groups[r.getPathValue("zone")][r.getPathValue("group")]
	if g == nil || g.pool.cluster.Autopilot.Enabled {
		return nil, newComputeNotFound(r)
	}
	return g, nil
}

func (e *Emulator) getGroup(r *request) (any, error) {
	g, err := e.findGroup(r)
	if err != nil {
		return nil, err
	}
	m, text := e.getFieldMask(r)
	return g.encodeMasked(text, m), nil
}

// groupCacheKey holds the values that a group's JSON depends on.
type groupCacheKey struct {
	name                      string
	target, running, deleting int
}

// encodeMasked returns the group's JSON filtered by m. It caches the results, because groups are the
// most frequently read resource.
func (g *group) encodeMasked(text string, m fieldMask) jsontext.Value {
	if now := (groupCacheKey{g.name, g.target, g.running, g.deleting}); g.cacheKey != now {
		g.cacheKey, g.cachedJSON = now, nil
	}
	return g.cachedJSON.get(m, text, g.encodeJSON)
}

func (g *group) encodeJSON() jsontext.Value {
	creating := g.target - g.running
	return fmt.Appendf(nil, `{"kind":"compute#instanceGroupManager","id":"%d","name":%q,"baseInstanceName":%q,"creationTimestamp":%q,`+
		`"selfLink":%q,"zone":%q,"targetSize":%d,"status":{"isStable":%t,"versionTarget":{"isReached":true}},`+
		`"currentActions":{"none":%d,"creating":%d,"deleting":%d,"abandoning":0,"creatingWithoutRetries":0,"recreating":0,`+
		`"refreshing":0,"restarting":0,"resuming":0,"starting":0,"stopping":0,"suspending":0,"verifying":0}}`,
		hashString(g.resource), g.name, g.getBaseInstanceName(), g.created.Format(time.RFC3339),
		computeURL+g.resource, computeURL+"projects/"+g.pool.cluster.Project+"/zones/"+g.zone,
		g.target, creating+g.deleting == 0, g.running, creating, g.deleting)
}

func (e *Emulator) listGroups(r *request, pattern string) (any, error) {
	var nameFilter *regexp.Regexp
	if pattern != "" {
		var err error
		if nameFilter, err = regexp.Compile("^(?:" + pattern + ")$"); err != nil {
			return nil, newInvalidArgument("Invalid value for field 'filter': %v", err)
		}
	}
	groups := e.getProject(r.project).groups[r.getPathValue("zone")]
	size, extraFields := getPageSize(r, 500), jsonObject{"kind": "compute#instanceGroupManagerList"}
	m, text := e.getFieldMask(r)
	pageToken := r.query.Get("pageToken")
	var items []jsontext.Value
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if name < pageToken || groups[name].pool.cluster.Autopilot.Enabled || nameFilter != nil && !nameFilter.MatchString(name) {
			continue
		}
		if len(items) == size {
			if m.hasField("nextPageToken") {
				extraFields["nextPageToken"] = name
			}
			break
		}
		items = append(items, groups[name].encodeMasked(text, m["items"]))
	}
	return encodeList("items", items, extraFields), nil
}

func getPageSize(r *request, limit int) int {
	if n, err := strconv.Atoi(r.query.Get("maxResults")); err == nil && n > 0 {
		return min(n, limit)
	}
	return limit
}

// listGroupErrors returns the last error even after the VMs have started, so clients must check its
// timestamp.
func (e *Emulator) listGroupErrors(r *request) (any, error) {
	g, err := e.findGroup(r)
	if err != nil || g.failure == nil {
		return jsonObject{}, err
	}
	if g.stalled > 0 {
		g.failedAt = e.now
	}
	code, _, message := g.describeFailure()
	return jsonObject{"items": []jsonObject{{
		"error": jsonObject{"code": code, "message": message}, "timestamp": g.failedAt,
		"instanceActionDetails": jsonObject{"action": "CREATING", "instance": computeURL + getZoneResource(r) + "/instances/" + g.getBaseInstanceName() + "-x7k2"},
	}}}, nil
}

func (e *Emulator) resizeGroup(r *request) (any, error) {
	g, err := e.findGroup(r)
	if err != nil {
		return nil, err
	}
	n, err := strconv.Atoi(r.query.Get("size"))
	r.record = Write{Cluster: g.pool.cluster.name, Pool: g.pool.Name, Zone: g.zone, Size: n}
	if err != nil || checkSize(n) != nil {
		return nil, newInvalidArgument("Invalid value for field 'size': '%s'.", r.query.Get("size"))
	}
	name, id := e.newOperationName(), r.query.Get("requestId")
	keys, ops := []string{name}, getOperationLog(e.getProject(r.project).zoneOperations, g.zone)
	if id != "" {
		if parsed, err := uuid.Parse(id); err != nil || parsed == uuid.Nil() {
			return nil, newInvalidArgument("Invalid value for field 'requestId': '%s'. It must be a UUID other than zero.", id)
		}
		if op, duplicate := ops.get(id, e.getRetentionCutoff()); duplicate {
			return op.encoded, nil
		}
		keys = append(keys, id)
	}
	if e.behavior.GroupResize == GroupResizeRejected {
		return nil, newInvalidArgument("The instance group '%s' is managed by GKE and cannot be resized directly.", g.name)
	}
	if err := g.pool.checkResizable(n); err != nil {
		return nil, err
	}
	if n < g.running { // a VM that has not started has no pods
		e.evictPods(g.pool.cluster, g.running-n)
	}
	e.setTarget(g, n, r.Caller, e.timings.Resize)
	if e.behavior.GroupResize == GroupResizeReverted {
		e.scheduleEvent(e.timings.ReactionDelay, func() { e.setTarget(g, g.gkeTarget, ActorGKE, e.timings.Resize) })
	}
	body := jsonObject{
		"kind": "compute#operation", "id": strconv.FormatInt(e.nextID(), 10), "name": name, "zone": computeURL + getZoneResource(r),
		"operationType": "compute.instanceGroupManagers.resize", "targetLink": computeURL + g.resource, "user": r.Caller,
		"status": "DONE", "progress": 100, "insertTime": e.now, "startTime": e.now, "endTime": e.now,
		"selfLink": computeURL + getZoneResource(r) + "/operations/" + name,
	}
	if id != "" {
		body["clientOperationId"] = id
	}
	op := &zoneOperation{at: e.now, encoded: mustMarshal(body)}
	ops.add(op, e.getRetentionCutoff(), keys...)
	r.record.Operation = name
	e.logGroupResize(r, body)
	return op.encoded, nil
}

func (e *Emulator) getZoneOperation(r *request) (any, error) {
	op, ok := getOperationLog(e.getProject(r.project).zoneOperations, r.getPathValue("zone")).get(r.getPathValue("operation"), e.getRetentionCutoff())
	if !ok {
		return nil, newComputeNotFound(r)
	}
	return op.encoded, nil
}

// listZoneOperations lists oldest first, unless orderBy is "creationTimestamp desc".
func (e *Emulator) listZoneOperations(r *request, requestID string) (any, error) {
	log := getOperationLog(e.getProject(r.project).zoneOperations, r.getPathValue("zone"))
	var ops []*zoneOperation
	if requestID == "" {
		ops = slices.Clone(log.list(e.getRetentionCutoff()))
	} else if op, ok := log.get(requestID, e.getRetentionCutoff()); ok {
		ops = append(ops, op)
	}
	if r.query.Get("orderBy") == "creationTimestamp desc" {
		slices.Reverse(ops)
	}
	if pageToken := r.query.Get("pageToken"); pageToken != "" {
		first, _ := log.get(pageToken, e.getRetentionCutoff())
		start := slices.Index(ops, first)
		if start < 0 {
			return nil, newInvalidArgument("Invalid value for field 'pageToken': '%s'.", pageToken)
		}
		ops = ops[start:]
	}
	extraFields := jsonObject{"kind": "compute#operationList"}
	if size := getPageSize(r, 500); len(ops) > size {
		ops, extraFields["nextPageToken"] = ops[:size], mustUnmarshal[jsonObject](ops[size].encoded)["name"]
	}
	m, _ := e.getFieldMask(r)
	items := make([]jsontext.Value, len(ops))
	for i, op := range ops {
		items[i] = m["items"].apply(op.encoded)
	}
	return encodeList("items", items, m.selectMembers(extraFields)), nil
}
