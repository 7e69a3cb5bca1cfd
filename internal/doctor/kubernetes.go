package doctor

import (
	"context"
	"fmt"

	"example.com/curfew/deploy"
	"example.com/curfew/shared/config"
)

// listEndpointChecks returns a check for each project in which the config scales workloads.
func (in *Inspector) listEndpointChecks(cfg *config.Config) (checks []Check) {
	for _, project := range in.Needs.ListProjects() {
		if in.Needs.Projects[project].Has(deploy.Workloads) {
			checks = append(checks, Check{"Kubernetes endpoints in " + project, func(ctx context.Context) CheckResult { return in.checkEndpoints(ctx, cfg, project) }})
		}
	}
	return checks
}

// checkEndpoints fails for each cluster whose workloads the functions cannot reach from outside its VPC.
func (in *Inspector) checkEndpoints(ctx context.Context, cfg *config.Config, project string) (result CheckResult) {
	list, err := in.GKE.ListClusters(ctx, project)
	if err != nil {
		return classifyReadError(err)
	}
	for _, listed := range list.Clusters {
		if selection := cfg.Select(listed.Ref, listed.Labels); selection.Protected || selection.Target == nil || selection.Target.Workloads == nil {
			continue
		}
		observed, err := in.GKE.GetCluster(ctx, listed.Ref)
		if err != nil {
			return classifyReadError(err)
		}
		if ref := observed.Ref; observed.Endpoint.DNSName == "" && observed.Endpoint.PublicIP == "" {
			result.addFailure(fmt.Sprintf("%s has neither an external DNS endpoint nor an unrestricted public IP endpoint", ref),
				newProjectCommand(project, "container clusters update", ref.Name, "--location="+ref.Location, "--enable-dns-access"))
		}
	}
	return result
}
