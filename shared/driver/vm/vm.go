// Package vm stops and starts Compute Engine instances that no other controller manages.
package vm

import (
	"context"
	"slices"
	"time"

	"google.golang.org/api/compute/v1"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/driver/generic"
	"example.com/curfew/shared/driver/instance"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// The statuses in which a VM stays until it is changed.
const (
	statusRunning    = "RUNNING"
	statusTerminated = "TERMINATED"
	statusSuspended  = "SUSPENDED"
)

// typicalStartTime is the time until a VM has the status RUNNING, rounded up.
const typicalStartTime = time.Minute

var kind = instance.Kind{
	Name: audit.VMKind, Noun: "VM", ParseName: config.ParseVM, Select: (*config.Config).SelectVM,
	GetSelector: func(target *config.Target) config.InstanceSelector { return target.VMs },
}

// ListPermissions returns the permissions that the driver needs.
func ListPermissions() []string {
	return append(listWakePermissions(), "compute.instances.stop", "compute.addresses.list", "compute.resourcePolicies.get")
}

func listWakePermissions() []string {
	return []string{"compute.instances.get", "compute.instances.list", "compute.instances.start", "compute.zoneOperations.get", "compute.zoneOperations.list"}
}

// API implements [generic.OperationAPI] for one batch.
type API struct {
	instance.PermissionChecker
	source
	isSchedule      parallel.Cache[string, bool]            // by the URL of a resource policy
	staticAddresses parallel.Cache[string, map[string]bool] // by project
}

var _ generic.OperationAPI = (*API)(nil)

// New returns an API that calls service.
func New(service *compute.Service, tester instance.PermissionTester) *API {
	return &API{Tester: tester, Permissions: listWakePermissions(), source: source{service}}
}

// GetTraits implements [generic.API].
func (*API) GetTraits() snapshot.Traits {
	return snapshot.Traits{Noun: kind.Noun, DeduplicatesWrites: true, MaxConcurrentWrites: 64, PollInterval: 3 * time.Second}
}

// List implements [generic.API].
func (a *API) List(ctx context.Context, target driver.Target, saved *snapshot.Set) (snapshot.Observation, error) {
	listing, err := instance.List(ctx, a.source, kind, target, saved)
	if err != nil {
		return snapshot.Observation{}, err
	}
	a.skipScheduledVMs(ctx, listing.Instances)
	warnings := a.classifyAddresses(ctx, listing.Instances)
	if slices.ContainsFunc(listing.Instances, machine.WillSleep) {
		warnings = append(warnings, kind.CheckLead(target.Settings, typicalStartTime)...)
	}
	if slices.ContainsFunc(listing.Instances, func(m machine) bool { return m.WillSleep() && nodepool.IsManagedByTerraform(m.Labels) }) {
		warnings = append(warnings, instance.NewTerraformWarning(
			"google_compute_instance", "desired_status", "a terraform apply during a sleep starts the VMs that set desired_status"))
	}
	return listing.ToObservation(warnings), nil
}

// Write implements [generic.API]. It never sets discardLocalSsd, so Compute refuses to stop a VM with a local SSD.
func (a *API) Write(ctx context.Context, _ driver.Target, change snapshot.Change) (string, error) {
	ref, err := config.ParseVM(change.Name)
	if err != nil {
		return "", resource.NewErrorf(resource.InvalidRequest, "%w", err)
	}
	var operation *compute.Operation
	if change.Direction == resource.Sleep {
		operation, err = a.service.Instances.Stop(ref.Project, ref.Zone, ref.Name).RequestId(change.ID).Context(ctx).Do()
	} else {
		operation, err = a.service.Instances.Start(ref.Project, ref.Zone, ref.Name).RequestId(change.ID).Context(ctx).Do()
	}
	if err != nil {
		return "", gke.ClassifyError(err)
	}
	return operation.Name, nil
}
