package emulator

import (
	"cmp"
	"time"
)

const sqlCapacityMessage = "The zone does not have enough resources available to start the instance."

type sqlOperation struct {
	instance            *sqlInstance
	name, kind, user    string
	insertedAt, endedAt time.Time
	errorMessage        string
	auditContext        *auditContext
}

func (op *sqlOperation) endTime() time.Time { return op.endedAt }

func (op *sqlOperation) render(now time.Time) jsonObject {
	s := op.instance
	body := jsonObject{
		"kind": "sql#operation", "name": op.name, "operationType": op.kind, "user": op.user, "status": "PENDING", "insertTime": op.insertedAt,
		"targetId": s.Name, "targetProject": s.Project, "targetLink": sqlURL + s.formatResource(),
		"selfLink": sqlURL + "projects/" + s.Project + "/operations/" + op.name,
	}
	if now.After(op.insertedAt) {
		body["status"], body["startTime"] = "RUNNING", op.insertedAt
	}
	if !op.endedAt.IsZero() {
		body["status"], body["startTime"], body["endTime"] = "DONE", op.insertedAt, op.endedAt
	}
	if op.errorMessage != "" {
		body["error"] = jsonObject{"kind": "sql#operationErrors", "errors": []jsonObject{{"kind": "sql#operationError", "code": "INTERNAL_ERROR", "message": op.errorMessage}}}
	}
	return omitEmpty(body)
}

// startSQLOperation locks s for duration, and then calls complete, which may set the operation's error.
func (e *Emulator) startSQLOperation(s *sqlInstance, kind, user string, duration time.Duration, complete func(*sqlOperation)) *sqlOperation {
	op := &sqlOperation{instance: s, name: e.newUUID(), kind: kind, user: user, insertedAt: e.now}
	s.runningOperation = op
	e.getInstanceProject(s.Project).sqlOperations.add(op, e.getRetentionCutoff(), op.name)
	e.scheduleEvent(duration, func() {
		s.runningOperation, op.endedAt = nil, e.now
		complete(op)
		e.logInstanceOperationEnd(op.auditContext, op.name, op.errorMessage)
	})
	return op
}

// acceptSQLOperation records that r started op, and returns the response.
func (e *Emulator) acceptSQLOperation(r *request, op *sqlOperation) jsonObject {
	response := op.render(e.now)
	r.record.Operation, op.auditContext = op.name, newSQLAuditContext(r, op.instance.Region)
	e.logInstanceOperationStart(op.auditContext, r, op.name, response)
	return response
}

// startSQLUpdate starts the operation of a patch. policy is empty if the patch does not set it.
func (e *Emulator) startSQLUpdate(s *sqlInstance, policy, caller string) *sqlOperation {
	policy = cmp.Or(policy, s.activationPolicy)
	timings, behavior := e.timings.Instances, e.behavior.Instances
	duration, finalPhase := e.timings.Update, s.Phase
	switch {
	case policy == policyNever && s.Phase == InstanceRunning:
		duration, finalPhase = timings.SQLStop, InstanceStopped
		e.setSQLPhase(s, InstanceStopping, caller)
	case policy == policyAlways && s.Phase == InstanceStopped:
		duration, finalPhase = cmp.Or(s.StartDuration, timings.SQLStart)+s.deferredMaintenance, InstanceRunning
		s.deferredMaintenance = 0
		e.setSQLPhase(s, InstanceStarting, caller)
	}
	if !behavior.SQLPolicyAtEnd {
		s.setActivationPolicy(policy)
	}
	return e.startSQLOperation(s, "UPDATE", caller, duration, func(op *sqlOperation) {
		if s.Phase == InstanceStarting && e.hasStartFault(s.FullName()) {
			op.errorMessage, finalPhase = sqlCapacityMessage, InstanceStopped
			if behavior.SQLStartFailure != SQLStartKeepsPolicy {
				policy = policyNever
			}
		}
		if s.Phase == InstanceStopping && behavior.SQLBackupAfterStop {
			e.startSQLOperation(s, "BACKUP_VOLUME", "", timings.SQLBackup, func(*sqlOperation) {})
		}
		if s.activationPolicy != policy {
			s.setActivationPolicy(policy)
		}
		e.setSQLPhase(s, finalPhase, caller)
	})
}

// StartSQLBackup starts an automated backup of PROJECT/INSTANCE, which locks the instance for duration.
func (e *Emulator) StartSQLBackup(name string, duration time.Duration) error {
	return e.withIdleSQLInstance(name, func(s *sqlInstance) {
		e.startSQLOperation(s, "BACKUP_VOLUME", "", duration, func(*sqlOperation) {})
	})
}

// StartSQLMaintenance puts PROJECT/INSTANCE into state MAINTENANCE for duration. If the instance is
// stopped, its next start takes that much longer instead.
func (e *Emulator) StartSQLMaintenance(name string, duration time.Duration) error {
	return e.withIdleSQLInstance(name, func(s *sqlInstance) {
		if s.Phase == InstanceStopped {
			s.deferredMaintenance = duration
			return
		}
		previousState := s.State
		s.setState("MAINTENANCE")
		e.startSQLOperation(s, "MAINTENANCE", "", duration, func(*sqlOperation) { s.setState(previousState) })
	})
}

// SetSQLState sets the API's state of PROJECT/INSTANCE, such as SUSPENDED for a billing problem.
func (e *Emulator) SetSQLState(name, state string) error {
	return e.withIdleSQLInstance(name, func(s *sqlInstance) { s.setState(state) })
}

func (s *sqlInstance) setState(state string) {
	s.State = state
	s.cachedJSON = nil
}

func (e *Emulator) withIdleSQLInstance(name string, modify func(*sqlInstance)) error {
	e.lock()
	defer e.unlock()
	s, err := e.findSQLInstance(name)
	if err != nil {
		return err
	}
	if err := s.checkIdle(); err != nil {
		return err
	}
	modify(s)
	return nil
}
