package doctor

import (
	"context"
	"path"
	"slices"
	"strings"

	"google.golang.org/api/logging/v2"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/gcloud"
	"example.com/curfew/shared/deployment"
)

const unusedGrantsSubject = "unused grants in "

// ListTargetChecks returns the checks of a project that contains managed resources.
func (in *Inspector) ListTargetChecks(project string) (checks []Check) {
	grants := in.selectManifest().ListTargetGrants(in.Needs.Projects[project])
	for _, role := range deploy.ListTargetRoles(grants) {
		subject := "right to scale clusters in " + project
		if role != deploy.ScalerRole {
			subject = "grants of " + role + " in " + project
		}
		roleGrants := slices.DeleteFunc(slices.Clone(grants), func(grant deploy.Grant) bool { return grant.Role != role })
		checks = append(checks, in.newRoleCheck(role, project), in.newProjectResource(project).newBindingCheck(subject, in.toBindings(roleGrants, project)))
	}
	return append(checks,
		Check{"log sink in " + project, func(ctx context.Context) CheckResult { return in.checkSink(ctx, project) }},
		Check{"right of the log sink in " + project + " to publish", func(ctx context.Context) CheckResult { return in.checkSinkWriter(ctx, project) }},
	)
}

// NewUnusedGrantCheck returns a check that fails if an optional role is granted in project
// beyond the needs. Its fix must run only while no target is asleep.
func (in *Inspector) NewUnusedGrantCheck(project string) Check {
	kept := in.toBindings(in.selectManifest().ListTargetGrants(in.Needs.Projects[project]), project)
	optional := slices.DeleteFunc(slices.Clone(in.Manifest.Grants), func(grant deploy.Grant) bool {
		return grant.Scope != deploy.OnTargets || grant.Role == deploy.ScalerRole
	})
	policy := in.newProjectResource(project)
	return Check{unusedGrantsSubject + project, func(ctx context.Context) (result CheckResult) {
		actual, err := policy.listBindings(ctx)
		if err != nil {
			return classifyReadError(err)
		}
		for _, b := range filterBindings(actual, in.toBindings(optional, project)) {
			if !slices.Contains(kept, b) {
				result.addFailure(strings.TrimPrefix(b.member, "serviceAccount:")+" has "+path.Base(b.role), policy.newBindingCommand("remove", b))
			}
		}
		return result
	}}
}

// filterBindings returns those of bindings whose member and role are in candidates, under any condition.
func filterBindings(bindings, candidates []binding) []binding {
	return slices.DeleteFunc(slices.Clone(bindings), func(b binding) bool {
		return !slices.ContainsFunc(candidates, func(candidate binding) bool { return candidate.member == b.member && candidate.role == b.role })
	})
}

func (in *Inspector) getSink(ctx context.Context, project string) (*logging.LogSink, error) {
	return in.clients.logging.Projects.Sinks.Get("projects/" + project + "/sinks/" + deploy.GetSinkName(in.Project)).Context(ctx).Do()
}

func (in *Inspector) checkSink(ctx context.Context, project string) CheckResult {
	destination := "pubsub.googleapis.com/" + in.Project.Topic(deployment.Audit)
	filter := in.Manifest.GetSinkFilter(in.Needs.Projects[project])
	args := []string{deploy.GetSinkName(in.Project), destination, "--log-filter=" + filter}
	sink, err := in.getSink(ctx, project)
	if err != nil {
		return classifyReadError(err, newProjectCommand(project, "logging sinks create", args...))
	}
	var diffs differences
	diffs.compareSetting("destination", sink.Destination, destination)
	diffs.addIf(sink.Disabled, "is disabled")
	diffs.addIf(sink.Filter != filter, "filter differs from the manifest")
	return diffs.toResult(newProjectCommand(project, "logging sinks update", append(args, "--no-disabled")...))
}

func (in *Inspector) checkSinkWriter(ctx context.Context, project string) CheckResult {
	topic, publisher := in.newIAMResource(deploy.OnTopic, string(deployment.Audit)), binding{role: "roles/pubsub.publisher"}
	sink, err := in.getSink(ctx, project)
	if err != nil {
		grant := topic.newBindingCommand("add", publisher)
		grant.Lookup = &gcloud.Lookup{Flag: "--member", From: newProjectCommand(project, "logging sinks describe", deploy.GetSinkName(in.Project), "--format=value(writerIdentity)")}
		return classifyReadError(err, grant)
	}
	publisher.member = sink.WriterIdentity
	return topic.newBindingCheck("", []binding{publisher}).inspect(ctx)
}
