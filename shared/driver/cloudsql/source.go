package cloudsql

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/api/sqladmin/v1"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/driver/instance"
	"example.com/curfew/shared/snapshot"
)

const instanceFields = "name,region,state,instanceType,createTime,replicaNames,ipAddresses/type," +
	"settings(activationPolicy,userLabels,tier,edition,availabilityType)"

type details struct{ hasReplicas bool }

type database = instance.Instance[details]

// source implements [instance.Source].
type source struct{ service *sqladmin.Service }

func (s source) GetInstance(ctx context.Context, ref config.Instance) (database, error) {
	response, err := instance.Read(ctx, s.service.Instances.Get(ref.Project, ref.Name).Fields(instanceFields))
	if err != nil {
		return database{}, err
	}
	return newDatabase(ref.Project, response), nil
}

// ListInstances does not filter by labels, because a project has at most 1,000 instances.
func (s source) ListInstances(ctx context.Context, project string, _ config.LabelSelector) (databases []database, gaps []snapshot.Gap, err error) {
	call := s.service.Instances.List(project).Fields("items(" + instanceFields + "),warnings,nextPageToken")
	for {
		page, err := instance.Read(ctx, call)
		if err != nil {
			return nil, nil, err
		}
		for _, item := range page.Items {
			databases = append(databases, newDatabase(project, item))
		}
		for _, warning := range page.Warnings {
			gap := snapshot.Gap{NamePrefix: project + "/", Message: fmt.Sprintf("cannot list the databases of project %s in %s: the region is unreachable", project, warning.Region)}
			if warning.Code == "REGION_UNREACHABLE" && !slices.Contains(gaps, gap) {
				gaps = append(gaps, gap)
			}
		}
		if page.NextPageToken == "" {
			return databases, gaps, nil
		}
		call.PageToken(page.NextPageToken)
	}
}

func newDatabase(project string, wire *sqladmin.DatabaseInstance) database {
	settings := cmp.Or(wire.Settings, &sqladmin.Settings{})
	db := database{
		Ref: config.Instance{Project: project, Name: wire.Name}, Labels: settings.UserLabels, Details: details{hasReplicas: len(wire.ReplicaNames) > 0},
		UID:   wire.CreateTime, // an instance has no unique ID
		Value: settings.ActivationPolicy, SleepValue: policyNever, Action: audit.Stop, QuotaGroup: project,
		Usage:      audit.Usage{Region: wire.Region, Tier: settings.Tier, Edition: settings.Edition, HighAvailability: settings.AvailabilityType == "REGIONAL"},
		SkipReason: getSkipReason(wire.InstanceType, wire.State, settings.ActivationPolicy),
	}
	if slices.ContainsFunc(wire.IpAddresses, func(address *sqladmin.IpMapping) bool { return address.Type == "PRIMARY" }) {
		db.Usage.StaticIPCount = 1
	}
	switch description := "its state is " + wire.State; wire.State {
	case "RUNNABLE":
	case "ONLINE_MAINTENANCE":
		db.BusyReason = description
	case "PENDING_CREATE", "MAINTENANCE", "REPAIRING":
		db.BusyReason, db.NotReadyReason = description, description
	default:
		db.NotReadyReason = description
	}
	return db
}

func getSkipReason(instanceType, state, policy string) string {
	switch {
	case instanceType == "READ_REPLICA_INSTANCE":
		return "it is a read replica, which Cloud SQL cannot stop"
	case instanceType == "READ_POOL_INSTANCE":
		return "it is a read pool, which Cloud SQL cannot stop"
	case instanceType != "CLOUD_SQL_INSTANCE":
		return fmt.Sprintf("its instance type is %q, which Cloud SQL cannot stop", instanceType)
	case state == "SUSPENDED" || state == "FAILED" || state == "PENDING_DELETE":
		return "its state is " + state
	case policy != policyAlways && policy != policyNever:
		return fmt.Sprintf("its activation policy is %q, which cannot be restored", policy)
	}
	return ""
}
