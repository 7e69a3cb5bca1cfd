// Package deployment defines the public resource names and log keys of a deployment.
package deployment

import (
	"fmt"
	"strings"

	"example.com/curfew/shared/cluster"
)

// Function is the name of a function, and also of its topic and Scheduler job.
type Function string

// The functions.
const (
	ScaleDown Function = "curfew-scaledown"
	ScaleUp   Function = "curfew-scaleup"
	Audit     Function = "curfew-audit"
	// Console is triggered by HTTP, and has no topic or job.
	Console Function = "curfew-console"
)

// TickPayload is the message data that the Scheduler jobs publish every minute.
const TickPayload = `{"tick":true}`

// The environment variables that the functions and the CLI read.
const (
	ProjectVariable    = "CURFEW_PROJECT"
	EndpointVariable   = "CURFEW_ENDPOINT"
	AudienceVariable   = "CURFEW_IAP_AUDIENCE"
	ConsoleURLVariable = "CURFEW_CONSOLE_URL"
)

// Project is the ID of the project that curfew runs in.
type Project string

// ParseProject returns id as a Project, or an error if id is not a project ID or is not
// valid as the prefix of a bucket name. Target projects have no such restriction.
func ParseProject(id string) (Project, error) {
	if err := cluster.ValidateProject(id); err != nil {
		return "", err
	}
	const advice = "deploy curfew in another project; it can still manage the clusters in this one"
	switch {
	case strings.Contains(id, ":"):
		return "", fmt.Errorf("project ID %q is domain-scoped, and curfew's bucket names cannot contain a colon: %s", id, advice)
	case strings.HasPrefix(id, "goog"):
		return "", fmt.Errorf(`project ID %q is the prefix of curfew's bucket names, which cannot start with "goog": %s`, id, advice)
	}
	return Project(id), nil
}

// Topic returns the resource name of the topic that triggers f.
func (p Project) Topic(f Function) string { return "projects/" + string(p) + "/topics/" + string(f) }

// StateBucket returns the name of the bucket for the config and cluster states.
func (p Project) StateBucket() string { return string(p) + "-curfew-state" }

// AuditBucket returns the name of the bucket for write-once audit records.
func (p Project) AuditBucket() string { return string(p) + "-curfew-audit" }

// WorkBucket returns the name of the bucket for the Audit function's mutable objects.
// It is separate so that Audit needs no permission to overwrite records or snapshots.
func (p Project) WorkBucket() string { return string(p) + "-curfew-work" }

// The log keys that the alert policies match.
const (
	// HeartbeatKey is the function name in the log entry of each successful tick.
	HeartbeatKey = "heartbeat"
	// AlertKey is the alert kind in the log entry that opens an incident.
	AlertKey = "alert"
)
