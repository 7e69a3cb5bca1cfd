package doctor

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"

	"google.golang.org/api/iap/v1"

	"example.com/curfew/deploy"
	"example.com/curfew/shared/deployment"
)

const iapAccessRole = "roles/iap.httpsResourceAccessor"

// listConsoleChecks returns the console's checks. In this order, it is never reachable without IAP.
func (in *Inspector) listConsoleChecks() []Check {
	if !in.Console {
		return nil
	}
	name := string(deployment.Console)
	service := in.newIAMResource(deploy.OnService, name)
	agent := binding{member: "serviceAccount:service-" + in.getProjectNumber() + "@gcp-sa-iap.iam.gserviceaccount.com", role: "roles/run.invoker"}
	return []Check{
		{"function " + name, func(ctx context.Context) CheckResult { return in.checkFunction(ctx, deployment.Console) }},
		{"IAP of " + name, in.checkIAP},
		service.newBindingCheck("grants on "+service.title, []binding{agent}),
		{"members of " + name, in.checkConsoleMembers},
	}
}

// getProjectNumber returns a placeholder in a dry run, which cannot read the project.
func (in *Inspector) getProjectNumber() string { return cmp.Or(in.projectNumber, "PROJECT_NUMBER") }

// GetConsoleURL returns the URL of the console's Cloud Run service.
func (in *Inspector) GetConsoleURL() string {
	return fmt.Sprintf("https://%s-%s.%s.run.app", deployment.Console, in.getProjectNumber(), in.Region)
}

func (in *Inspector) getConsoleAudience() string {
	return fmt.Sprintf("/projects/%s/locations/%s/services/%s", in.getProjectNumber(), in.Region, deployment.Console)
}

func (in *Inspector) checkIAP(ctx context.Context) (result CheckResult) {
	name, region := string(deployment.Console), "--region="+in.Region
	// IAP's service agent does not exist in a new project, and gcloud only warns if it cannot grant it the invoker role.
	createAgent := newProjectCommand(in.getProjectNumber(), "workload-identity service-agents generate", "--service=iap.googleapis.com", "--location=global")
	enable := in.newCommand("run services update", name, region, "--iap")
	service, err := in.clients.services.Projects.Locations.Services.Get(in.formatName("locations", in.Region, "services", name)).Context(ctx).Do()
	if err != nil {
		return classifyReadError(err, createAgent, enable)
	}
	if service.InvokerIamDisabled {
		result.addFailure("the invoker check is disabled, so the service is public", in.newCommand("run services update", name, region, "--invoker-iam-check"))
	}
	if !service.IapEnabled {
		result.addFailure("IAP is disabled", createAgent, enable)
	}
	return result
}

func (in *Inspector) checkConsoleMembers(ctx context.Context) CheckResult {
	name := string(deployment.Console)
	resourceName := "projects/" + in.getProjectNumber() + "/iap_web/cloud_run-" + in.Region + "/services/" + name
	policy := iamResource{
		"IAP of " + name, "iap web", []string{"--resource-type=cloud-run", "--service=" + name, "--region=" + in.Region}, string(in.Project),
		func(ctx context.Context) (json.Marshaler, error) {
			request := &iap.GetIamPolicyRequest{Options: &iap.GetPolicyOptions{RequestedPolicyVersion: policyVersion}}
			return in.clients.iap.V1.GetIamPolicy(resourceName, request).Context(ctx).Do()
		},
	}
	var expected []binding
	for _, member := range in.ConsoleMembers {
		expected = append(expected, binding{member: member, role: iapAccessRole})
	}
	result := policy.newBindingCheck("", expected).inspect(ctx)
	if len(expected) > 0 || result.Status != "" {
		return result
	}
	// The role can also be granted on the project, so this is no failure.
	if actual, err := policy.listBindings(ctx); err == nil && !slices.ContainsFunc(actual, func(b binding) bool { return b.role == iapAccessRole }) {
		result.Detail = "WARNING: the service grants access to nobody; deploy with --console-member"
	}
	return result
}
