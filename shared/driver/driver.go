// Package driver defines what the controller needs from each kind of resource.
//
// The controller owns the guarantees: it observes, resolves pending changes, plans,
// stores snapshots, changes and records in one compare-and-swap, and only then calls
// Apply. It also owns leases, the order of the kinds and the outbox. A driver cannot
// reach storage.
package driver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// Driver manages the resources of one kind in one target, for one invocation. It keeps
// its last observation, and is created with a pointer to its part of the target's state.
// The controller overwrites that part when it reloads the state, and never calls two
// methods of one driver concurrently.
type Driver interface {
	// LookUpOperations reads the operations of the pending changes, ahead of Observe. It reports
	// whether the driver waits only for operations that still run, so that Observe can be skipped.
	LookUpOperations(ctx context.Context) (isIdle bool)
	// Observe reads the resources that the target selects, and those that are stored.
	Observe(ctx context.Context, target Target) error
	// Apply sends pending changes that have been stored. It starts no write after ctx has ended.
	Apply(ctx context.Context, changeIDs []string) []ApplyResult
	// CheckPermissions tests whether the caller may wake the stored resources. It follows Observe.
	CheckPermissions(ctx context.Context) error

	// The other methods do no I/O. The controller completes the records that they
	// return with the target, the sequence number and, if it is unset, the origin.

	// ResolveChanges compares the state with the last observation, which has succeeded.
	// It returns the records of the changes that have ended, and of new external changes.
	ResolveChanges(now time.Time) []audit.Record
	// HandleDeletion replaces Observe and ResolveChanges if the cluster or the namespace that had the
	// resources no longer exists. It ends the pending changes that it can, and keeps the snapshots.
	HandleDeletion(now time.Time) []audit.Record
	// RecordResults applies the results of Apply to the state. It can be repeated on a reloaded state.
	RecordResults(results []ApplyResult, now time.Time) []audit.Record
	// StartTransition resets the progress in the state. It needs no observation.
	StartTransition(direction resource.Direction, now time.Time)
	// Plan updates the snapshots, and adds the changes that can start now to the pending changes.
	Plan(input PlanInput) Plan
	// Simulate returns one whole transition for each direction. Each starts from the result of
	// the previous one, and every change succeeds. It leaves the state and the observation unchanged.
	Simulate(input PlanInput, directions ...resource.Direction) []Simulation
}

// ErrMissingPermission is wrapped by the error of CheckPermissions if the API responds that a permission is missing.
var ErrMissingPermission = errors.New("missing permission")

// NewMissingPermissionError returns an [ErrMissingPermission] that names the permissions that the caller lacks in project.
func NewMissingPermissionError(project string, permissions []string) error {
	return fmt.Errorf("%w in project %s: %s", ErrMissingPermission, project, strings.Join(permissions, ", "))
}

// Target is what a driver knows about its target.
type Target struct {
	Ref    resource.Ref
	Config *config.Config // never nil
	// Settings is the target's entry in Config, or nil if the config no longer selects it.
	// For a namespace, it is the result of SelectNamespace.
	Settings *config.Target
	// Cluster is nil if the target has no cluster, or the cluster could not be read.
	// For a namespace, the sizes of its pools are not set.
	Cluster *cluster.Cluster
	// NeedsWarnings makes Observe also read what only the warnings of a [Simulation] depend on.
	NeedsWarnings bool
}

// PlanInput is the input of Plan and Simulate, beside the state and the last observation.
type PlanInput struct {
	Origin audit.Origin // of the transition; stored with each change
	Now    time.Time
	// KeepsInfrastructure modifies a sleep of workloads: a namespace of the cluster is held awake,
	// so the workloads that other pods depend on, such as webhook backends, wake or stay awake.
	KeepsInfrastructure bool
	// IsFinal means that the invocation is about to end, so Plan adds no change.
	IsFinal bool
}

// Plan is the result of one planning step.
type Plan struct {
	// ChangeIDs are the pending changes to send once the state is stored.
	ChangeIDs  []string
	Conditions resource.Conditions // why the transition is incomplete
	Records    []audit.Record      // differences from the snapshot or the config; each is returned once

	// Ready means, in a wake, that the resources run, although settings may remain to be restored.
	// Of workloads, it covers only those that other pods depend on. The cluster's namespace targets wait for it.
	Ready bool
	// Done means that nothing remains to be changed or awaited. In a sleep, the next tier waits for it.
	// The controller then observes the kind again only while it has pending changes, and once an hour while asleep.
	Done bool
	// ProgressAt is the time of the last progress. Five minutes after it, the ticks take over.
	ProgressAt time.Time
	// RequeueAfter is the delay until the next observation. Zero means MinPollDelay.
	RequeueAfter time.Duration
}

// MinPollDelay is the shortest time between two polls of one target.
const MinPollDelay = 2 * time.Second

// GetPollDelay returns the delay of the next poll, elapsed after the last progress. What has not ended
// within seconds takes minutes, so the delay grows with elapsed, up to maxDelay.
func GetPollDelay(elapsed, maxDelay time.Duration) time.Duration {
	return min(max(elapsed/10, MinPollDelay), maxDelay)
}

// ApplyResult is the API's response to one change, of any kind.
type ApplyResult = snapshot.Response

// NewUnsentResults returns the results of changes that were not sent.
func NewUnsentResults(changeIDs []string) []ApplyResult {
	results := make([]ApplyResult, len(changeIDs))
	for i, id := range changeIDs {
		results[i].ChangeID = id
	}
	return results
}

// Simulation is a whole transition of one kind, in which every change succeeds.
type Simulation struct {
	snapshot.Simulation
	// NodePools is set only for node pools. It has what their records lack: the parameters of the API calls, and the resulting sizes.
	NodePools *nodepool.Simulation
}
