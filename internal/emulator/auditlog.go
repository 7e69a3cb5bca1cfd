package emulator

import (
	"encoding/json/v2"
	"maps"
	"strconv"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/code"
)

// OnAuditLog registers f to receive each Admin Activity entry for GKE and instance groups, as JSON.
func (e *Emulator) OnAuditLog(f func(project string, entry []byte)) {
	e.withLock(func() { e.hooks.auditLog = append(e.hooks.auditLog, f) })
}

// RouteAuditLogs publishes the audit log entries of project to topic, like a log sink without a filter.
func (e *Emulator) RouteAuditLogs(project, topic string) {
	e.OnAuditLog(func(from string, entry []byte) {
		if from == project {
			// A sink drops entries if its topic does not exist.
			_, _ = e.Publish(topic, entry, map[string]string{"logging.googleapis.com/timestamp": e.Now().Format("2006-01-02T15:04:05.999999999Z")})
		}
	})
}

// auditContext holds the fields common to all audit log entries of one call.
type auditContext struct {
	project, service, method, resourceName string
	resource                               jsonObject
}

// newAuditContext returns nil if the service is not audited or no receiver is registered.
func (e *Emulator) newAuditContext(r *request) *auditContext {
	if len(e.hooks.auditLog) == 0 {
		return nil
	}
	service, method, _ := strings.Cut(r.Method, ".")
	a := &auditContext{project: r.project, service: service + ".googleapis.com", resourceName: formatZonalName(r.Resource)}
	labels := jsonObject{"project_id": r.project}
	switch service {
	case "container":
		a.method = "google.container." + r.getPathValue("version") + ".ClusterManager." + method
		labels["location"], labels["cluster_name"] = r.getPathValue("location"), r.getPathValue("cluster")
		a.resource = jsonObject{"type": "gke_cluster", "labels": labels}
		if method != "UpdateCluster" && r.record.Pool != "" {
			a.resource["type"], labels["nodepool_name"] = "gke_nodepool", r.record.Pool
			a.resourceName = formatZonalName(formatPoolName(r.record.Cluster, r.record.Pool))
		}
	case "compute":
		a.method = "v1." + r.Method
		labels["location"], labels["instance_group_manager_name"] = r.getPathValue("zone"), r.getPathValue("group")
		labels["instance_group_manager_id"] = strconv.FormatUint(hashString(r.Resource), 10)
		a.resource = jsonObject{"type": "gce_instance_group_manager", "labels": labels}
	default:
		return nil
	}
	return a
}

// newRequestPayload returns the protoPayload fields that describe the caller and the request.
func newRequestPayload(r *request) jsonObject {
	request := jsonObject{}
	if r.Service() == "compute" {
		request["@type"], request["size"] = "type.googleapis.com/"+r.Method, r.query.Get("size")
	} else {
		_ = json.Unmarshal(r.body, &request) // A non-JSON body is logged as empty.
		maps.DeleteFunc(request, func(_ string, v any) bool { return v == 0.0 })
		method := strings.TrimPrefix(r.Method, "container.")
		key := "name"
		if method == "CreateNodePool" {
			key = "parent"
		}
		request = withEntry(request, key, any(r.Resource))
		request["@type"] = "type.googleapis.com/google.container.v1alpha1." + method + "Request"
	}
	return jsonObject{
		"authenticationInfo": jsonObject{"principalEmail": r.Caller},
		"requestMetadata":    jsonObject{"callerSuppliedUserAgent": r.http.UserAgent()},
		"request":            request,
	}
}

func (e *Emulator) logStarted(r *request, op *operation) *auditContext {
	a := e.newAuditContext(r)
	if a != nil {
		payload := newRequestPayload(r)
		response := op.renderInitial()
		response["@type"] = "type.googleapis.com/google.container.v1alpha1.Operation"
		delete(response, "zone")
		payload["response"] = response
		e.writeAuditEntry(a, "NOTICE", jsonObject{"id": op.Name, "first": true}, payload)
	}
	return a
}

func (e *Emulator) logFinished(op *operation) {
	if op.auditContext == nil {
		return
	}
	severity := "NOTICE"
	if op.Error != "" {
		severity = "ERROR"
	}
	e.writeAuditEntry(op.auditContext, severity, jsonObject{"id": op.Name, "last": true}, jsonObject{"status": op.renderStatus(), "metadata": jsonObject{"operationType": op.Type}})
}

func (e *Emulator) logRejected(r *request, err *Error) {
	if a := e.newAuditContext(r); a != nil {
		e.writeAuditEntry(a, "ERROR", nil, withEntry(newRequestPayload(r), "status", any(jsonObject{"code": getRPCCode(err.Status), "message": err.Message})))
	}
}

func (e *Emulator) logGroupResize(r *request, op jsonObject) {
	if a := e.newAuditContext(r); a != nil {
		e.writeAuditEntry(a, "NOTICE", jsonObject{"id": op["name"], "first": true}, withEntry(newRequestPayload(r), "response", any(op)))
		e.writeAuditEntry(a, "NOTICE", jsonObject{"id": op["name"], "last": true}, jsonObject{})
	}
}

func (e *Emulator) writeAuditEntry(a *auditContext, severity string, operation, payload jsonObject) {
	payload["@type"] = "type.googleapis.com/google.cloud.audit.AuditLog"
	payload["serviceName"], payload["methodName"], payload["resourceName"] = a.service, a.method, a.resourceName
	entry := jsonObject{
		"insertId": strconv.FormatUint(e.rand.Uint64(), 36), "logName": "projects/" + a.project + "/logs/cloudaudit.googleapis.com%2Factivity",
		"protoPayload": payload, "resource": a.resource, "severity": severity, "timestamp": e.now, "receiveTimestamp": e.now,
	}
	if operation != nil {
		entry["operation"] = withEntry(operation, "producer", any(a.service))
	}
	data := mustMarshal(entry)
	for _, receive := range e.hooks.auditLog {
		e.runAfterUnlock(func() { receive(a.project, data) })
	}
}

func getRPCCode(status string) int32 { return code.Code_value[status] }
