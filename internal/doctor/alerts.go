package doctor

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/api/monitoring/v3"

	"example.com/curfew/internal/gcloud"
)

// managedLabel marks the alert policies and notification channels that a deploy created.
const managedLabel = "curfew"

func isManagedPolicy(policy *monitoring.AlertPolicy) bool {
	return policy.UserLabels[managedLabel] != ""
}

func (in *Inspector) buildPolicy(id string) *monitoring.AlertPolicy {
	alert, condition := in.Manifest.Alerts[id], &monitoring.Condition{DisplayName: id}
	policy := &monitoring.AlertPolicy{
		DisplayName: alert.Title, UserLabels: map[string]string{managedLabel: id}, Enabled: true, Combiner: "OR",
		Conditions: []*monitoring.Condition{condition}, Documentation: &monitoring.Documentation{Content: alert.Documentation, MimeType: "text/markdown"},
	}
	if alert.Filter != "" {
		condition.ConditionMatchedLog = &monitoring.LogMatch{Filter: alert.Filter}
		// Both durations are the minimum that Monitoring accepts.
		policy.AlertStrategy = &monitoring.AlertStrategy{AutoClose: "1800s", NotificationRateLimit: &monitoring.NotificationRateLimit{Period: "300s"}}
	} else {
		condition.ConditionPrometheusQueryLanguage = &monitoring.PrometheusQueryLanguageCondition{
			Query: alert.Query, Duration: fmt.Sprintf("%ds", in.Manifest.AlertAfterSeconds), EvaluationInterval: "60s",
			DisableMetricValidation: true, // Monitoring rejects a new metric for several minutes
		}
	}
	return policy
}

// isSameCondition compares the fields that buildPolicy sets.
func isSameCondition(a, b *monitoring.Condition) bool {
	queryA, queryB := getOrZero(a.ConditionPrometheusQueryLanguage), getOrZero(b.ConditionPrometheusQueryLanguage)
	return a.DisplayName == b.DisplayName && getOrZero(a.ConditionMatchedLog).Filter == getOrZero(b.ConditionMatchedLog).Filter &&
		queryA.Query == queryB.Query && queryA.Duration == queryB.Duration &&
		queryA.EvaluationInterval == queryB.EvaluationInterval && queryA.DisableMetricValidation == queryB.DisableMetricValidation
}

func (in *Inspector) checkMetric(ctx context.Context, name string) CheckResult {
	args := []string{name, "--description=Successful ticks of a curfew function", "--log-filter=" + in.Manifest.Metrics[name]}
	metric, err := in.clients.logging.Projects.Metrics.Get(in.formatName("metrics", name)).Context(ctx).Do()
	if err != nil {
		return classifyReadError(err, in.newCommand("logging metrics create", args...))
	} else if metric.Filter != in.Manifest.Metrics[name] {
		return newFailure("filter differs from the manifest", in.newCommand("logging metrics update", args...))
	}
	return CheckResult{}
}

func (in *Inspector) listPolicies(ctx context.Context) ([]*monitoring.AlertPolicy, error) {
	return collectPages(ctx, in.clients.monitoring.Projects.AlertPolicies.List(in.formatName()).Pages,
		func(page *monitoring.ListAlertPoliciesResponse) []*monitoring.AlertPolicy { return page.AlertPolicies })
}

func (in *Inspector) listManagedPolicies(ctx context.Context) ([]*monitoring.AlertPolicy, error) {
	policies, err := in.listPolicies(ctx)
	return slices.DeleteFunc(policies, func(policy *monitoring.AlertPolicy) bool { return !isManagedPolicy(policy) }), err
}

func (in *Inspector) checkAlert(ctx context.Context, id string) CheckResult {
	expected := in.buildPolicy(id)
	policies, err := in.listManagedPolicies(ctx)
	var channels []*monitoring.NotificationChannel
	if err == nil {
		channels, err = in.listChannels(ctx)
	}
	if err != nil {
		create := in.newCommand("monitoring policies create", "--policy="+encodeJSON(expected))
		list := in.newCommand("beta monitoring channels list", "--filter=userLabels.curfew:*", "--format=value[terminator=','](name)")
		create.Lookup = &gcloud.Lookup{Flag: "--notification-channels", From: list}
		return classifyReadError(err, create)
	}

	if expected.NotificationChannels = resolveRecipients(channels, in.Recipients); len(expected.NotificationChannels) == 0 {
		expected.NotificationChannels = listActiveChannels(channels, policies...)
	}
	newFix := func(verb string, name ...string) gcloud.Command {
		if len(expected.NotificationChannels) == 0 {
			return in.newRedeployCommand("--notify", "you@example.com")
		}
		return in.newCommand("monitoring policies "+verb, append(name, "--policy="+encodeJSON(expected))...)
	}
	index := slices.IndexFunc(policies, func(policy *monitoring.AlertPolicy) bool { return policy.UserLabels[managedLabel] == id })
	if index < 0 {
		return newFailure("does not exist", newFix("create"))
	}

	actual, activeChannels := policies[index], listActiveChannels(channels, policies[index])
	var diffs differences
	diffs.addIf(!actual.Enabled, "is disabled")
	diffs.addIf(!slices.EqualFunc(actual.Conditions, expected.Conditions, isSameCondition), "condition differs from the manifest")
	switch {
	case len(activeChannels) == 0:
		diffs = append(diffs, "has no active notification channel")
	case len(in.Recipients) == 0:
		expected.NotificationChannels = activeChannels
	case !slices.Equal(activeChannels, expected.NotificationChannels):
		diffs = append(diffs, "recipients differ from --notify")
	}
	return diffs.toResult(newFix("update", actual.Name))
}
