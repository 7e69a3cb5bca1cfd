package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"google.golang.org/api/cloudfunctions/v2"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/gcloud"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/notify"
)

// The function labels from which a later deploy or doctor run reads the settings.
const (
	sourceLabel    = "curfew-source"
	schedulerLabel = "curfew-scheduler"
)

// ReadDeployedSettings returns the settings of the deployed functions. Region is
// empty if no function is deployed.
func (in *Inspector) ReadDeployedSettings(ctx context.Context) (settings Settings, err error) {
	functions, err := collectPages(ctx, in.clients.functions.Projects.Locations.Functions.List(in.formatName("locations", "-")).Pages,
		func(page *cloudfunctions.ListFunctionsResponse) []*cloudfunctions.Function { return page.Functions })
	if err != nil && !in.isAPIDisabled(err) {
		message := DescribeError(err)
		if _, quotaProject := gcp.GetDisabledAPI(err); quotaProject != "" {
			message += fmt.Sprintf("\nTo use curfew's project as the quota project, run `gcloud auth application-default set-quota-project %s` (for the scripts: `gcloud config set billing/quota_project %[1]s`)", in.Project)
		}
		return Settings{}, fmt.Errorf("listing functions in project %s: %s", in.Project, message)
	}
	for _, function := range functions {
		name := deployment.Function(path.Base(function.Name))
		settings.Console = settings.Console || name == deployment.Console
		if _, isManaged := in.Manifest.Functions[name]; !isManaged {
			continue
		}
		settings.Region = path.Base(path.Dir(path.Dir(function.Name)))
		settings.SchedulerRegion = cmp.Or(function.Labels[schedulerLabel], settings.SchedulerRegion, settings.Region)
		settings.Runtime = getOrZero(function.BuildConfig).Runtime
		service := getOrZero(function.ServiceConfig)
		if function.State == "ACTIVE" { // a failed function can have limits that exceed the quota
			settings.MaxInstances, settings.Memory = service.MaxInstanceCount, service.AvailableMemory
		}
		if variables := service.EnvironmentVariables; name == deployment.Audit && variables[notify.SecretVariable] != "" {
			settings.WebhookEvents = cmp.Or(variables[notify.LevelVariable], "problems")
		}
	}
	return settings, nil
}

func (in *Inspector) listFunctionChecks() (checks []Check) {
	for _, name := range sortKeys(in.Manifest.Functions) {
		inspect := func(ctx context.Context) CheckResult { return in.checkFunction(ctx, name) }
		checks = append(checks, Check{"function " + string(name), inspect}, in.newGrantCheck(deploy.OnService, string(name)))
	}
	return checks
}

func (in *Inspector) getFunction(ctx context.Context, name deployment.Function) (*cloudfunctions.Function, error) {
	return in.clients.functions.Projects.Locations.Functions.Get(in.formatName("locations", in.Region, "functions", string(name))).Context(ctx).Do()
}

func (in *Inspector) buildEnvironment(name deployment.Function) map[string]string {
	variables := map[string]string{deployment.ProjectVariable: string(in.Project)}
	if name == deployment.Audit && in.WebhookEvents != "" {
		variables[notify.SecretVariable], variables[notify.LevelVariable] = in.formatWebhookVersionName(), in.WebhookEvents
	}
	if name == deployment.Audit && in.Console {
		variables[deployment.ConsoleURLVariable] = in.GetConsoleURL()
	} else if name == deployment.Console {
		variables[deployment.AudienceVariable] = in.getConsoleAudience()
	}
	return variables
}

// functionSettings are the settings in which the console differs from the other functions.
type functionSettings struct {
	deploy.Limits
	entryPoint, ingress string
	flags               []string // for the trigger and the ingress
}

func (in *Inspector) getFunctionSettings(name deployment.Function) functionSettings {
	if console := in.Manifest.Console; name == deployment.Console {
		return functionSettings{console.Limits, console.EntryPoint, "ALLOW_ALL", []string{"--trigger-http", "--no-allow-unauthenticated", "--ingress-settings=all"}}
	}
	limits := in.Manifest.Limits
	limits.Memory, limits.MaxInstances = in.Memory, in.MaxInstances
	return functionSettings{limits, in.Manifest.Functions[name].EntryPoint, "ALLOW_INTERNAL_ONLY", []string{
		"--trigger-topic=" + string(name),
		"--retry", // a redeploy without this flag disables retries
		"--trigger-service-account=" + deploy.GetAccountEmail(in.Project, deploy.TriggerAccount),
		"--ingress-settings=internal-only",
	}}
}

func (in *Inspector) checkFunction(ctx context.Context, name deployment.Function) CheckResult {
	actual, err := in.getFunction(ctx, name)
	if err != nil {
		return classifyReadError(err, in.newFunctionDeployCommand(name))
	}
	build, service, trigger := getOrZero(actual.BuildConfig), getOrZero(actual.ServiceConfig), getOrZero(actual.EventTrigger)
	expected := in.getFunctionSettings(name)
	var diffs differences
	diffs.compareSetting("state", actual.State, "ACTIVE")
	diffs.compareSetting("runtime", build.Runtime, in.Runtime)
	diffs.compareSetting("entry point", build.EntryPoint, expected.entryPoint)
	diffs.compareSetting("build service account", path.Base(build.ServiceAccount), deploy.GetAccountEmail(in.Project, deploy.BuildAccount))
	diffs.compareSetting("service account", service.ServiceAccountEmail, deploy.GetAccountEmail(in.Project, string(name)))
	diffs.compareSetting("ingress", service.IngressSettings, expected.ingress)
	diffs.compareSetting("timeout", service.TimeoutSeconds, expected.TimeoutSeconds)
	diffs.compareSetting("concurrency", service.MaxInstanceRequestConcurrency, expected.Concurrency)
	if name != deployment.Console {
		diffs.compareSetting("trigger topic", trigger.PubsubTopic, in.Project.Topic(name))
		diffs.compareSetting("trigger service account", trigger.ServiceAccountEmail, deploy.GetAccountEmail(in.Project, deploy.TriggerAccount))
		diffs.compareSetting("trigger retry policy", trigger.RetryPolicy, "RETRY_POLICY_RETRY")
	}
	for _, key := range []string{deployment.ProjectVariable, deployment.EndpointVariable, notify.SecretVariable, notify.LevelVariable, deployment.AudienceVariable, deployment.ConsoleURLVariable} {
		diffs.compareSetting(key, service.EnvironmentVariables[key], in.buildEnvironment(name)[key])
	}
	if in.SourceHash != "" {
		diffs.compareSetting("maximum instance count", service.MaxInstanceCount, expected.MaxInstances)
		diffs.compareSetting("memory", service.AvailableMemory, expected.Memory)
		diffs.compareSetting("source hash", actual.Labels[sourceLabel], in.SourceHash)
		diffs.compareSetting("Scheduler region", actual.Labels[schedulerLabel], in.SchedulerRegion)
	}
	return diffs.toResult(in.newFunctionDeployCommand(name))
}

func (in *Inspector) newFunctionDeployCommand(name deployment.Function) gcloud.Command {
	settings, environment := in.getFunctionSettings(name), in.buildEnvironment(name)
	var assignments []string
	for _, key := range sortKeys(environment) {
		assignments = append(assignments, key+"="+environment[key])
	}
	return in.newCommand("functions deploy", slices.Concat([]string{
		string(name), "--gen2",
		"--region=" + in.Region,
		"--runtime=" + in.Runtime,
		"--source=" + cmp.Or(in.Source, "."),
		"--entry-point=" + settings.entryPoint,
	}, settings.flags, []string{
		"--run-service-account=" + deploy.GetAccountEmail(in.Project, string(name)),
		"--build-service-account=" + in.formatName("serviceAccounts", deploy.GetAccountEmail(in.Project, deploy.BuildAccount)),
		fmt.Sprintf("--timeout=%ds", settings.TimeoutSeconds),
		"--memory=" + settings.Memory,
		fmt.Sprint("--concurrency=", settings.Concurrency),
		fmt.Sprint("--max-instances=", settings.MaxInstances),
		"--set-env-vars=" + strings.Join(assignments, ","),
		"--update-labels=" + schedulerLabel + "=" + in.SchedulerRegion + "," + sourceLabel + "=" + cmp.Or(in.SourceHash, "unknown"),
	})...)
}

func (in *Inspector) newFunctionDeleteCommand(name deployment.Function) gcloud.Command {
	return in.newCommand("functions delete", string(name), "--region="+in.Region)
}
