// Package alert deduplicates problems into incidents, and alerts once for each incident.
//
// Each tick reports every current problem in the fleet. The package compares
// them with the open incidents and emits the changes: one log entry and one
// audit record for each kind, regardless of the number of clusters affected.
package alert

// Kind is the type of a problem that requires attention.
type Kind string

// Values of [Kind]. The deployment's alert policies match them in the logs.
const (
	LateWake        Kind = "late_wake"     // not awake by the deadline, or has too few nodes
	InvalidConfig   Kind = "broken_config" // missing, invalid, or inconsistent with the existing clusters
	WakeCheckFailed Kind = "night_watch"   // asleep, and the wake readiness check failed
	LostState       Kind = "lost_state"    // a state object is unreadable, or a snapshot is missing
	StuckSleep      Kind = "stuck_sleep"   // should be asleep, but has running nodes
	AuditBacklog    Kind = "audit_backlog" // records are not reaching the audit bucket
)

// ListKinds returns every kind.
func ListKinds() []Kind {
	return []Kind{LateWake, InvalidConfig, WakeCheckFailed, LostState, StuckSleep, AuditBacklog}
}
