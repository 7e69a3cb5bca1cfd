package emulator

import (
	"encoding/json/v2"
	"strconv"
	"strings"
)

func newSQLAuditContext(r *request, region string) *auditContext {
	method := strings.NewReplacer("sqladmin", "cloudsql", "patch", "update").Replace(r.Method)
	labels := omitEmpty(jsonObject{"project_id": r.project, "database_id": r.project + ":" + getSQLInstanceName(r), "region": region})
	return &auditContext{
		project: r.project, service: "cloudsql.googleapis.com", method: method, resourceName: r.Resource,
		resource: jsonObject{"type": "cloudsql_database", "labels": labels},
	}
}

func newVMAuditContext(r *request, id uint64) *auditContext {
	labels := jsonObject{"project_id": r.project, "zone": r.getPathValue("zone"), "instance_id": strconv.FormatUint(id, 10)}
	return &auditContext{
		project: r.project, service: "compute.googleapis.com", method: "v1." + r.Method, resourceName: r.Resource,
		resource: jsonObject{"type": "gce_instance", "labels": labels},
	}
}

// newInstanceRequestPayload returns the protoPayload fields that describe the caller and the request.
func newInstanceRequestPayload(r *request) jsonObject {
	request := jsonObject{"@type": "type.googleapis.com/" + r.Method}
	if r.Service() == "sqladmin" {
		var body jsonObject
		_ = json.Unmarshal(r.body, &body) // A non-JSON body is logged as empty.
		messageType := "SqlInstances" + toCamelCase("_"+strings.ToLower(r.http.Method)) + "Request"
		request = omitEmpty(jsonObject{
			"@type": "type.googleapis.com/google.cloud.sql.v1beta4." + messageType, "project": r.project, "instance": getSQLInstanceName(r), "body": body,
		})
	}
	return jsonObject{
		"authenticationInfo": jsonObject{"principalEmail": r.Caller},
		"requestMetadata":    jsonObject{"callerSuppliedUserAgent": r.http.UserAgent()},
		"request":            request,
	}
}

func (e *Emulator) logInstanceOperationStart(a *auditContext, r *request, operation string, response jsonObject) {
	if len(e.hooks.auditLog) > 0 {
		e.writeAuditEntry(a, "NOTICE", jsonObject{"id": operation, "first": true}, withEntry(newInstanceRequestPayload(r), "response", any(response)))
	}
}

// logInstanceOperationEnd does nothing if a is nil, which means that no API call started the operation.
func (e *Emulator) logInstanceOperationEnd(a *auditContext, operation, errorMessage string) {
	if a == nil || len(e.hooks.auditLog) == 0 {
		return
	}
	severity, payload := "NOTICE", jsonObject{}
	if errorMessage != "" {
		severity, payload["status"] = "ERROR", jsonObject{"code": getRPCCode("RESOURCE_EXHAUSTED"), "message": errorMessage}
	}
	e.writeAuditEntry(a, severity, jsonObject{"id": operation, "last": true}, payload)
}

func (e *Emulator) logSQLRejection(r *request, err *Error) {
	e.logInstanceRejection(newSQLAuditContext(r, ""), r, err)
}

func (e *Emulator) logVMRejection(r *request, err *Error) {
	e.logInstanceRejection(newVMAuditContext(r, 0), r, err)
}

func (e *Emulator) logInstanceRejection(a *auditContext, r *request, err *Error) {
	if len(e.hooks.auditLog) > 0 {
		status := jsonObject{"code": getRPCCode(err.Status), "message": err.Message}
		e.writeAuditEntry(a, "ERROR", nil, withEntry(newInstanceRequestPayload(r), "status", any(status)))
	}
}
