package doctor

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"path"
	"slices"
	"strings"

	"google.golang.org/api/cloudresourcemanager/v1"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/gcloud"
)

// policyVersion is the IAM policy version that includes conditions.
const policyVersion = 3

// iamResource is a resource that has an IAM policy.
type iamResource struct {
	title        string
	commandGroup string   // the gcloud command group, such as "pubsub topics"
	args         []string // the gcloud arguments that identify the resource
	projectFlag  string   // the value of --project; empty if the resource is a project
	getPolicy    func(context.Context) (json.Marshaler, error)
}

// newIAMResource returns the resource with the given scope and name in curfew's project.
func (in *Inspector) newIAMResource(scope deploy.Scope, name string) iamResource {
	project := string(in.Project)
	switch scope {
	case deploy.OnBucket:
		name = deploy.GetBucketName(in.Project, name)
		return iamResource{"bucket " + name, "storage buckets", []string{"gs://" + name}, project, func(ctx context.Context) (json.Marshaler, error) {
			return in.clients.storage.Buckets.GetIamPolicy(name).OptionsRequestedPolicyVersion(policyVersion).Context(ctx).Do()
		}}
	case deploy.OnTopic:
		return iamResource{"topic " + name, "pubsub topics", []string{name}, project, func(ctx context.Context) (json.Marshaler, error) {
			return in.clients.pubsub.Projects.Topics.GetIamPolicy(in.formatName("topics", name)).OptionsRequestedPolicyVersion(policyVersion).Context(ctx).Do()
		}}
	case deploy.OnSecret:
		return iamResource{"secret " + name, "secrets", []string{name}, project, func(ctx context.Context) (json.Marshaler, error) {
			return in.clients.secretManager.Projects.Secrets.GetIamPolicy(in.formatName("secrets", name)).OptionsRequestedPolicyVersion(policyVersion).Context(ctx).Do()
		}}
	case deploy.OnService:
		service := in.formatName("locations", in.Region, "services", name)
		return iamResource{"function " + name, "run services", []string{name, "--region=" + in.Region}, project, func(ctx context.Context) (json.Marshaler, error) {
			return in.clients.run.Projects.Locations.Services.GetIamPolicy(service).OptionsRequestedPolicyVersion(policyVersion).Context(ctx).Do()
		}}
	}
	return in.newProjectResource(project)
}

func (in *Inspector) newProjectResource(project string) iamResource {
	request := &cloudresourcemanager.GetIamPolicyRequest{Options: &cloudresourcemanager.GetPolicyOptions{RequestedPolicyVersion: policyVersion}}
	return iamResource{"project " + project, "projects", []string{project}, "", func(ctx context.Context) (json.Marshaler, error) {
		return in.clients.resourceManager.Projects.GetIamPolicy(project, request).Context(ctx).Do()
	}}
}

// binding is one role of one member.
type binding struct {
	member, role string
	condition    deploy.Condition
}

// newBindingCommand returns the command that changes b. verb is "add" or "remove".
func (r iamResource) newBindingCommand(verb string, b binding) gcloud.Command {
	args := append(slices.Clone(r.args), "--role="+b.role)
	if b.member != "" {
		args = append(args, "--member="+b.member)
	}
	if b.condition.Expression != "" {
		condition := "title=" + b.condition.Title + ",expression=" + b.condition.Expression
		if strings.Contains(b.condition.Expression, ",") {
			condition = "^;^title=" + b.condition.Title + ";expression=" + b.condition.Expression // gcloud's syntax for another delimiter
		}
		args = append(args, "--condition="+condition)
	} else if slices.Contains([]string{"projects", "storage buckets", "iap web"}, r.commandGroup) {
		args = append(args, "--condition=None") // otherwise gcloud prompts if the policy contains a condition
	}
	if r.projectFlag != "" {
		args = append(args, "--project="+r.projectFlag)
	}
	return gcloud.NewCommand(r.commandGroup+" "+verb+"-iam-policy-binding", args...)
}

func (r iamResource) listBindings(ctx context.Context) (bindings []binding, err error) {
	response, err := r.getPolicy(ctx)
	if err != nil {
		return nil, err
	}
	// Each generated client declares its own Policy type for the same JSON schema.
	var policy cloudresourcemanager.Policy
	err = json.Unmarshal([]byte(encodeJSON(response)), &policy)
	for _, b := range policy.Bindings {
		condition := getOrZero(b.Condition)
		for _, member := range b.Members {
			bindings = append(bindings, binding{member, b.Role, deploy.Condition{Title: condition.Title, Expression: condition.Expression}})
		}
	}
	return bindings, err
}

// listBindingsOn returns the bindings of manifest on one resource of curfew's project.
func (in *Inspector) listBindingsOn(manifest deploy.Manifest, scope deploy.Scope, name string) []binding {
	grants := slices.DeleteFunc(slices.Clone(manifest.Grants), func(grant deploy.Grant) bool { return grant.Scope != scope || grant.Name != name })
	return in.toBindings(grants, string(in.Project))
}

// toBindings returns the bindings of grants in the IAM policies of project.
func (in *Inspector) toBindings(grants []deploy.Grant, project string) (bindings []binding) {
	for _, grant := range grants {
		for _, account := range grant.Accounts {
			member := "serviceAccount:" + deploy.GetAccountEmail(in.Project, account)
			bindings = append(bindings, binding{member, deploy.GetRoleName(in.Project, grant.Role, project), grant.Condition})
		}
	}
	return bindings
}

func (in *Inspector) listGrantChecks() (checks []Check) {
	for _, grant := range in.selectManifest().Grants {
		// listFunctionChecks covers OnService, because a Cloud Run service is created with its function.
		if grant.Scope == deploy.OnTargets || grant.Scope == deploy.OnService || grant.Name == deploy.WebhookSecret && in.WebhookEvents == "" {
			continue
		}
		check := in.newGrantCheck(grant.Scope, grant.Name)
		if !slices.ContainsFunc(checks, func(c Check) bool { return c.Subject == check.Subject }) {
			checks = append(checks, check)
		}
	}
	return checks
}

func (in *Inspector) newGrantCheck(scope deploy.Scope, name string) Check {
	resource := in.newIAMResource(scope, name)
	return resource.newBindingCheck("grants on "+resource.title, in.listBindingsOn(in.selectManifest(), scope, name))
}

func (r iamResource) newBindingCheck(subject string, expected []binding) Check {
	return Check{subject, func(ctx context.Context) (result CheckResult) {
		actual, err := r.listBindings(ctx)
		for _, b := range expected {
			if !slices.Contains(actual, b) {
				result.addFailure(strings.TrimPrefix(b.member, "serviceAccount:")+" lacks "+path.Base(b.role), r.newBindingCommand("add", b))
			}
		}
		if err != nil {
			return classifyReadError(err, result.Fix...)
		}
		for _, b := range actual {
			// curfew does not manage other members of a project-level policy.
			if r.commandGroup != "projects" && (b.member == "allUsers" || b.member == "allAuthenticatedUsers") {
				result.addFailure(fmt.Sprintf("public access: %s has %s", b.member, b.role), r.newBindingCommand("remove", b))
			}
		}
		return result
	}}
}
