// Package generic implements [driver.Driver] for every kind of resource whose sleep
// changes one setting. A kind supplies an [API]; package snapshot makes the decisions.
package generic

import (
	"context"

	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/snapshot"
)

// API reads and writes the resources of one kind. One value serves all targets of a
// batch concurrently. Its methods never modify saved.
type API interface {
	GetTraits() snapshot.Traits
	// List returns the resources that target selects, and those that saved has an entry for. A stored
	// resource that is neither listed nor in a gap counts as deleted. An error means that nothing was read.
	List(ctx context.Context, target driver.Target, saved *snapshot.Set) (snapshot.Observation, error)
	// Write sets one resource to change.After. It returns the operation that it started, or "" if the write
	// is complete. An error that is not a [*resource.Error] counts as an unknown outcome.
	Write(ctx context.Context, target driver.Target, change snapshot.Change) (operation string, err error)
	// CheckPermissions tests whether the caller may restore the resources in saved, as [driver.Driver] specifies.
	CheckPermissions(ctx context.Context, target driver.Target, saved *snapshot.Set) error
}

// OperationAPI is an [API] whose writes start operations.
type OperationAPI interface {
	API
	// LookUpOperations returns the operation of each change, by index. For a change whose Operation
	// is empty, because its response was lost, it searches by the change's ID or by the time it was sent.
	LookUpOperations(ctx context.Context, changes []snapshot.Change) []snapshot.Operation
}
