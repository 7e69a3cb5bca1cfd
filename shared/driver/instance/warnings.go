package instance

import (
	"time"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
)

// Reasons of the warnings that a plan shows.
const (
	ReasonShortLead      resource.Reason = "ShortLead"
	ReasonTerraformDrift resource.Reason = "TerraformDrift"
)

// workloadStartTime is the assumed time from scaling a workload up until it is Ready.
const workloadStartTime = 2 * time.Minute

// WillSleep reports whether a sleep stops the instance, or has stopped it.
func (i Instance[Details]) WillSleep() bool { return i.IsSelected && i.SkipReason == "" }

// CheckLead returns a warning if the lead of target's schedule is shorter than a wake in which the
// instances take startTime. The workloads start after them.
func (k Kind) CheckLead(target *config.Target, startTime time.Duration) resource.Conditions {
	wakeTime, subject := startTime, "the "+k.Noun+"s"
	if target.Workloads != nil {
		wakeTime, subject = wakeTime+workloadStartTime, subject+" and then the workloads"
	}
	lead := target.Schedule.GetLead()
	if target.Schedule == nil || lead >= wakeTime {
		return nil
	}
	return resource.Conditions{resource.NewCondition("", ReasonShortLead,
		"the schedule's lead is %s, but starting %s takes about %s: set lead to at least that", format.FormatDuration(lead), subject, format.FormatDuration(wakeTime))}
}

// NewTerraformWarning returns the advice to make Terraform ignore attribute in resources of resourceType.
func NewTerraformWarning(resourceType, attribute, effect string) resource.Condition {
	return resource.NewCondition("", ReasonTerraformDrift, "%s; to prevent that, add to each %s: lifecycle { ignore_changes = [%s] }", effect, resourceType, attribute)
}
