package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/doctor"
	"example.com/curfew/internal/gcloud"
)

// Plan is the input of a deploy after offline validation.
type Plan struct {
	options  Options
	settings doctor.Settings
	needs    deploy.Needs
}

// NewPlan reads and validates the input of a deploy. It makes no API call.
func NewPlan(project string, options Options, stdin io.Reader) (Plan, error) {
	if err := options.validate(project); err != nil {
		return Plan{}, err
	}
	needs, configErr := readNeeds(options.ConfigFile)
	webhookURL, webhookErr := readWebhookURL(options.WebhookFile, stdin)
	sourceHash, sourceErr := hashSource(os.DirFS(options.Source))
	settings := doctor.Settings{Region: options.Region, Recipients: options.Notify, Source: options.Source, SourceHash: sourceHash, WebhookURL: webhookURL}
	return Plan{options, settings, needs}, errors.Join(configErr, webhookErr, sourceErr)
}

// mergeSettings returns the plan's settings, with unset options taken from deployed.
func (p Plan) mergeSettings(deployed doctor.Settings, manifest deploy.Manifest) doctor.Settings {
	s := p.settings
	s.SchedulerRegion = cmp.Or(p.options.SchedulerRegion, deployed.SchedulerRegion, s.Region)
	s.Runtime, s.Console, s.ConsoleMembers = p.options.Runtime, p.options.Console || deployed.Console, p.options.ConsoleMembers
	s.MaxInstances, s.Memory = cmp.Or(p.options.MaxInstances, deployed.MaxInstances), cmp.Or(p.options.Memory, deployed.Memory)
	s.WebhookEvents = cmp.Or(p.options.WebhookEvents, deployed.WebhookEvents)
	if s.WebhookEvents == "none" {
		s.WebhookEvents = ""
	} else if s.WebhookURL != "" {
		s.WebhookEvents = cmp.Or(s.WebhookEvents, "problems")
	}
	return s.WithDefaults(manifest)
}

func (p Plan) newApplyCommand(inspector *doctor.Inspector) gcloud.Command {
	file := p.options.ConfigFile
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	apply := inspector.NewApplyCommand(file)
	if p.options.Yes {
		apply.Args = append(apply.Args, "--yes")
	}
	return apply
}

// PrintPlan prints the commands of a first deploy. The installer must use [NewOfflineConnection].
func (in *Installer) PrintPlan(ctx context.Context, p Plan) error {
	inspector, err := doctor.NewInspector(ctx, in.Services)
	if err != nil {
		return err
	}
	inspector.Settings, inspector.Needs = p.mergeSettings(doctor.Settings{}, inspector.Manifest), p.needs
	fmt.Fprintln(in.Stdout, "# Commands for a first deploy. A later deploy runs only the commands that are needed.")
	if inspector.Console {
		fmt.Fprintln(in.Stdout, "# PROJECT_NUMBER is a placeholder for the number of the project.")
	}
	if len(inspector.Recipients) == 0 {
		inspector.Recipients = []string{"you@example.com"}
		fmt.Fprintln(in.Stdout, "# you@example.com is a placeholder for the gcloud account or --notify.")
	}
	checks := inspector.ListSetupChecks()
	for _, project := range p.needs.ListProjects() {
		checks = append(checks, inspector.ListTargetChecks(project)...)
	}
	for _, check := range checks {
		fmt.Fprintf(in.Stdout, "\n# %s\n", check.Subject)
		for _, command := range check.Run(ctx).Fix {
			fmt.Fprintln(in.Stdout, command)
		}
	}
	fmt.Fprintf(in.Stdout, "\n# config and Scheduler jobs\n%s\n# The jobs that it creates are equivalent to:\n", p.newApplyCommand(inspector))
	for _, check := range inspector.ListJobChecks() {
		fmt.Fprintln(in.Stdout, "#", check.Run(ctx).Fix[0])
	}
	return nil
}

// Deploy creates or updates the deployment to match p.
func (in *Installer) Deploy(ctx context.Context, p Plan) error {
	inspector, fleet, err := in.readDeployment(ctx)
	if err == nil {
		err = in.runPreflight(ctx, inspector, p)
	}
	if err != nil {
		return fmt.Errorf("%w\nNothing was changed", err)
	}
	// A project that was removed from the config keeps its bindings while a cluster there is asleep.
	inspector.Needs = doctor.AddClusterProjects(p.needs, fleet.ListUnrestoredClusters())
	if err := in.repairAll(ctx, inspector.ListSetupChecks()); err != nil {
		return err
	}
	for _, project := range inspector.Needs.ListProjects() {
		in.repairTarget(ctx, inspector.ListTargetChecks(project))
	}
	targetErr := in.printOwnerCommands()
	// The jobs are created last, so no cluster sleeps before everything that a wake needs exists.
	if err := in.Apply(ctx, p.newApplyCommand(inspector)); err != nil {
		return errors.Join(targetErr, fmt.Errorf("%w: the functions are deployed, but the config was not applied", ErrIncomplete))
	} else if targetErr != nil {
		return targetErr
	}
	in.revokeUnusedGrants(ctx, inspector, fleet)
	if inspector.Console {
		in.printProgress("The console is at %s", inspector.GetConsoleURL())
	}
	for _, webhook := range inspector.Needs.TeamWebhooks {
		if !slices.Contains(fleet.ParseConfig().ListWebhooks(), webhook) {
			in.printProgress("Store the URL of the team webhook %s with: gcloud secrets versions add %s --project %s --data-file FILE", webhook, deploy.GetTeamSecretName(webhook), in.Project)
		}
	}
	in.printProgress("Deployed: %d commands run. Wait two minutes, then verify with: curfew doctor --project %s", in.commandCount, in.Project)
	return nil
}

// revokeUnusedGrants runs after the new config is stored, and only if no target is asleep, because
// a wake needs the grants of the config under which the sleep started. previous has the old config.
func (in *Installer) revokeUnusedGrants(ctx context.Context, inspector *doctor.Inspector, previous doctor.Fleet) {
	if current, err := inspector.ReadFleet(ctx); err != nil || len(current.ListUnrestoredClusters()) > 0 {
		return
	}
	projects := slices.Concat(inspector.Needs.ListProjects(), previous.ParseConfig().ListAllProjects())
	slices.Sort(projects)
	for _, project := range slices.Compact(projects) {
		if _, err := in.repairCheck(ctx, inspector.NewUnusedGrantCheck(project)); err != nil {
			in.printProgress("cannot revoke the unused grants in %s: %v", project, err)
		}
	}
}
