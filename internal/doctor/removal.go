package doctor

import (
	"context"
	"slices"

	"google.golang.org/api/monitoring/v3"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/gcloud"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
)

// newRemovalCheck returns a check that fails while getResource finds the resource. Its fix is remove.
func (in *Inspector) newRemovalCheck(subject string, remove gcloud.Command, getResource func(context.Context) error) Check {
	return Check{subject, func(ctx context.Context) CheckResult { return in.newRemovalResult(getResource(ctx), remove) }}
}

// newRemovalResult returns the result of a lookup that ended with err. remove deletes what the lookup found.
func (in *Inspector) newRemovalResult(err error, remove ...gcloud.Command) CheckResult {
	switch {
	case gcp.IsNotFound(err), in.isAPIDisabled(err), err == nil && len(remove) == 0:
		return CheckResult{}
	case err != nil:
		return classifyReadError(err, remove...)
	}
	return newFailure("still exists", remove...)
}

// ListFunctionRemovalChecks returns the checks that a function and its Scheduler job are deleted.
func (in *Inspector) ListFunctionRemovalChecks(name deployment.Function) (checks []Check) {
	if in.Manifest.Functions[name].Scheduled {
		checks = append(checks, in.newRemovalCheck("job "+string(name), in.newCommand("scheduler jobs delete", string(name), "--location="+in.SchedulerRegion),
			func(ctx context.Context) error {
				return getError(in.clients.scheduler.GetJob(ctx, in.SchedulerRegion, name))
			}))
	}
	return append(checks, in.newRemovalCheck("function "+string(name), in.newFunctionDeleteCommand(name),
		func(ctx context.Context) error { return getError(in.getFunction(ctx, name)) }))
}

// ListAlertRemovalChecks returns the checks that the alert policies, channels and metrics are deleted.
func (in *Inspector) ListAlertRemovalChecks() []Check {
	checks := []Check{{"alert policies", in.checkPolicyRemoval}, {"recipients", in.checkChannelRemoval}}
	return append(checks, newChecks("metric", sortKeys(in.Manifest.Metrics), func(ctx context.Context, name string) CheckResult {
		_, err := in.clients.logging.Projects.Metrics.Get(in.formatName("metrics", name)).Context(ctx).Do()
		return in.newRemovalResult(err, in.newCommand("logging metrics delete", name))
	})...)
}

func (in *Inspector) checkPolicyRemoval(ctx context.Context) CheckResult {
	policies, err := in.listManagedPolicies(ctx)
	var remove []gcloud.Command
	for _, policy := range policies {
		remove = append(remove, in.newCommand("monitoring policies delete", policy.Name))
	}
	return in.newRemovalResult(err, remove...)
}

func (in *Inspector) checkChannelRemoval(ctx context.Context) CheckResult {
	channels, err := in.listChannels(ctx)
	if err != nil {
		return in.newRemovalResult(err)
	}
	policies, err := in.listPolicies(ctx)
	var remove []gcloud.Command
	for _, channel := range channels {
		isShared := slices.ContainsFunc(policies, func(policy *monitoring.AlertPolicy) bool {
			return !isManagedPolicy(policy) && slices.Contains(policy.NotificationChannels, channel.Name)
		})
		if channel.UserLabels[managedLabel] != "" && !isShared {
			remove = append(remove, in.newCommand("beta monitoring channels delete", channel.Name).WithAPICall(func(ctx context.Context) error {
				return getError(in.clients.monitoring.Projects.NotificationChannels.Delete(channel.Name).Context(ctx).Do())
			}))
		}
	}
	return in.newRemovalResult(err, remove...)
}

// ListTargetRemovalChecks returns the checks that curfew's resources in a target project are deleted.
func (in *Inspector) ListTargetRemovalChecks(project string) []Check {
	grants := slices.DeleteFunc(slices.Clone(in.Manifest.Grants), func(grant deploy.Grant) bool { return grant.Scope != deploy.OnTargets })
	used := in.selectManifest().ListTargetGrants(in.Needs.Projects[project])
	checks := []Check{
		in.newRemovalCheck("log sink in "+project, newProjectCommand(project, "logging sinks delete", deploy.GetSinkName(in.Project)),
			func(ctx context.Context) error { return getError(in.getSink(ctx, project)) }),
		in.newRevocationCheck(in.newProjectResource(project), in.toBindings(grants, project), in.toBindings(used, project)),
	}
	for _, role := range deploy.ListTargetRoles(grants) {
		checks = append(checks, in.newRoleRemovalCheck(role, project, slices.Contains(deploy.ListTargetRoles(used), role)))
	}
	return checks
}

// ListProjectRemovalChecks returns the checks that the remaining resources, except the audit
// bucket, are deleted. The state bucket is last because an interrupted undeploy resumes from it.
func (in *Inspector) ListProjectRemovalChecks() []Check {
	project := string(in.Project)
	revoke := func(scope deploy.Scope, name string) Check {
		return in.newRevocationCheck(in.newIAMResource(scope, name), in.listBindingsOn(in.Manifest, scope, name), in.listBindingsOn(in.selectManifest(), scope, name))
	}
	checks := slices.Concat(newChecks("secret", append(in.listTeamSecrets(), deploy.WebhookSecret), func(ctx context.Context, name string) CheckResult {
		return in.newRemovalResult(in.getSecret(ctx, name), in.newCommand("secrets delete", name))
	}), []Check{revoke(deploy.OnProject, ""), revoke(deploy.OnBucket, "audit")}, newChecks("topic", sortKeys(in.Manifest.Functions), func(ctx context.Context, name deployment.Function) CheckResult {
		_, err := in.clients.pubsub.Projects.Topics.Get(in.Project.Topic(name)).Context(ctx).Do()
		return in.newRemovalResult(err, in.newCommand("pubsub topics delete", string(name)))
	}))
	for _, role := range in.Manifest.ListProjectRoles() {
		checks = append(checks, in.newRoleRemovalCheck(role, project, true))
	}
	return slices.Concat(checks, newChecks("account", sortKeys(in.Manifest.Accounts), in.checkAccountRemoval), newChecks("bucket", []string{in.Project.WorkBucket(), in.Project.StateBucket()}, func(ctx context.Context, name string) CheckResult {
		_, err := in.clients.storage.Buckets.Get(name).Context(ctx).Do()
		return in.newRemovalResult(err, in.newCommand("storage rm", "--recursive", "gs://"+name))
	}))
}

// newRoleRemovalCheck assumes that a role that cannot be read exists only if isUsed.
func (in *Inspector) newRoleRemovalCheck(role, project string, isUsed bool) Check {
	id := deploy.GetRoleID(in.Project, role)
	return Check{"role " + id + " in " + project, func(ctx context.Context) CheckResult {
		actual, err := in.clients.iam.Projects.Roles.Get(deploy.GetRoleName(in.Project, role, project)).Context(ctx).Do()
		if err == nil && actual.Deleted || err != nil && !isUsed {
			return CheckResult{}
		}
		return in.newRemovalResult(err, newProjectCommand(project, "iam roles delete", id))
	}}
}

// newRevocationCheck removes each of possible that r has. If its policy cannot be read, the fix removes those in used.
func (in *Inspector) newRevocationCheck(r iamResource, possible, used []binding) Check {
	return Check{"grants on " + r.title, func(ctx context.Context) CheckResult {
		actual, err := r.listBindings(ctx)
		if err != nil {
			actual = used
		}
		var remove []gcloud.Command
		for _, b := range filterBindings(actual, possible) {
			remove = append(remove, r.newBindingCommand("remove", b))
		}
		return in.newRemovalResult(err, remove...)
	}}
}
