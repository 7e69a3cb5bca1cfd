package install

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/doctor"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/resource"
)

// Undeploy deletes the deployment except the audit bucket. It fails if a cluster is not
// awake. It reads the region from the deployed functions, and uses fallbackRegion if there are none.
func (in *Installer) Undeploy(ctx context.Context, fallbackRegion string, confirm func() error) error {
	inspector, fleet, err := in.readDeployment(ctx)
	if err == nil {
		err = in.checkSafeToUndeploy(ctx, inspector, fleet)
	}
	if err != nil {
		return fmt.Errorf("%w\nNothing was changed", err)
	}
	if err := confirm(); err != nil {
		return err
	}
	inspector.Region, inspector.SchedulerRegion = cmp.Or(inspector.Region, fallbackRegion), cmp.Or(inspector.SchedulerRegion, fallbackRegion)
	removeFunction := func(name deployment.Function) error {
		if inspector.Region == "" {
			return nil // an earlier run deleted the functions, and each job before its function
		}
		return in.repairAll(ctx, inspector.ListFunctionRemovalChecks(name))
	}

	// A sleep may have started since the first check. Delete ScaleDown so that no
	// other can start, and check again while ScaleUp still exists.
	if err := removeFunction(deployment.ScaleDown); err != nil {
		return err
	}
	if fleet, err = inspector.ReadFleet(ctx); err != nil {
		return err
	}
	if err := in.checkSafeToUndeploy(ctx, inspector, fleet); err != nil {
		return fmt.Errorf("%w\nOnly ScaleDown was removed", err)
	}
	if err := in.repairAll(ctx, inspector.ListAlertRemovalChecks()); err != nil {
		return err
	}
	for _, name := range []deployment.Function{deployment.Console, deployment.ScaleUp, deployment.Audit} {
		if err := removeFunction(name); err != nil {
			return err
		}
	}
	inspector.Needs = doctor.AddClusterProjects(deploy.NewNeeds(fleet.ParseConfig()), fleet.ListClusters())
	for _, project := range inspector.Needs.ListProjects() {
		in.repairTarget(ctx, inspector.ListTargetRemovalChecks(project))
	}
	targetErr := in.printOwnerCommands()
	if err := in.repairAll(ctx, inspector.ListProjectRemovalChecks()); err != nil {
		return err
	}
	if in.commandCount == 0 {
		in.printProgress("Project %s contains no curfew resources to remove.", in.Project)
	} else {
		in.printProgress("Removed: %d commands run. Audit records remain in gs://%s.", in.commandCount, in.Project.AuditBucket())
	}
	return targetErr
}

// checkSafeToUndeploy returns ErrIncomplete if a cluster is not restored or an audit record is not stored.
func (in *Installer) checkSafeToUndeploy(ctx context.Context, inspector *doctor.Inspector, fleet doctor.Fleet) error {
	if unrestored := fleet.ListUnrestoredClusters(); len(unrestored) > 0 {
		return fmt.Errorf("%w: these clusters are not awake, and could not be woken after an undeploy:%s\nRun `curfew release --project %s` first",
			ErrIncomplete, formatClusterList(unrestored), in.Project)
	}
	pending, err := inspector.ListClustersWithUnstoredRecords(ctx, fleet)
	if len(pending) > 0 {
		return fmt.Errorf("%w: these clusters have records that are not in the audit bucket yet:%s\nRetry in five minutes; if the error persists, run `curfew doctor`",
			ErrIncomplete, formatClusterList(pending))
	}
	return err
}

func formatClusterList(clusters []resource.Ref) string {
	var list strings.Builder
	for _, ref := range clusters {
		list.WriteString("\n  " + ref.String())
	}
	return list.String()
}
