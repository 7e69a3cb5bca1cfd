package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

// maxClockSkew is the assumed limit on the difference between Google's clock and curfew's.
const maxClockSkew = time.Minute

// targetState is a target's state. State is the zero value if it is missing or corrupt.
type targetState struct {
	state.State
	isManaged bool
}

// readState reads the state of ref. [store.Store.Load] needs permission to
// list object versions, which the Audit function does not have.
func (r Recorder) readState(ctx context.Context, ref resource.Ref) (targetState, error) {
	var result targetState
	// While the primary object is corrupt, the controller uses a fallback object.
	for _, name := range []string{store.ObjectName(ref), store.FallbackObjectName(ref)} {
		data, _, err := r.StateBucket.Read(ctx, name)
		if errors.Is(err, gcs.ErrNotFound) {
			break
		}
		if err != nil && !errors.Is(err, gcs.ErrTooLarge) {
			return targetState{}, err
		}
		if s, err := state.Decode(data, ref); err == nil {
			return targetState{*s, s.Managed || s.Phase != state.Awake}, nil
		}
		result.isManaged = true // a state object exists, although it is corrupt
	}
	return result, nil
}

// listInstanceChanges returns the pending changes of databases and VMs.
func (s targetState) listInstanceChanges() []snapshot.Change {
	return slices.Concat(s.Databases.ListPendingChanges(), s.VMs.ListPendingChanges())
}

// hasOperation reports whether the state lists operationID as started by curfew.
func (s targetState) hasOperation(operationID string) bool {
	return slices.Contains(s.NodePools.ClaimedOperations, operationID) ||
		slices.ContainsFunc(s.listInstanceChanges(), func(c snapshot.Change) bool { return c.Operation == operationID }) ||
		slices.ContainsFunc(s.NodePools.Pending, func(p nodepool.PendingChange) bool { return p.Operation == operationID }) ||
		slices.ContainsFunc(s.Outbox.Records, func(record audit.Record) bool { return record.Operation == operationID })
}

// hasMatchingPendingChange reports whether record matches a pending change whose operation ID is not known yet.
func (s targetState) hasMatchingPendingChange(record audit.Record) bool {
	if record.Resource != "" {
		return slices.ContainsFunc(s.listInstanceChanges(), func(c snapshot.Change) bool {
			return c.Operation == "" && c.Name == record.Resource && record.Time.After(c.SentAt.Add(-maxClockSkew))
		})
	}
	return slices.ContainsFunc(s.NodePools.Pending, func(p nodepool.PendingChange) bool {
		return p.Operation == "" && audit.Action(p.Change.Kind) == record.Action && cmp.Or(record.Pool, p.Change.Pool) == p.Change.Pool &&
			record.Time.After(p.SentAt.Add(-maxClockSkew))
	})
}
