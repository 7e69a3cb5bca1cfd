package emulator

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"
	"uuid"
)

// vmOperation is a zone operation on a VM.
type vmOperation struct {
	zoneOperation
	name         string
	body         jsonObject
	action       vmAction
	errorMessage string
	auditContext *auditContext
}

// vmAction is the effect of one method of the instances API.
type vmAction struct {
	// validate rejects the request. It may be nil.
	validate func(*vm) error
	// run starts the work when the operation leaves the queue, and returns its duration and its completion.
	run func(*vm, *vmOperation) (time.Duration, func())
}

func (e *Emulator) startVM(r *request) (any, error) {
	return e.submitVMOperation(r, vmAction{run: e.newStartAction(r.Caller, InstanceStopped), validate: func(v *vm) error {
		switch {
		case v.Phase == InstanceSuspended:
			return newVMNotReadyError(v)
		case v.CustomerSuppliedKey:
			return newInvalidArgument("The resource '%s' is protected with a customer supplied encryption key, but none was provided.", v.formatResource())
		}
		return nil
	}})
}

func (e *Emulator) resumeVM(r *request) (any, error) {
	return e.submitVMOperation(r, vmAction{run: e.newStartAction(r.Caller, InstanceSuspended)})
}

// newStartAction returns an action that starts a VM in phase from, and has no effect in another phase.
func (e *Emulator) newStartAction(caller string, from InstancePhase) func(*vm, *vmOperation) (time.Duration, func()) {
	return func(v *vm, op *vmOperation) (time.Duration, func()) {
		if v.Phase != from {
			return 0, func() {}
		}
		e.setVMPhase(v, InstanceStarting, caller)
		return cmp.Or(v.StartDuration, e.timings.Instances.VMStart), func() {
			if !e.hasStartFault(v.FullName()) {
				e.setVMPhase(v, InstanceRunning, caller)
				return
			}
			op.errorMessage = fmt.Sprintf("The zone '%s' does not have enough resources available to fulfill the request.", v.formatZone())
			e.setVMPhase(v, from, caller)
		}
	}
}

func (e *Emulator) stopVM(r *request) (any, error) { return e.shutDownVM(r, InstanceStopped) }

func (e *Emulator) suspendVM(r *request) (any, error) { return e.shutDownVM(r, InstanceSuspended) }

func (e *Emulator) deleteVM(r *request) (any, error) { return e.shutDownVM(r, InstanceDeleted) }

func (e *Emulator) shutDownVM(r *request, finalPhase InstancePhase) (any, error) {
	caller := r.Caller
	validate := func(v *vm) error {
		if v.LocalSSD && finalPhase != InstanceDeleted && !r.query.Has("discardLocalSsd") {
			return newInvalidArgument("VM has a Local SSD attached but an undefined value for `discard-local-ssd`.")
		}
		return nil
	}
	return e.submitVMOperation(r, vmAction{validate: validate, run: func(v *vm, _ *vmOperation) (time.Duration, func()) {
		if v.Phase == finalPhase || v.Phase == InstanceDeleted {
			return 0, func() {}
		}
		if finalPhase == InstanceStopped && v.TerminationAction == "DELETE" && e.behavior.Instances.VMStopDeletes {
			finalPhase = InstanceDeleted
		}
		if v.Phase != InstanceRunning {
			return 0, func() { e.setVMPhase(v, finalPhase, caller) }
		}
		e.setVMPhase(v, InstanceStopping, caller)
		return e.timings.Instances.VMStop, func() {
			e.setVMPhase(v, finalPhase, caller)
			if finalPhase == InstanceStopped && strings.Contains(v.Metadata["created-by"], "/instanceGroupManagers/") {
				v.ID, v.createdAt = e.rand.Uint64()>>1, e.now
				e.setVMPhase(v, InstanceRunning, "")
			}
		}
	}})
}

func (e *Emulator) setVMLabels(r *request) (any, error) {
	var body struct {
		Labels map[string]string `json:"labels"`
	}
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	return e.submitVMOperation(r, vmAction{run: func(v *vm, _ *vmOperation) (time.Duration, func()) {
		return 0, func() {
			v.Labels = body.Labels
			v.cachedJSON = nil
		}
	}})
}

func newVMNotReadyError(v *vm) error {
	err := newInvalidArgument("The resource '%s' is not ready", v.formatResource())
	err.Reason = "resourceNotReady"
	return err
}

// submitVMOperation queues action on the VM of r. A repeated requestId returns the first operation.
func (e *Emulator) submitVMOperation(r *request, action vmAction) (any, error) {
	v, err := e.findRequestedVM(r)
	if err != nil {
		return nil, err
	}
	log, requestID := getOperationLog(e.getProject(r.project).zoneOperations, v.Zone), r.query.Get("requestId")
	if requestID != "" {
		if parsed, err := uuid.Parse(requestID); err != nil || parsed == uuid.Nil() {
			return nil, newInvalidArgument("Invalid value for field 'requestId': '%s'. It must be a UUID other than zero.", requestID)
		}
		if first, isDuplicate := log.get(requestID, e.getRetentionCutoff()); isDuplicate {
			return first.encoded, nil
		}
	}
	if len(v.operations) > 0 && !e.behavior.Instances.VMQueuesOperations {
		return nil, newVMNotReadyError(v)
	}
	if action.validate != nil {
		if err := action.validate(v); err != nil {
			return nil, err
		}
	}
	op := &vmOperation{name: e.newOperationName(), action: action, auditContext: newVMAuditContext(r, v.ID)}
	op.update(omitEmpty(jsonObject{
		"kind": "compute#operation", "id": strconv.FormatInt(e.nextID(), 10), "name": op.name, "clientOperationId": requestID,
		"operationType": strings.TrimPrefix(r.Method, "compute.instances."), "user": r.Caller, "status": "PENDING", "progress": 0, "insertTime": e.now,
		"zone": computeURL + v.formatZone(), "targetLink": computeURL + v.formatResource(), "targetId": strconv.FormatUint(v.ID, 10),
		"selfLink": computeURL + v.formatZone() + "/operations/" + op.name,
	}))
	log.add(&op.zoneOperation, e.getRetentionCutoff(), op.name, cmp.Or(requestID, op.name))
	if v.operations = append(v.operations, op); len(v.operations) == 1 {
		e.runNextVMOperation(v)
	}
	r.record.Operation, r.record.Zone = op.name, v.Zone
	e.logInstanceOperationStart(op.auditContext, r, op.name, op.body)
	return op.encoded, nil
}

func (e *Emulator) runNextVMOperation(v *vm) {
	op := v.operations[0]
	op.update(jsonObject{"status": "RUNNING", "startTime": e.now})
	duration, complete := op.action.run(v, op)
	e.scheduleEvent(duration, func() {
		complete()
		result := jsonObject{"status": "DONE", "progress": 100, "endTime": e.now}
		if op.errorMessage != "" {
			result["httpErrorStatusCode"], result["httpErrorMessage"] = 503, "SERVICE UNAVAILABLE"
			result["error"] = jsonObject{"errors": []jsonObject{{"code": "ZONE_RESOURCE_POOL_EXHAUSTED", "message": op.errorMessage}}}
		}
		op.at = e.now
		op.update(result)
		e.logInstanceOperationEnd(op.auditContext, op.name, op.errorMessage)
		if v.operations = v.operations[1:]; len(v.operations) > 0 {
			e.runNextVMOperation(v)
		}
	})
}

// update sets members of the operation's JSON.
func (op *vmOperation) update(members jsonObject) {
	if op.body == nil {
		op.body = jsonObject{}
	}
	maps.Copy(op.body, members)
	op.encoded = mustMarshal(op.body)
}
