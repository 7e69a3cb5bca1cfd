// Package ingest converts Cloud Audit Logs entries into records of external
// changes to managed clusters, databases and VMs.
//
// An operation produces at most one record, regardless of lost, duplicate or
// reordered entries. An operation that curfew started produces none, under any account.
//
// An entry is queued in the work bucket until the operation's other entry
// arrives. The record is then written there with a create-only write, and that
// copy is stored, so two invocations that read different entries cannot store two records.
package ingest

import (
	"context"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/rollup"
	"example.com/curfew/shared/audit/tasks"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/parallel"
)

const (
	// firstEntryTimeout limits the wait for a first entry. Pub/Sub redelivers within ten minutes.
	firstEntryTimeout = 15 * time.Minute
	// lastEntryTimeout limits the wait for a last entry. A node drain can take an hour.
	lastEntryTimeout = 75 * time.Minute
)

// The data of an entryTask is an [Entry]. Its key is the record ID with one of the suffixes.
const (
	entryTask tasks.Kind = "entry"

	firstSuffix, lastSuffix = ".first", ".last"
)

// Recorder records external changes.
type Recorder struct {
	Project     deployment.Project
	StateBucket *gcs.Bucket
	Tasks       tasks.Queue
	Rollups     rollup.Store
	Clock       clock.Clock
	// StoreRecord must be idempotent.
	StoreRecord func(ctx context.Context, record audit.Record, data []byte) error
}

// HandleEntry queues entry, and records its operation if both entries are now present.
func (r Recorder) HandleEntry(ctx context.Context, entry Entry) error {
	if isCandidate, err := r.isCandidate(ctx, entry); err != nil || !isCandidate {
		return err
	}
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	key := entry.getRecordID() + lastSuffix
	if entry.First {
		key = entry.getRecordID() + firstSuffix
	}
	if _, err := r.Tasks.Add(ctx, entryTask, key, r.Clock.Now(), data); err != nil {
		return err
	}
	op, err := r.readOperation(ctx, entry.getRecordID())
	if err != nil || !op.isComplete() {
		return err
	}
	_, err = r.resolveOperation(ctx, op, 0)
	return err
}

// isCandidate is a cheap filter that rejects most entries that will produce no record.
func (r Recorder) isCandidate(ctx context.Context, entry Entry) (bool, error) {
	name, isInProject := strings.CutSuffix(entry.Principal, "@"+string(r.Project)+".iam.gserviceaccount.com")
	if isInProject && (name == string(deployment.ScaleDown) || name == string(deployment.ScaleUp)) {
		return false, nil
	}
	if entry.Action == audit.ResizeGroup {
		return !isGKEServiceAgent(entry.Principal), nil
	}
	target, err := r.findTarget(ctx, entry)
	if err != nil || target.IsZero() {
		return false, err
	}
	stored, err := r.readState(ctx, target)
	return stored.isManaged && !stored.hasOperation(entry.Operation), err
}

// maxConcurrentOperations lets one sweep handle the wake of a large fleet, in which each resize of an instance group leaves an entry.
const maxConcurrentOperations = 16

// Sweep resolves the operations that are complete or timed out, and deletes their entries.
func (r Recorder) Sweep(ctx context.Context, pending map[tasks.Kind][]tasks.Task) error {
	byRecordID := map[string][]tasks.Task{}
	for _, task := range pending[entryTask] {
		recordID, _, _ := strings.Cut(task.Key, ".")
		byRecordID[recordID] = append(byRecordID[recordID], task)
	}
	recordIDs, errs := slices.Collect(maps.Keys(byRecordID)), make([]error, len(byRecordID))
	parallel.ForEach(recordIDs, maxConcurrentOperations, func(i int, id string) { errs[i] = r.sweepOperation(ctx, id, byRecordID[id]) })
	return errors.Join(errs...)
}

func (r Recorder) sweepOperation(ctx context.Context, recordID string, entryTasks []tasks.Task) error {
	timeout := firstEntryTimeout
	if strings.HasSuffix(entryTasks[0].Key, firstSuffix) {
		timeout = lastEntryTimeout
	}
	age := r.Clock.Now().Sub(entryTasks[0].AddedAt)
	if len(entryTasks) == 1 && age < timeout {
		return nil
	}
	op, err := r.readOperation(ctx, recordID)
	if err != nil {
		return err
	}
	if isResolved, err := r.resolveOperation(ctx, op, age); err != nil || !isResolved {
		return err
	}
	var errs []error
	for _, task := range entryTasks {
		errs = append(errs, r.Tasks.Delete(ctx, task))
	}
	return errors.Join(errs...)
}

// readOperation reads the queued entries of recordID.
func (r Recorder) readOperation(ctx context.Context, recordID string) (operation, error) {
	var op operation
	for suffix, entry := range map[string]*Entry{firstSuffix: &op.first, lastSuffix: &op.last} {
		data, err := r.Tasks.Read(ctx, entryTask, recordID+suffix)
		if err == nil {
			err = json.Unmarshal(data, entry)
		}
		if err != nil && !errors.Is(err, gcs.ErrNotFound) {
			return operation{}, err
		}
	}
	if op.first.Last {
		op.last = op.first // a short operation has a single entry
	}
	return op, nil
}
