package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/gcloud"
	"example.com/curfew/shared/gcp"
)

// Inspector builds the checks for the deployment that its Settings describe.
type Inspector struct {
	Settings
	*gcp.Services
	Manifest deploy.Manifest // with every feature
	Needs    deploy.Needs    // of the config; Settings.Console replaces its Console
	clients  clients
	// projectNumber is empty until getProject succeeds.
	projectNumber string
}

// Settings are the per-deployment values that the manifest does not define.
type Settings struct {
	Region, SchedulerRegion, Runtime string
	// MaxInstances and Memory apply to each function. They are compared only if SourceHash is set.
	MaxInstances int64
	Memory       string
	// Recipients are e-mail addresses and channel names. If empty, any active channel passes.
	Recipients []string
	// Source is the checkout to deploy. If SourceHash is empty, the deployed code is not compared.
	Source, SourceHash string
	// WebhookEvents is empty if there is no webhook. If WebhookURL is empty, the stored URL is not compared.
	WebhookEvents, WebhookURL string
	Console                   bool
	// ConsoleMembers must have access to the console. Other members are kept.
	ConsoleMembers []string
}

// WithDefaults returns s with Runtime, MaxInstances and Memory taken from manifest if they are unset.
func (s Settings) WithDefaults(manifest deploy.Manifest) Settings {
	s.Runtime = cmp.Or(s.Runtime, manifest.Runtime)
	s.MaxInstances, s.Memory = cmp.Or(s.MaxInstances, manifest.Limits.MaxInstances), cmp.Or(s.Memory, manifest.Limits.Memory)
	return s
}

// NewInspector returns an Inspector with empty Settings. It makes no API call.
func NewInspector(ctx context.Context, services *gcp.Services) (*Inspector, error) {
	clients, err := newClients(ctx, services.Connection, services.Project)
	return &Inspector{Services: services, Manifest: deploy.LoadManifest(), clients: clients}, err
}

// ListSetupChecks returns the checks of the resources that a deploy creates in
// curfew's project, in dependency order.
func (in *Inspector) ListSetupChecks() []Check {
	return slices.Concat(
		[]Check{{"APIs", in.checkAPIs}},
		newChecks("account", sortKeys(in.selectManifest().Accounts), in.checkAccount),
		in.listRoleChecks(),
		in.listBucketChecks(),
		newChecks("topic", sortKeys(in.Manifest.Functions), in.checkTopic),
		in.listWebhookChecks(),
		newChecks("secret", in.listTeamSecrets(), in.checkTeamSecret),
		in.listGrantChecks(),
		in.listFunctionChecks(),
		in.listConsoleChecks(),
		newChecks("metric", sortKeys(in.Manifest.Metrics), in.checkMetric),
		newChecks("recipient", in.Recipients, in.checkRecipient),
		newChecks("alert", sortKeys(in.Manifest.Alerts), in.checkAlert),
	)
}

// selectManifest returns the part of the manifest that the deployment uses.
func (in *Inspector) selectManifest() deploy.Manifest {
	needs := in.Needs
	needs.Console = in.Console
	return in.Manifest.Select(in.Project, needs)
}

// newCommand returns a gcloud command for curfew's project.
func (in *Inspector) newCommand(verb string, args ...string) gcloud.Command {
	return newProjectCommand(string(in.Project), verb, args...)
}

func newProjectCommand(project, verb string, args ...string) gcloud.Command {
	return gcloud.NewCommand(verb, append(args, "--project="+project)...)
}

// newRedeployCommand returns the fix for a failure that one gcloud command cannot repair.
func (in *Inspector) newRedeployCommand(flags ...string) gcloud.Command {
	return gcloud.Command{Args: append([]string{"scripts/deploy.sh", "--project", string(in.Project), "--region", in.Region, "--config", "curfew.yaml"}, flags...)}
}

// NewApplyCommand returns the command that stores configFile and creates the Scheduler jobs.
func (in *Inspector) NewApplyCommand(configFile string) gcloud.Command {
	return gcloud.Command{Args: []string{"curfew", "apply", "--project", string(in.Project), "--region", in.SchedulerRegion, configFile}}
}

// formatName returns the resource name projects/PROJECT/SEGMENTS in curfew's project.
func (in *Inspector) formatName(segments ...string) string {
	return strings.Join(append([]string{"projects", string(in.Project)}, segments...), "/")
}
