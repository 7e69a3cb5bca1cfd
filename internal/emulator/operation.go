package emulator

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Operation is a GKE operation.
type Operation struct {
	Name, Type    string
	Cluster, Pool string
	Caller        string
	Start, End    time.Time // End is zero while the operation runs
	Error         string
}

type operation struct {
	Operation
	cluster            *cluster
	lockLevel          lockLevel
	reportsReconciling bool          // the cluster and pool report status RECONCILING
	auditContext       *auditContext // nil for operations that GKE initiates
	target             string        // full resource name
	conditionCode      string        // set if the operation failed
	encoded            maskedJSON
}

type lockLevel int

const (
	lockLevelNone lockLevel = iota
	lockLevelPool
	lockLevelCluster
)

// ListRunningOperations returns the running operations of cluster.
func (e *Emulator) ListRunningOperations(cluster string) []Operation {
	e.lock()
	defer e.unlock()
	var ops []Operation
	if c := e.clusters[expandClusterName(cluster)]; c != nil {
		for _, op := range c.runningOperations {
			ops = append(ops, op.Operation)
		}
	}
	return ops
}

// startOperation starts an operation unless a running one conflicts with it. r is nil for operations that
// GKE initiates.
func (e *Emulator) startOperation(r *request, c *cluster, pool, kind string, level lockLevel) (*operation, error) {
	if level == lockLevelPool && e.behavior.LockScope == LockCluster {
		level = lockLevelCluster
	}
	for _, other := range c.runningOperations {
		if min(level, other.lockLevel) != lockLevelNone && (max(level, other.lockLevel) == lockLevelCluster || other.Pool == pool) {
			return nil, e.newConflictError(other)
		}
	}
	if len(c.runningOperations) >= e.behavior.MaxRunningOperations {
		return nil, Errorf(http.StatusTooManyRequests,
			"Too many operations: cluster %q hits the concurrent operations quota %d, please try again later.", c.Name, e.behavior.MaxRunningOperations)
	}
	op := &operation{
		Name: e.newOperationName(), Type: kind, Cluster: c.name, Pool: pool, Caller: ActorGKE, Start: e.now,
		cluster: c, lockLevel: level, reportsReconciling: r == nil || e.behavior.ReportsReconciling, target: formatPoolName(c.name, pool),
	}
	c.runningOperations = append(c.runningOperations, op)
	c.invalidateCache()
	getOperationLog(e.getProject(c.Project).operations, c.Location).add(op, e.getRetentionCutoff(), op.Name)
	if r != nil {
		op.Caller, r.record.Operation = r.Caller, op.Name
		op.auditContext = e.logStarted(r, op)
	}
	return op, nil
}

func (e *Emulator) newOperationName() string {
	return fmt.Sprintf("operation-%d-%s", e.now.UnixMilli(), e.newUUID())
}

func (e *Emulator) newConflictError(other *operation) error {
	err := newFailedPrecondition("Cluster is running incompatible operation %s.", other.Name)
	switch e.behavior.ConflictMessage {
	case ConflictUnnamed:
		err.Message = "Cluster is currently being created, deleted, updated or repaired and cannot be updated."
	case ConflictPleaseWait:
		activity := "updating"
		if strings.HasPrefix(other.Type, "UPGRADE") {
			activity = "upgrading"
		}
		err.Message = fmt.Sprintf("Operation %s is currently %s cluster %s. Please wait and try again once it is done.", other.Name, activity, other.cluster.Name)
	}
	if e.behavior.ConflictHasReason {
		err.Info = "CLUSTER_ALREADY_HAS_OPERATION"
	}
	return err
}

// finishOperationAfter calls apply and completes op after d.
func (e *Emulator) finishOperationAfter(op *operation, d time.Duration, apply func()) {
	e.scheduleEvent(d, func() {
		apply()
		e.finishOperation(op)
	})
}

func (e *Emulator) finishOperation(op *operation) {
	c := op.cluster
	op.End, op.encoded = e.now, nil
	c.runningOperations = slices.DeleteFunc(c.runningOperations, func(other *operation) bool { return other == op })
	c.Etag = e.newUUID()
	if p := c.getPool(op.Pool); p != nil {
		p.Etag = e.newUUID()
	}
	c.invalidateCache()
	if !e.noHistory {
		e.history.Operations = append(e.history.Operations, op.Operation)
	}
	e.logFinished(op)
}

func (op *operation) endTime() time.Time { return op.End }

// renderInitial returns the response to the request that started op. A pool operation is still PENDING in
// it.
func (op *operation) renderInitial() jsonObject {
	if op.Pool != "" {
		return op.render("PENDING")
	}
	return op.render("RUNNING")
}

func (op *operation) encodeJSON() jsontext.Value {
	if op.End.IsZero() {
		return mustMarshal(op.render("RUNNING"))
	}
	return mustMarshal(op.render("DONE"))
}

func (op *operation) render(status string) jsonObject {
	c := op.cluster
	formatLink := func(name string) string {
		return containerURL + "projects/" + GetProjectNumber(c.Project) + strings.TrimPrefix(formatZonalName(name), "projects/"+c.Project)
	}
	out := jsonObject{
		"name": op.Name, "operationType": op.Type, "status": status, "zone": c.Location, "startTime": op.Start,
		"selfLink":   formatLink("projects/" + c.Project + "/locations/" + c.Location + "/operations/" + op.Name),
		"targetLink": formatLink(op.target),
	}
	if !op.End.IsZero() {
		out["endTime"] = op.End
	}
	if op.Error != "" {
		out["error"], out["statusMessage"], out["detail"] = op.renderStatus(), op.Error, op.Error
		out["clusterConditions"], out["nodepoolConditions"] = op.renderConditions(), op.renderConditions()
	}
	return out
}

func (op *operation) renderStatus() jsonObject {
	if op.Error == "" {
		return jsonObject{}
	}
	return jsonObject{"code": getRPCCode("RESOURCE_EXHAUSTED"), "message": op.Error}
}

func (op *operation) renderConditions() []jsonObject {
	return []jsonObject{{"code": op.conditionCode, "message": op.Error}}
}

func (e *Emulator) getOperation(r *request) (any, error) {
	op, ok := getOperationLog(e.getProject(r.project).operations, r.getPathValue("location")).get(r.getPathValue("operation"), e.getRetentionCutoff())
	if !ok {
		return nil, newNotFound("Not found: %s.", formatZonalName(r.Resource))
	}
	m, text := e.getFieldMask(r)
	return op.encoded.get(m, text, op.encodeJSON), nil
}

func (e *Emulator) listOperations(r *request) (any, error) {
	proj := e.getProject(r.project)
	m, text := e.getFieldMask(r)
	itemMask := m["operations"]
	var items []jsontext.Value
	for _, location := range slices.Sorted(maps.Keys(proj.operations)) {
		if proj.isLocationListed(r, location) {
			for _, op := range proj.operations[location].list(e.getRetentionCutoff()) {
				items = append(items, op.encoded.get(itemMask, text, op.encodeJSON))
			}
		}
	}
	if e.behavior.NewestOperationFirst {
		slices.Reverse(items)
	}
	return encodeList("operations", items, proj.getMissingZonesField(r, m)), nil
}

func (e *Emulator) getRetentionCutoff() time.Time { return e.now.Add(-e.timings.OperationRetention) }
