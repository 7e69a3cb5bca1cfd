package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/curfew/internal/gcloud"
	"example.com/curfew/internal/install"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/service"
)

// The deploy and undeploy commands are hidden because they require a source checkout.
// Users run them through scripts/deploy.sh and scripts/undeploy.sh.

func newDeployCommand(a *app) *cobra.Command {
	var options install.Options
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "deploy --project P --region R --config FILE",
		Hidden:  true,
		Short:   "Deploy curfew with gcloud, or update an existing deployment",
		Example: "  scripts/deploy.sh --project ops-tools --region europe-west3 --config curfew.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, err := install.NewPlan(a.getProjectID(), options, a.Stdin)
			if err != nil {
				return err
			}
			if dryRun {
				a.Connection = new(install.NewOfflineConnection())
			}
			installer, err := a.newInstaller(cmd.Context())
			if err != nil {
				return err
			} else if dryRun {
				return installer.PrintPlan(cmd.Context(), plan)
			}
			return classifyInstallError(installer.Deploy(cmd.Context(), plan))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Region, "region", "", "`REGION` of the functions and buckets; clusters can be in any location")
	flags.StringVar(&options.ConfigFile, "config", "", "config `FILE` to store")
	flags.StringSliceVar(&options.Notify, "notify", nil, "email addresses or Monitoring channels that receive alerts (default: the current recipients, or gcloud's account)")
	flags.StringVar(&options.WebhookFile, "webhook-file", "", "`FILE` that contains the URL of a Slack or Google Chat webhook, or - for standard input")
	flags.StringVar(&options.WebhookEvents, "webhook-events", "", "events to send to the webhook: problems, all or none (default: the current setting, or problems)")
	flags.StringVar(&options.SchedulerRegion, "scheduler-region", "", "`REGION` of the Scheduler jobs, if Cloud Scheduler is unavailable in --region")
	flags.StringVar(&options.Runtime, "runtime", "", "Go runtime of the functions (default: the one in deploy/manifest.yaml)")
	flags.Int64Var(&options.MaxInstances, "max-instances", 0, "maximum instance `COUNT` of each function (default: the current setting, or the one in deploy/manifest.yaml)")
	flags.StringVar(&options.Memory, "memory", "", "memory `SIZE` of each instance: 256Mi, 512Mi, 1Gi or 2Gi (default: the current setting, or 256Mi)")
	flags.BoolVar(&options.Console, "console", false, "deploy the web console behind IAP (default: if it is deployed)")
	flags.StringSliceVar(&options.ConsoleMembers, "console-member", nil, "IAM `MEMBER` who may open the console, such as group:dev@example.com")
	flags.StringVar(&options.Source, "source", ".", "source directory to deploy")
	flags.BoolVarP(&options.Yes, "yes", "y", false, yesUsage)
	flags.BoolVar(&dryRun, "dry-run", false, "print the commands without running them; requires no credentials")
	_ = errors.Join(cmd.MarkFlagRequired("region"), cmd.MarkFlagRequired("config"), flags.MarkHidden("source")) // fails only for an undefined flag
	return cmd
}

func newUndeployCommand(a *app) *cobra.Command {
	var region string
	var assumeYes bool
	cmd := &cobra.Command{
		Use:     "undeploy --project P",
		Hidden:  true,
		Short:   "Remove curfew except for the audit bucket; fails if any cluster is asleep",
		Example: "  curfew release --project ops-tools\n  scripts/undeploy.sh --project ops-tools",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			installer, err := a.newInstaller(cmd.Context())
			if err != nil {
				return err
			}
			return classifyInstallError(installer.Undeploy(cmd.Context(), region, func() error {
				return a.promptConfirmation(cmd.Context(), assumeYes, "Remove curfew from "+string(installer.Project)+", including its config and state? The audit bucket is kept.")
			}))
		},
	}
	cmd.Flags().StringVar(&region, "region", "", deploymentRegionUsage)
	cmd.Flags().BoolVarP(&assumeYes, "yes", "y", false, yesUsage)
	return cmd
}

// newInstaller authenticates with gcloud's active account, so that no second login is required.
func (a *app) newInstaller(ctx context.Context) (*install.Installer, error) {
	if a.Connection == nil {
		client, err := gcloud.NewHTTPClient(ctx)
		if err != nil {
			return nil, err
		}
		if a.Getenv(deployment.EndpointVariable) == "" {
			a.Connection = &gcp.Connection{HTTP: client}
		}
	}
	clients, err := a.newClients(ctx)
	runApply := func(ctx context.Context, command gcloud.Command) error {
		if exitCode := Run(ctx, command.Args[1:], a.Environment); exitCode != 0 {
			return fmt.Errorf("exit status %d", exitCode)
		}
		return nil
	}
	return &install.Installer{Services: clients, Stdout: a.Stdout, Stderr: a.Stderr, Run: gcloud.Run, Apply: runApply}, err
}

func classifyInstallError(err error) error {
	if errors.Is(err, install.ErrIncomplete) {
		return service.ProblemError{Err: err}
	}
	return err
}
