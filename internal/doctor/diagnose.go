package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/curfew/deploy"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/parallel"
)

const maxConcurrentChecks = 8

// Report contains the result of every check.
type Report struct {
	Results []CheckResult
	// Terraform is true if Terraform manages the deployment, so that an apply is preferable to the fix commands.
	Terraform bool
}

// CountByStatus returns the number of results with the given status.
func (r Report) CountByStatus(status Status) (count int) {
	for _, result := range r.Results {
		if result.Status == status {
			count++
		}
	}
	return count
}

// Diagnose runs every check on the deployment in services.Project. It reads the
// region from the deployed functions, and uses fallbackRegion if there are none.
func Diagnose(ctx context.Context, services *gcp.Services, fallbackRegion string) (Report, error) {
	in, err := NewInspector(ctx, services)
	if err != nil {
		return Report{}, err
	}
	_, _ = in.getProject(ctx) // without the project number, a disabled API is reported as an error
	if in.Settings, err = in.ReadDeployedSettings(ctx); in.Region == "" && fallbackRegion == "" {
		err = cmp.Or(err, fmt.Errorf("no curfew function found in project %s", in.Project))
		return Report{}, fmt.Errorf("%w; verify --project, or set --region to run the remaining checks", err)
	}
	in.Region, in.SchedulerRegion = cmp.Or(in.Region, fallbackRegion), cmp.Or(in.SchedulerRegion, fallbackRegion)
	in.Settings = in.WithDefaults(in.Manifest)

	fleet, err := in.ReadFleet(ctx)
	cfg, unrestored := fleet.ParseConfig(), fleet.ListUnrestoredClusters()
	in.Needs = AddClusterProjects(deploy.NewNeeds(cfg), unrestored)
	checks := in.ListSetupChecks()
	if err != nil {
		checks = append(checks, Check{"the clusters' projects", func(context.Context) CheckResult { return classifyReadError(err) }})
	}
	for _, project := range in.Needs.ListProjects() {
		checks = append(checks, in.ListTargetChecks(project)...)
		if len(unrestored) == 0 {
			checks = append(checks, in.NewUnusedGrantCheck(project))
		}
	}
	checks = slices.Concat(checks, in.listEndpointChecks(cfg), newChecks("URL in secret", in.listTeamSecrets(), in.checkTeamWebhook), in.listRuntimeChecks())

	results := make([]CheckResult, len(checks))
	parallel.ForEach(checks, maxConcurrentChecks, func(i int, check Check) {
		if results[i] = check.Run(ctx); results[i].Status == StatusUnchecked {
			results[i].Fix = nil // the resource may exist, so do not suggest creating it
		}
	})
	// Most projects have never had an optional role, so that check is reported only if it fails.
	results = slices.DeleteFunc(results, func(result CheckResult) bool {
		return strings.HasPrefix(result.Subject, unusedGrantsSubject) && result.Status != StatusFailed
	})
	return Report{results, fleet.Config.IsManagedByTerraform()}, ctx.Err()
}
