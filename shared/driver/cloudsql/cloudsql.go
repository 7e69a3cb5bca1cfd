// Package cloudsql stops and starts Cloud SQL instances through their activation policy.
//
// An instance's state stays RUNNABLE while it is stopped, and its policy changes as soon
// as a patch is accepted. Only its operations show whether it has stopped or started.
package cloudsql

import (
	"context"
	"time"

	"google.golang.org/api/sqladmin/v1"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/driver/generic"
	"example.com/curfew/shared/driver/instance"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// The activation policies.
const (
	policyAlways = "ALWAYS"
	policyNever  = "NEVER"
)

const (
	// typicalStartTime is what users report for small instances. Google documents no figure.
	typicalStartTime = 10 * time.Minute
	writesPerMinute  = 180 // Google's quota
)

var kind = instance.Kind{
	Name: audit.DatabaseKind, Noun: "database", ParseName: config.ParseDatabase, Select: (*config.Config).SelectDatabase,
	GetSelector: func(target *config.Target) config.InstanceSelector { return target.Databases },
}

// ListPermissions returns the permissions that the driver needs. A sleep and a wake need the same.
func ListPermissions() []string {
	return []string{"cloudsql.instances.get", "cloudsql.instances.list", "cloudsql.instances.update"}
}

// API implements [generic.OperationAPI] for one batch.
type API struct {
	instance.PermissionChecker
	source
	running runningOperations
}

var _ generic.OperationAPI = (*API)(nil)

// New returns an API that calls service.
func New(service *sqladmin.Service, tester instance.PermissionTester, clk clock.Clock) *API {
	return &API{
		Tester: tester, Permissions: ListPermissions(),
		source:  source{service},
		running: runningOperations{clock: clk, polledAt: map[string]time.Time{}},
	}
}

// GetTraits implements [generic.API].
func (*API) GetTraits() snapshot.Traits {
	return snapshot.Traits{Noun: kind.Noun, MaxConcurrentWrites: 16, PollInterval: 5 * time.Second}
}

// List implements [generic.API].
func (a *API) List(ctx context.Context, target driver.Target, saved *snapshot.Set) (snapshot.Observation, error) {
	listing, err := instance.List(ctx, a.source, kind, target, saved)
	if err != nil {
		return snapshot.Observation{}, err
	}
	a.verifyPolicies(ctx, &listing, saved)
	return listing.ToObservation(listWarnings(listing.Instances, target.Settings)), nil
}

// Write implements [generic.API]. The patch names no setting other than the activation policy.
func (a *API) Write(ctx context.Context, _ driver.Target, change snapshot.Change) (string, error) {
	ref, err := config.ParseDatabase(change.Name)
	if err != nil {
		return "", resource.NewErrorf(resource.InvalidRequest, "%w", err)
	}
	patch := &sqladmin.DatabaseInstance{Settings: &sqladmin.Settings{ActivationPolicy: change.After}}
	operation, err := a.service.Instances.Patch(ref.Project, ref.Name, patch).Context(ctx).Do()
	if err != nil {
		return "", gke.ClassifyError(err)
	}
	return operation.Name, nil
}

func listWarnings(databases []database, target *config.Target) resource.Conditions {
	var warnings resource.Conditions
	countByProject, maxCount := map[string]int{}, 0
	for _, db := range databases {
		if !db.WillSleep() {
			continue
		}
		countByProject[db.Ref.Project]++
		maxCount = max(maxCount, countByProject[db.Ref.Project])
		if db.Details.hasReplicas {
			warnings = append(warnings, resource.NewCondition(db.String(), resource.ReasonSkipped, "has replicas, which keep running and are billed while it is stopped"))
		}
	}
	if maxCount == 0 {
		return nil
	}
	quotaDelay := time.Duration((maxCount-1)/writesPerMinute) * time.Minute
	// Terraform's provider adds no label to a Cloud SQL instance, so its use cannot be detected.
	return append(append(warnings, kind.CheckLead(target, typicalStartTime+quotaDelay)...), instance.NewTerraformWarning(
		"google_sql_database_instance", "settings[0].activation_policy", "a terraform apply during a sleep starts the databases that it manages"))
}
