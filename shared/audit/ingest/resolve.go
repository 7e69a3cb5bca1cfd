package ingest

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/gcs"
)

// claimTimeout limits how long an operation stays unresolved while curfew may have started it.
const claimTimeout = 24 * time.Hour

// resolveOperation stores the record of op if op is an external change. It reports false
// if that is still undetermined. age is the time since the first entry was queued.
func (r Recorder) resolveOperation(ctx context.Context, op operation, age time.Duration) (isResolved bool, err error) {
	record := op.buildRecord()
	// A group resize without a principal is most likely the last entry of a resize by GKE or curfew.
	if record.Action == "" || record.Action == audit.ResizeGroup && record.Actor == "" {
		return true, nil
	}
	if record.Action == audit.ResizeGroup {
		if record.Cluster, record.Pool, err = r.findGroupOwner(ctx, op.getLatestEntry().Group); err != nil || record.Cluster.IsZero() {
			return err == nil, err
		}
	} else {
		target, err := r.findTarget(ctx, op.getLatestEntry())
		if err != nil || target.IsZero() {
			return err == nil, err
		}
		record.SetTarget(target)
	}
	// Read the state before the audit bucket: a record leaves the outbox only after it is stored.
	stored, err := r.readState(ctx, record.GetTarget())
	if err != nil || !stored.isManaged || stored.hasOperation(record.Operation) {
		return err == nil, err
	}
	// The Audit function cannot list overflow objects, so it waits until their records are stored.
	if (stored.hasMatchingPendingChange(record) || stored.Outbox.HasOverflow()) && age < claimTimeout {
		return false, nil
	}
	record.Team = stored.Team
	if isOwn, err := r.hasControllerRecord(ctx, record); err != nil || isOwn {
		return err == nil, err
	}
	err = r.storeOnce(ctx, record)
	return err == nil, err
}

// hasControllerRecord reports whether the audit bucket has another record of external.Operation.
// That record's time is the end of the operation, or the time at which the controller stopped tracking it.
func (r Recorder) hasControllerRecord(ctx context.Context, external audit.Record) (bool, error) {
	from, to := external.Time.Add(-lastEntryTimeout), external.Time.Add(audit.Day)
	for day := from.Truncate(audit.Day); !day.After(to) && !day.After(r.Clock.Now()); day = day.Add(audit.Day) {
		names, err := r.Rollups.Archive.ListNames(ctx, audit.TargetDayPrefix(day, external.GetTarget()))
		if err != nil {
			return false, err
		}
		minName := audit.Record{Time: from, Cluster: external.Cluster, Target: external.Target}.ObjectName()
		batch, err := r.Rollups.Archive.Read(ctx, slices.DeleteFunc(names, func(name string) bool {
			return name < minName || !strings.Contains(name, "-"+string(external.Action)+"-")
		}))
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(batch.Records, func(stored audit.Record) bool {
			return stored.Operation == external.Operation && stored.ID != external.ID
		}) {
			return true, nil
		}
	}
	return false, nil
}

// storeOnce stores record, or the first record with the same ID that any invocation passed to storeOnce.
func (r Recorder) storeOnce(ctx context.Context, record audit.Record) error {
	data, err := record.Encode()
	if err != nil {
		return err
	}
	decision := gcs.Object{Name: "decided/" + record.ID + ".json"}
	if _, err := r.Tasks.Bucket.Create(ctx, decision, data); err != nil {
		return err
	}
	if data, _, err = r.Tasks.Bucket.Read(ctx, decision.Name); err != nil {
		return err
	}
	if record, err = audit.Decode(data); err != nil {
		return err
	}
	return r.StoreRecord(ctx, record, data)
}
