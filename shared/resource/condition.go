package resource

import (
	"fmt"
	"strings"
)

// Reason identifies the cause of a [Condition] for programs.
type Reason string

// Reasons for which a transition is incomplete.
const (
	ReasonReadFailed       Reason = "ReadFailed"
	ReasonUnstable         Reason = "Unstable"
	ReasonIdentityUnknown  Reason = "IdentityUnknown"
	ReasonSnapshotMissing  Reason = "SnapshotMissing"
	ReasonDependencyActive Reason = "DependencyActive"
	ReasonChangeFailed     Reason = "ChangeFailed"
	ReasonChangeRunning    Reason = "ChangeRunning"
	ReasonOutcomeUnknown   Reason = "OutcomeUnknown"
	ReasonNodesStopping    Reason = "NodesStopping"
	ReasonNodesMissing     Reason = "NodesMissing"
)

// Reasons for which a resource differs from its snapshot or from the config.
const (
	ReasonSkipped            Reason = "Skipped"
	ReasonModifiedExternally Reason = "ModifiedExternally"
	ReasonRecreated          Reason = "Recreated"
	ReasonDeleted            Reason = "Deleted"
	ReasonNotRestored        Reason = "NotRestored"
	ReasonStateRecovered     Reason = "StateRecovered"
	ReasonTimedOut           Reason = "TimedOut"
	ReasonUnknownResource    Reason = "UnknownResource"
)

// Reasons for which a sleep may save less than expected.
const (
	ReasonReserved     Reason = "Reserved"
	ReasonComputeClass Reason = "ComputeClass"
)

// Condition is one fact about a resource or, if Resource is empty, about its cluster.
type Condition struct {
	Resource string
	Reason   Reason // empty in a condition that was read from format 1, which has no reasons
	Message  string
}

// NewCondition returns a condition with a formatted message.
func NewCondition(resource string, reason Reason, format string, args ...any) Condition {
	return Condition{resource, reason, fmt.Sprintf(format, args...)}
}

func (c Condition) String() string {
	if c.Resource == "" {
		return c.Message
	}
	return c.Resource + ": " + c.Message
}

// Conditions is a list of conditions.
type Conditions []Condition

// String joins the conditions into one line.
func (c Conditions) String() string {
	messages := make([]string, len(c))
	for i, condition := range c {
		messages[i] = condition.String()
	}
	return strings.Join(messages, "; ")
}
