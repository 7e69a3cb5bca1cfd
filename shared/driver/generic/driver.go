package generic

import (
	"context"
	"slices"
	"time"
	"uuid"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

const (
	// pollIntervalPerResource lengthens the poll interval of a large target, whose listing takes seconds.
	pollIntervalPerResource = time.Millisecond
	// maxIdlePollInterval limits how far the poll interval grows while nothing progresses.
	maxIdlePollInterval = 15 * time.Second
)

// Driver implements [driver.Driver] for the resources of one kind in one target.
type Driver struct {
	api   API
	saved *snapshot.Set

	target      driver.Target
	observation snapshot.Observation
	operations  map[string]snapshot.Operation // by change ID
	// awaitsOnlyOperations is the result of the last plan.
	awaitsOnlyOperations bool
	// resentIDs are the changes that a plan has sent again, although the state with that plan may not have been stored.
	resentIDs map[string]bool
	// throttledGroups are the quota groups whose last write was rejected by a rate limit.
	throttledGroups map[string]bool
}

var _ driver.Driver = (*Driver)(nil)

// New returns the driver of the resources whose state is in saved.
func New(api API, saved *snapshot.Set) *Driver {
	return &Driver{api: api, saved: saved, resentIDs: map[string]bool{}}
}

// LookUpOperations implements [driver.Driver].
func (d *Driver) LookUpOperations(ctx context.Context) (isIdle bool) {
	d.operations = nil
	api, hasOperations := d.api.(OperationAPI)
	if !hasOperations || !d.saved.HasPendingChanges() {
		return false
	}
	changes := d.saved.ListPendingChanges()
	operations := api.LookUpOperations(ctx, changes)
	d.operations = make(map[string]snapshot.Operation, len(changes))
	for i, change := range changes {
		d.operations[change.ID] = operations[i]
	}
	return d.awaitsOnlyOperations && !slices.ContainsFunc(operations, func(operation snapshot.Operation) bool { return operation.Name == "" || operation.Done })
}

// Observe implements [driver.Driver].
func (d *Driver) Observe(ctx context.Context, target driver.Target) (err error) {
	d.target, d.observation, d.awaitsOnlyOperations = target, snapshot.Observation{}, false
	if _, hasOperations := d.api.(OperationAPI); hasOperations && d.lacksLookup() {
		d.LookUpOperations(ctx)
	}
	d.observation, err = d.api.List(ctx, target, d.saved)
	return err
}

// lacksLookup reports whether a change has become pending since the last lookup. Without
// its lookup, the change would be resolved by its value alone, while its operation runs.
func (d *Driver) lacksLookup() bool {
	for _, entry := range d.saved.Entries {
		if entry.Pending != nil {
			if _, hasLookup := d.operations[entry.Pending.ID]; !hasLookup {
				return true
			}
		}
	}
	return false
}

// CheckPermissions implements [driver.Driver].
func (d *Driver) CheckPermissions(ctx context.Context) error {
	return d.api.CheckPermissions(ctx, d.target, d.saved)
}

// ResolveChanges implements [driver.Driver].
func (d *Driver) ResolveChanges(now time.Time) []audit.Record {
	return d.saved.ResolveChanges(d.observation, d.operations, now)
}

// HandleDeletion implements [driver.Driver]. An operation outlives a cluster, so its change stays pending.
func (d *Driver) HandleDeletion(now time.Time) []audit.Record {
	if _, hasOperations := d.api.(OperationAPI); hasOperations {
		return nil
	}
	return d.saved.AbandonChanges(now)
}

// RecordResults implements [driver.Driver].
func (d *Driver) RecordResults(results []driver.ApplyResult, now time.Time) []audit.Record {
	// That a second copy was not sent says nothing about the first.
	isUnsentCopy := func(result driver.ApplyResult) bool {
		return result == driver.ApplyResult{ChangeID: result.ChangeID} && d.resentIDs[result.ChangeID]
	}
	return d.saved.RecordResponses(slices.DeleteFunc(slices.Clone(results), isUnsentCopy), now)
}

// StartTransition implements [driver.Driver].
func (d *Driver) StartTransition(direction resource.Direction, now time.Time) {
	d.awaitsOnlyOperations = false
	d.saved.StartTransition(direction, now)
}

// Plan implements [driver.Driver].
func (d *Driver) Plan(input driver.PlanInput) driver.Plan {
	plannerInput := d.newPlannerInput(input)
	if !input.IsFinal {
		plannerInput.NewChangeID = func() string { return uuid.New().String() }
	}
	plan := d.saved.Plan(plannerInput)
	d.awaitsOnlyOperations = plan.AwaitsOnlyOperations
	result := driver.Plan{
		Conditions: plan.Conditions, Records: plan.Records, Ready: plan.Ready, Done: plan.Done,
		ProgressAt: plan.ProgressAt, RequeueAfter: plannerInput.Traits.PollInterval,
	}
	if result.RequeueAfter > 0 {
		result.RequeueAfter = max(result.RequeueAfter, time.Duration(len(d.observation.Resources))*pollIntervalPerResource)
	}
	if _, hasOperations := d.api.(OperationAPI); !hasOperations { // each poll is then a whole listing
		result.RequeueAfter = max(result.RequeueAfter, min(input.Now.Sub(plan.ProgressAt)/5, maxIdlePollInterval))
	}
	for _, change := range plan.Changes {
		result.ChangeIDs = append(result.ChangeIDs, change.ID)
		if !change.ResentAt.IsZero() {
			d.resentIDs[change.ID] = true
		}
	}
	return result
}

// Simulate implements [driver.Driver].
func (d *Driver) Simulate(input driver.PlanInput, directions ...resource.Direction) []driver.Simulation {
	var simulations []driver.Simulation
	for _, simulation := range d.saved.Simulate(d.newPlannerInput(input), directions...) {
		simulations = append(simulations, driver.Simulation{Simulation: simulation})
	}
	return simulations
}

// GetResources returns the resources of the last observation.
func (d *Driver) GetResources() []snapshot.Resource { return d.observation.Resources }

func (d *Driver) newPlannerInput(input driver.PlanInput) snapshot.Input {
	return snapshot.Input{Traits: d.api.GetTraits(), Observation: d.observation, Origin: input.Origin, Now: input.Now, KeepsInfrastructure: input.KeepsInfrastructure}
}
