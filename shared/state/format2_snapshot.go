package state

import (
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// The stored form of a [snapshot.Set] in format 2. These types are frozen.
type (
	snapshotSetV2 struct {
		Resources       []snapshotEntryV2 `json:"resources,omitempty"`
		Waking          bool              `json:"waking,omitzero"`
		StartedAt       time.Time         `json:"started_at,omitzero"`
		ProgressAt      time.Time         `json:"progress_at,omitzero"`
		SleepCompleted  bool              `json:"sleep_completed,omitzero"`
		ReportedNotices []string          `json:"reported_notices,omitempty"`
		// Origins are those of the pending changes, which can be thousands with the same origin.
		Origins []audit.Origin `json:"origins,omitempty"`
	}
	snapshotEntryV2 struct {
		Kind       string            `json:"kind"`
		Namespace  string            `json:"namespace,omitzero"`
		Name       string            `json:"name"`
		UID        string            `json:"uid"`
		State      snapshot.State    `json:"state"`
		Original   string            `json:"original"`
		SleepValue string            `json:"sleep_value"`
		Action     audit.Action      `json:"action"`
		WasReady   bool              `json:"was_ready,omitzero"`
		Stage      int               `json:"stage,omitzero"`
		Role       string            `json:"role,omitzero"`
		Usage      audit.Usage       `json:"usage,omitzero"`
		Machine    audit.Machine     `json:",embed"`
		SleepOwner string            `json:"sleep_owner,omitzero"`
		SkipReason string            `json:"skip_reason,omitzero"`
		ChangedAt  time.Time         `json:"changed_at,omitzero"`
		Pending    *snapshotChangeV2 `json:"pending,omitzero"`
		Retry      snapshotRetryV2   `json:"retry,omitzero"`
	}
	snapshotChangeV2 struct {
		ID          string    `json:"id"`
		IsRestore   bool      `json:"restore,omitzero"`
		Version     string    `json:"version,omitzero"`
		OriginIndex int       `json:"origin,omitzero"`
		SentAt      time.Time `json:"sent_at"`
		ResentAt    time.Time `json:"resent_at,omitzero"`
		Operation   string    `json:"operation,omitzero"`
	}
	snapshotRetryV2 struct {
		Error        string              `json:"error"`
		Class        resource.ErrorClass `json:"class"`
		FailureCount int                 `json:"failure_count,omitzero"`
		RetryAt      time.Time           `json:"retry_at,omitzero"`
	}
)

// rolesV2 has the stored name of each role.
var rolesV2 = []string{snapshot.Ordinary: "", snapshot.Dependency: "dependency", snapshot.Infrastructure: "infrastructure"}

// encodeSnapshotSetV2 returns the zero value, which omitzero omits, for a set that no transition has used.
func encodeSnapshotSetV2(s snapshot.Set) snapshotSetV2 {
	stored := snapshotSetV2{
		Resources: slices.Grow([]snapshotEntryV2(nil), len(s.Entries)), Waking: s.Direction == resource.Wake,
		StartedAt: s.StartedAt, ProgressAt: s.ProgressAt, SleepCompleted: s.SleepCompleted, ReportedNotices: s.ReportedNotices,
	}
	for _, key := range s.ListKeys() {
		e := s.Entries[key]
		stored.Resources = append(stored.Resources, snapshotEntryV2{
			key.Kind, key.Namespace, key.Name, e.UID, e.State, e.Original, e.SleepValue, e.Action, e.WasReady, e.Stage, rolesV2[e.Role],
			e.Usage, e.Machine, e.SleepOwner, e.SkipReason, e.ChangedAt, stored.encodeChange(e.Pending), snapshotRetryV2(e.Retry),
		})
	}
	return stored
}

// encodeChange omits the fields that follow from the change's entry.
func (s *snapshotSetV2) encodeChange(c *snapshot.Change) *snapshotChangeV2 {
	if c == nil {
		return nil
	}
	originIndex := slices.Index(s.Origins, c.Origin)
	if originIndex < 0 {
		originIndex, s.Origins = len(s.Origins), append(s.Origins, c.Origin)
	}
	return &snapshotChangeV2{c.ID, c.Direction == resource.Wake, c.Version, originIndex, c.SentAt, c.ResentAt, c.Operation}
}

// validate returns an error for a set whose resources could not be restored correctly.
func (s snapshotSetV2) validate() error {
	states := snapshot.ListStates()
	for _, e := range s.Resources {
		switch {
		case !slices.Contains(states, e.State):
			return fmt.Errorf("resource %.80q has the unknown state %.40q", e.Name, e.State)
		case !slices.Contains(rolesV2, e.Role):
			return fmt.Errorf("resource %.80q has the unknown role %.40q", e.Name, e.Role)
		case e.Pending != nil && (e.Pending.OriginIndex < 0 || e.Pending.OriginIndex >= len(s.Origins)):
			return fmt.Errorf("the pending change of resource %.80q has no origin", e.Name)
		}
	}
	return nil
}

// decode requires that validate has succeeded.
func (s snapshotSetV2) decode() snapshot.Set {
	decoded := snapshot.Set{StartedAt: s.StartedAt, ProgressAt: s.ProgressAt, SleepCompleted: s.SleepCompleted, ReportedNotices: s.ReportedNotices}
	if s.Waking {
		decoded.Direction = resource.Wake
	}
	if len(s.Resources) > 0 {
		decoded.Entries = make(map[snapshot.Key]*snapshot.Entry, len(s.Resources))
	}
	for _, e := range s.Resources {
		key := snapshot.Key{Kind: e.Kind, Namespace: e.Namespace, Name: e.Name}
		entry := &snapshot.Entry{
			UID: e.UID, SleepValue: e.SleepValue, Action: e.Action, Stage: e.Stage, Role: snapshot.Role(slices.Index(rolesV2, e.Role)), Usage: e.Usage, Machine: e.Machine,
			State: e.State, Original: e.Original, WasReady: e.WasReady, SleepOwner: e.SleepOwner, SkipReason: e.SkipReason,
			ChangedAt: e.ChangedAt, Retry: resource.RetryState(e.Retry),
		}
		if c := e.Pending; c != nil {
			direction := resource.Sleep
			if c.IsRestore {
				direction = resource.Wake
			}
			change := entry.NewChange(key, direction)
			change.ID, change.Version, change.Origin = c.ID, c.Version, s.Origins[c.OriginIndex]
			change.SentAt, change.ResentAt, change.Operation = c.SentAt, c.ResentAt, c.Operation
			entry.Pending = &change
		}
		decoded.Entries[key] = entry
	}
	return decoded
}
