package cloudsql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/sqladmin/v1"

	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/driver/instance"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

const (
	// pollsPerMinute leaves a fifth of the quota of 500 get calls to other reads.
	pollsPerMinute = 400
	// recentOperationCount is how many of an instance's operations are searched. They cannot overlap, and most take minutes.
	recentOperationCount = 20
)

// LookUpOperations implements [generic.OperationAPI].
func (a *API) LookUpOperations(ctx context.Context, changes []snapshot.Change) []snapshot.Operation {
	operations := make([]snapshot.Operation, len(changes))
	parallel.ForEach(changes, instance.MaxConcurrentReads, func(i int, change snapshot.Change) {
		if a.running.wasPolledRecently(change.Operation) {
			operations[i].Name = change.Operation
			return
		}
		wire, err := a.readOperation(ctx, change)
		if wire != nil {
			operations[i] = newOperation(wire)
		} else if resource.GetErrorCode(err) != resource.NotFound {
			operations[i].LookupErr = err
		}
		if result := operations[i]; result.Name != "" || result.LookupErr == nil {
			a.running.recordPoll(change.Operation, result.Name != "" && !result.Done)
		}
	})
	return operations
}

// readOperation returns nil if change has no operation.
func (a *API) readOperation(ctx context.Context, change snapshot.Change) (*sqladmin.Operation, error) {
	ref, err := config.ParseDatabase(change.Name)
	if err != nil {
		return nil, err
	}
	if change.Operation != "" {
		return instance.Read(ctx, a.service.Operations.Get(ref.Project, change.Operation))
	}
	updates, err := a.listRecentUpdates(ctx, ref)
	updates = slices.DeleteFunc(updates, func(update *sqladmin.Operation) bool {
		hadEnded := update.Status == "DONE" && !instance.ParseTime(update.EndTime).After(change.SentAt)
		return hadEnded || instance.ParseTime(update.InsertTime).Before(change.SentAt.Add(-instance.MaxClockSkew))
	})
	if len(updates) == 0 {
		return nil, err
	}
	// A patch has no request ID. A function's operation is identified by its user, and
	// that of a command with --direct, which runs as a person, by its effect. If a start was
	// sent several times, the last operation has the outcome.
	for _, update := range updates {
		if isFunctionAccount(update.User) {
			return update, nil
		}
	}
	if db, err := a.GetInstance(ctx, ref); err != nil || db.Value != change.After {
		return nil, err
	}
	return updates[0], nil
}

func isFunctionAccount(email string) bool {
	name, domain, _ := strings.Cut(email, "@")
	function := deployment.Function(name)
	return (function == deployment.ScaleDown || function == deployment.ScaleUp) && strings.HasSuffix(domain, ".iam.gserviceaccount.com")
}

// listRecentUpdates returns the instance's last operations that can change its policy, newest first.
func (a *API) listRecentUpdates(ctx context.Context, ref config.Instance) ([]*sqladmin.Operation, error) {
	page, err := instance.Read(ctx, a.service.Operations.List(ref.Project).Instance(ref.Name).MaxResults(recentOperationCount))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(page.Items, func(operation *sqladmin.Operation) bool { return operation.OperationType != "UPDATE" }), nil
}

func newOperation(wire *sqladmin.Operation) snapshot.Operation {
	operation := snapshot.Operation{Name: wire.Name, Done: wire.Status == "DONE", EndedAt: instance.ParseTime(wire.EndTime)}
	if wire.Error != nil {
		var messages []string
		for _, failure := range wire.Error.Errors {
			messages = append(messages, cmp.Or(failure.Message, failure.Code))
		}
		operation.Error = strings.Join(messages, "; ")
	}
	return operation
}

// verifyPolicies corrects each database whose policy may not be in effect, because a policy also shows
// while its operation runs, and possibly after that has failed. An unverifiable database becomes a gap.
func (a *API) verifyPolicies(ctx context.Context, listing *instance.Listing[details], saved *snapshot.Set) {
	errs := make([]error, len(listing.Instances))
	parallel.ForEach(listing.Instances, instance.MaxConcurrentReads, func(i int, db database) {
		if entry := saved.Entries[db.Key]; entry != nil && isPolicyUnverified(db.Value, entry) {
			errs[i] = a.verifyPolicy(ctx, &listing.Instances[i], entry)
		}
	})
	verified := listing.Instances[:0]
	for i, db := range listing.Instances {
		if errs[i] == nil {
			verified = append(verified, db)
		} else {
			listing.Gaps = append(listing.Gaps, snapshot.Gap{NamePrefix: db.Name, Message: fmt.Sprintf("cannot read the operations of %s: %v", db.Key, errs[i])})
		}
	}
	listing.Instances = verified
}

// isPolicyUnverified reports whether policy is the result of a pending change, or of a start that has not been seen to succeed.
func isPolicyUnverified(policy string, entry *snapshot.Entry) bool {
	if entry.Pending != nil {
		return policy == entry.Pending.After
	}
	return policy == policyAlways && (entry.NeedsRestore() || entry.State == snapshot.Starting || entry.State == snapshot.Overridden)
}

func (a *API) verifyPolicy(ctx context.Context, db *database, entry *snapshot.Entry) error {
	lastUpdate := snapshot.Operation{}
	if entry.Pending == nil || !a.running.contains(entry.Pending.Operation) {
		updates, err := a.listRecentUpdates(ctx, db.Ref)
		if len(updates) == 0 {
			return err
		}
		lastUpdate = newOperation(updates[0])
	}
	switch {
	case !lastUpdate.Done && db.Value == policyNever:
		db.BusyReason, db.RunningReason = "it is stopping", "its operation has not ended"
	case !lastUpdate.Done:
		db.BusyReason, db.NotReadyReason = "it is starting", "it is starting"
	case lastUpdate.Error != "" && entry.NeedsRestore():
		db.Value = policyNever
	}
	return nil
}

// runningOperations spaces the polls of a batch's operations, so that together they stay within the quota.
type runningOperations struct {
	clock clock.Clock

	mu       sync.Mutex
	polledAt map[string]time.Time // by operation name; only operations that were running then
}

func (r *runningOperations) wasPolledRecently(operation string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	polledAt, isRunning := r.polledAt[operation]
	return isRunning && r.clock.Now().Sub(polledAt) < time.Duration(len(r.polledAt))*time.Minute/pollsPerMinute
}

func (r *runningOperations) contains(operation string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, isRunning := r.polledAt[operation]
	return isRunning
}

func (r *runningOperations) recordPoll(operation string, isRunning bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if delete(r.polledAt, operation); isRunning && operation != "" {
		r.polledAt[operation] = r.clock.Now()
	}
}
