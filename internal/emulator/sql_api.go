package emulator

import (
	"encoding/json/jsontext"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// registerSQLRoutes serves v1, which Google's Go client calls, and v1beta4, which gcloud calls.
func (e *Emulator) registerSQLRoutes() {
	const instance = "/instances/{instance}"
	for _, m := range []struct {
		verb, path, method, permission, quota string
		serve                                 func(*request) (any, error)
	}{
		{"GET", "/instances", "instances.list", "list", "List", e.listSQLInstances},
		{"GET", instance, "instances.get", "get", "Get", e.getSQLInstance},
		{"PATCH", instance, "instances.patch", "update", "Mutate", e.patchSQLInstance},
		{"DELETE", instance, "instances.delete", "delete", "Mutate", e.deleteSQLInstance},
		{"GET", "/operations", "operations.list", "get", "List", e.listSQLOperations},
		{"GET", "/operations/{operation}", "operations.get", "get", "Get", e.getSQLOperation},
	} {
		for _, prefix := range []string{"/sqladmin/v1", "/sqladmin/sql/v1beta4"} {
			e.registerRoute(m.verb+" "+prefix+"/projects/{project}"+m.path, route{
				method: "sqladmin." + m.method, permission: "cloudsql.instances." + m.permission,
				resource: getSQLResource, logRejection: e.logSQLRejection,
				serve: func(r *request) (any, error) {
					if err := e.consumeSQLQuota(r, m.quota); err != nil {
						return nil, err
					}
					return m.serve(r)
				},
			})
		}
	}
}

// getSQLInstanceName returns the instance that r names in its path or its query, if any.
func getSQLInstanceName(r *request) string {
	return r.getPathValue("instance") + r.query.Get("instance")
}

func getSQLResource(r *request) string {
	if name := getSQLInstanceName(r); name != "" {
		return getProjectResource(r) + "/instances/" + name
	}
	return getProjectResource(r)
}

// consumeSQLQuota counts calls per category and user. Google also counts per region, without
// documenting whose region, so the emulator assumes the stricter case: the caller's.
func (e *Emulator) consumeSQLQuota(r *request, category string) error {
	limit := e.timings.Instances.SQLReadQuota
	if r.Write {
		limit = e.timings.Instances.SQLWriteQuota
	}
	if e.consumeQuota(r, "sqladmin "+category+" "+r.Caller, limit) {
		return nil
	}
	return newQuotaError(r, http.StatusTooManyRequests, category+" requests", "sqladmin")
}

func (e *Emulator) findRequestedSQLInstance(r *request) (*sqlInstance, error) {
	s, err := e.findSQLInstance(r.project + "/" + getSQLInstanceName(r))
	if err != nil {
		return nil, err
	}
	return s, e.getInstanceProject(r.project).checkReachable(s.Region)
}

func (e *Emulator) getSQLInstance(r *request) (any, error) {
	s, err := e.findRequestedSQLInstance(r)
	if err != nil {
		return nil, err
	}
	m, text := e.getFieldMask(r)
	return s.cachedJSON.get(m, text, s.encodeJSON), nil
}

func (e *Emulator) listSQLInstances(r *request) (any, error) {
	labels := map[string]string{}
	for term := range strings.FieldsSeq(r.query.Get("filter")) {
		label, isLabel := strings.CutPrefix(term, "settings.userLabels.")
		key, value, hasValue := strings.Cut(label, ":")
		if !isLabel || !hasValue {
			return nil, newInvalidArgument("Invalid filter term %q. The emulator filters only by settings.userLabels.KEY:VALUE.", term)
		}
		labels[key] = value
	}
	p := e.getInstanceProject(r.project)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(p.databases)), func(name string) bool {
		return p.checkReachable(p.databases[name].Region) != nil || !hasLabels(p.databases[name].Labels, labels)
	})
	size := 500
	if r.query.Has("maxResults") {
		size = getPageSize(r, 1000)
	}
	page, nextPageToken := getPage(names, r.query.Get("pageToken"), size)
	m, text := e.getFieldMask(r)
	var items []jsontext.Value
	for _, name := range page {
		items = append(items, p.databases[name].cachedJSON.get(m["items"], text, p.databases[name].encodeJSON))
	}
	var warnings []jsonObject
	for _, region := range p.unreachableRegions {
		warnings = append(warnings, jsonObject{"code": "REGION_UNREACHABLE", "region": region, "message": "The region " + region + " is unreachable."})
	}
	return encodeList("items", items, m.selectMembers(jsonObject{"kind": "sql#instancesList", "nextPageToken": nextPageToken, "warnings": warnings})), nil
}

// findIdleSQLInstance returns the instance that r writes to, or a 409 error if it runs an operation.
func (e *Emulator) findIdleSQLInstance(r *request) (*sqlInstance, error) {
	s, err := e.findRequestedSQLInstance(r)
	if err != nil {
		return nil, err
	}
	return s, s.checkIdle()
}

func (s *sqlInstance) checkIdle() error {
	if s.runningOperation == nil {
		return nil
	}
	err := Errorf(http.StatusConflict, "Operation failed because another operation was already in progress. Try your request after the current operation is complete.")
	err.Status, err.Reason = "ABORTED", "operationInProgress"
	return err
}

// patchSQLInstance supports the settings activationPolicy, userLabels and settingsVersion.
func (e *Emulator) patchSQLInstance(r *request) (any, error) {
	var body struct {
		Settings struct {
			ActivationPolicy string             `json:"activationPolicy"`
			SettingsVersion  string             `json:"settingsVersion"`
			UserLabels       map[string]*string `json:"userLabels"` // null removes a label
		} `json:"settings"`
	}
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	s, err := e.findIdleSQLInstance(r)
	if err != nil {
		return nil, err
	}
	settings := body.Settings
	if settings.SettingsVersion != "" && settings.SettingsVersion != strconv.Itoa(s.settingsVersion) {
		err := Errorf(http.StatusPreconditionFailed, "Condition does not match.")
		err.Reason = "staleData"
		return nil, err
	}
	if err := e.checkActivationPolicy(s, settings.ActivationPolicy); err != nil {
		return nil, err
	}
	for key, value := range settings.UserLabels {
		if delete(s.Labels, key); value != nil {
			s.Labels = withEntry(s.Labels, key, *value)
		}
		s.cachedJSON = nil
	}
	return e.acceptSQLOperation(r, e.startSQLUpdate(s, settings.ActivationPolicy, r.Caller)), nil
}

func (e *Emulator) checkActivationPolicy(s *sqlInstance, policy string) error {
	switch behavior := e.behavior.Instances; {
	case policy != "" && policy != policyAlways && policy != policyNever:
		return newInvalidArgument("Invalid request: Invalid activation policy %q.", policy)
	case s.State != "RUNNABLE":
		return newInvalidArgument("Invalid request: The instance is in state %s and cannot be updated.", s.State)
	case policy == policyNever && s.InstanceType != "CLOUD_SQL_INSTANCE":
		return newInvalidArgument("Invalid request: An instance of type %s cannot be stopped.", s.InstanceType)
	case policy == policyNever && len(s.replicaNames) > 0 && behavior.SQLRejectsStopWithReplicas:
		return newInvalidArgument("Invalid request: An instance that has replicas cannot be stopped.")
	case policy == policyAlways && s.Phase == InstanceStopped && behavior.SQLStartFailure == SQLStartRejected && e.hasStartFault(s.FullName()):
		return newFailedPrecondition("%s", sqlCapacityMessage)
	}
	return nil
}

func (e *Emulator) deleteSQLInstance(r *request) (any, error) {
	s, err := e.findIdleSQLInstance(r)
	if err != nil {
		return nil, err
	}
	databases := e.getInstanceProject(r.project).databases
	if len(s.replicaNames) > 0 {
		return nil, newInvalidArgument("Invalid request: An instance that has replicas cannot be deleted.")
	}
	if primary := databases[s.Primary]; primary != nil {
		primary.replicaNames = slices.DeleteFunc(primary.replicaNames, func(name string) bool { return name == s.Name })
		primary.cachedJSON = nil
	}
	delete(databases, s.Name)
	e.setSQLPhase(s, InstanceDeleted, r.Caller)
	return e.acceptSQLOperation(r, e.startSQLOperation(s, "DELETE", r.Caller, 0, func(*sqlOperation) {})), nil
}

func (e *Emulator) getSQLOperation(r *request) (any, error) {
	p := e.getInstanceProject(r.project)
	op, ok := p.sqlOperations.get(r.getPathValue("operation"), e.getRetentionCutoff())
	if !ok {
		err := newNotFound("The Cloud SQL instance operation does not exist.")
		err.Reason = "operationDoesNotExist"
		return nil, err
	}
	return op.render(e.now), p.checkReachable(op.instance.Region)
}

// listSQLOperations returns the operations of one instance, newest first.
func (e *Emulator) listSQLOperations(r *request) (any, error) {
	if getSQLInstanceName(r) == "" {
		return nil, newInvalidArgument("Invalid request: The emulator requires the parameter 'instance'.")
	}
	s, err := e.findRequestedSQLInstance(r)
	if err != nil {
		return nil, err
	}
	size, pageToken, nextPageToken := getPageSize(r, 500), r.query.Get("pageToken"), ""
	var items []jsonObject
	for _, op := range slices.Backward(e.getInstanceProject(r.project).sqlOperations.list(e.getRetentionCutoff())) {
		if op.instance != s || len(items) == 0 && pageToken != "" && op.name != pageToken {
			continue
		}
		if len(items) == size {
			nextPageToken = op.name
			break
		}
		items = append(items, op.render(e.now))
	}
	m, _ := e.getFieldMask(r)
	return m.apply(mustMarshal(omitEmpty(jsonObject{"kind": "sql#operationsList", "items": items, "nextPageToken": nextPageToken}))), nil
}
