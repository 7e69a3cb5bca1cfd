package alert

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/resource"
)

// ObjectName is the object in the state bucket that stores the open incidents.
const ObjectName = "alerts.json"

// Problem is a condition that requires attention. Its subject is Target,
// Project, or the config if both are empty.
type Problem struct {
	Kind    Kind         `json:"kind"`
	Target  resource.Ref `json:"cluster,omitzero"`
	Team    string       `json:"team,omitzero"`
	Project string       `json:"project,omitzero"`
	Message string       `json:"text,omitzero"`
}

// getIncidentKey identifies the incident of p, during which the message and the team can change.
func (p Problem) getIncidentKey() Problem {
	return Problem{Kind: p.Kind, Target: p.Target, Project: p.Project}
}

func (p Problem) String() string {
	if p.Target.IsZero() {
		return p.Message
	}
	return p.Target.String() + ": " + p.Message
}

// Report is one tick's observation of the fleet.
type Report struct {
	Problems []Problem
	// IsUndetermined reports whether the tick failed to observe the subject of an open incident.
	IsUndetermined func(Problem) bool
	// AwakeCount is the number of awake clusters among the DesiredAwakeCount that should be awake.
	AwakeCount, DesiredAwakeCount int
}

// incidentState is the content of [ObjectName].
type incidentState struct {
	// Open has no messages, because a message can change during an incident.
	Open   []Problem    `json:"open,omitempty"`
	Outbox audit.Outbox `json:"outbox,omitzero"`
}

// IncidentTracker raises and clears each incident once.
type IncidentTracker struct {
	Bucket    *gcs.Bucket // the state bucket
	Publisher auditlog.Publisher
	Log       *slog.Logger
}

// Update raises the new problems in report, and clears the incidents that it no longer contains.
func (t IncidentTracker) Update(ctx context.Context, report Report, now time.Time) error {
	stored, object, err := t.Bucket.Read(ctx, ObjectName)
	if errors.Is(err, gcs.ErrNotFound) {
		stored, object.Name = []byte("{}"), ObjectName
	} else if err != nil {
		return err
	}
	var incidents incidentState
	if err := json.Unmarshal(stored, &incidents); err != nil {
		// The bucket keeps the corrupt version, and a reset can only duplicate an alert.
		t.Log.Warn("cannot decode "+ObjectName+"; resetting the open incidents", "error", err)
		incidents = incidentState{}
	}
	if incidents.Outbox.IsFlushDue(now) {
		if err := t.Publisher.Flush(ctx, &incidents.Outbox, 0, now); err != nil {
			t.Log.Warn("cannot publish alert records; they remain in the outbox", "error", err)
		}
	}
	records := incidents.applyReport(report, now)
	for _, record := range records {
		incidents.Outbox.Add(record)
	}
	data, err := json.Marshal(incidents, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || bytes.Equal(data, stored) {
		return err
	}
	_, err = t.Bucket.Write(ctx, object, "application/json", data)
	if gcs.IsContended(err) {
		return nil // a concurrent tick emits the same alerts
	}
	// The write may have been applied despite an error, and a duplicate alert is safer than a missing one.
	for _, record := range records {
		if record.Outcome == audit.Raised {
			t.Log.Error(record.Detail, deployment.AlertKey, record.Alert)
		} else {
			t.Log.Info(record.Detail)
		}
	}
	if err == nil && len(records) > 0 {
		_ = t.Publisher.Publish(ctx, records...) // reduces latency only: the next tick flushes the outbox
	}
	return err
}

// applyReport updates s.Open from report, and returns the records of the raised and cleared incidents.
func (s *incidentState) applyReport(report Report, now time.Time) []audit.Record {
	isOpen, isCurrent := map[Problem]bool{}, map[Problem]bool{}
	for _, incident := range s.Open {
		isOpen[incident.getIncidentKey()] = true
	}
	raised, cleared := map[Kind][]Problem{}, map[Kind][]Problem{}
	for _, problem := range report.Problems {
		key := problem.getIncidentKey()
		if !isOpen[key] && !isCurrent[key] {
			raised[problem.Kind] = append(raised[problem.Kind], problem)
			problem.Message = ""
			s.Open = append(s.Open, problem)
		}
		isCurrent[key] = true
	}
	s.Open = slices.DeleteFunc(s.Open, func(incident Problem) bool {
		isResolved := !isCurrent[incident.getIncidentKey()] && !report.IsUndetermined(incident)
		if isResolved {
			cleared[incident.Kind] = append(cleared[incident.Kind], incident)
		}
		return isResolved
	})
	var records []audit.Record
	for _, kind := range ListKinds() {
		if problems := raised[kind]; len(problems) > 0 {
			records = append(records, newRecord(audit.Raised, report.formatHeadline(kind, len(problems)), problems, Problem.String, now))
		}
		if problems := cleared[kind]; len(problems) > 0 {
			records = append(records, newRecord(audit.Cleared, fmt.Sprintf("The %s alert is resolved for:", kind), problems, Problem.formatSubject, now))
		}
	}
	return records
}
