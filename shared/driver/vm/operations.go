package vm

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/driver/instance"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

const (
	operationFields = "name,clientOperationId,status,insertTime,endTime,error/errors(code,message)"
	// maxOperationGets is the number of changes in a zone above which one list replaces a call for each.
	maxOperationGets = 4
)

type zoneRef struct{ project, zone string }

// LookUpOperations implements [generic.OperationAPI]. A change's ID is the clientOperationId of its operation.
func (a *API) LookUpOperations(ctx context.Context, changes []snapshot.Change) []snapshot.Operation {
	operations := make([]snapshot.Operation, len(changes))
	var zones []zoneRef
	indexesByZone := map[zoneRef][]int{}
	for i, change := range changes {
		ref, err := config.ParseVM(change.Name)
		if err != nil {
			operations[i].LookupErr = err
			continue
		}
		zone := zoneRef{ref.Project, ref.Zone}
		if indexesByZone[zone] == nil {
			zones = append(zones, zone)
		}
		indexesByZone[zone] = append(indexesByZone[zone], i)
	}
	parallel.ForEach(zones, instance.MaxConcurrentReads, func(_ int, zone zoneRef) {
		indexes := indexesByZone[zone]
		if len(indexes) <= maxOperationGets {
			parallel.ForEach(indexes, len(indexes), func(_, i int) { operations[i] = a.findOperation(ctx, zone, changes[i]) })
			return
		}
		requestIDs, sentAt := map[string]bool{}, changes[indexes[0]].SentAt
		for _, i := range indexes {
			if requestIDs[changes[i].ID] = true; changes[i].SentAt.Before(sentAt) {
				sentAt = changes[i].SentAt
			}
		}
		found, err := a.listOperations(ctx, zone, requestIDs, sentAt)
		for _, i := range indexes {
			operations[i] = newOperation(found[changes[i].ID], err)
		}
	})
	return operations
}

func (a *API) findOperation(ctx context.Context, zone zoneRef, change snapshot.Change) snapshot.Operation {
	if change.Operation != "" {
		return newOperation(instance.Read(ctx, a.service.ZoneOperations.Get(zone.project, zone.zone, change.Operation).Fields(operationFields)))
	}
	filter := fmt.Sprintf("clientOperationId = %q", change.ID)
	found, err := searchOperations(ctx, a.service.ZoneOperations.List(zone.project, zone.zone).Filter(filter), map[string]bool{change.ID: true}, time.Time{})
	return newOperation(found[change.ID], err)
}

func (a *API) listOperations(ctx context.Context, zone zoneRef, requestIDs map[string]bool, sentAt time.Time) (map[string]*compute.Operation, error) {
	newestFirst := a.service.ZoneOperations.List(zone.project, zone.zone).OrderBy("creationTimestamp desc")
	return searchOperations(ctx, newestFirst, requestIDs, sentAt.Add(-instance.MaxClockSkew))
}

// searchOperations returns the operations of requestIDs, by request ID. It reads no further page once it
// has found them all, or has seen an operation from before notBefore.
func searchOperations(ctx context.Context, call *compute.ZoneOperationsListCall, requestIDs map[string]bool, notBefore time.Time) (map[string]*compute.Operation, error) {
	found := map[string]*compute.Operation{}
	call.Fields("items(" + operationFields + "),nextPageToken")
	for {
		page, err := instance.Read(ctx, call)
		if err != nil {
			return found, err
		}
		isExhausted := page.NextPageToken == ""
		for _, operation := range page.Items {
			if requestIDs[operation.ClientOperationId] {
				found[operation.ClientOperationId] = operation
			}
			isExhausted = isExhausted || instance.ParseTime(operation.InsertTime).Before(notBefore)
		}
		if isExhausted || len(found) == len(requestIDs) {
			return found, nil
		}
		call.PageToken(page.NextPageToken)
	}
}

// newOperation returns the result of a lookup. wire is nil if the lookup found no operation.
func newOperation(wire *compute.Operation, err error) snapshot.Operation {
	if wire == nil {
		if resource.GetErrorCode(err) == resource.NotFound {
			err = nil
		}
		return snapshot.Operation{LookupErr: err}
	}
	var messages []string
	for _, failure := range cmp.Or(wire.Error, &compute.OperationError{}).Errors {
		messages = append(messages, failure.Code+": "+failure.Message)
	}
	return snapshot.Operation{Name: wire.Name, Done: wire.Status == "DONE", Error: strings.Join(messages, "; "), EndedAt: instance.ParseTime(wire.EndTime)}
}
