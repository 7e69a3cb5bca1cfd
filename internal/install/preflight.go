package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/curfew/internal/doctor"
	"example.com/curfew/internal/gcloud"
)

// readDeployment returns an inspector with the deployed settings, and the fleet. It
// returns an error if a bucket belongs to another project or Terraform manages the deployment.
func (in *Installer) readDeployment(ctx context.Context) (inspector *doctor.Inspector, fleet doctor.Fleet, err error) {
	if inspector, err = doctor.NewInspector(ctx, in.Services); err != nil {
		return nil, fleet, err
	}
	if err := inspector.CheckProject(ctx); err != nil {
		return nil, fleet, err
	}
	if fleet, err = inspector.ReadFleet(ctx); err != nil {
		return nil, fleet, err
	} else if fleet.Config.IsManagedByTerraform() {
		return nil, fleet, errors.New("this deployment is managed by Terraform: use Terraform to change or destroy it")
	}
	inspector.Settings, err = inspector.ReadDeployedSettings(ctx)
	return inspector, fleet, err
}

// runPreflight merges p into inspector.Settings, and rejects settings that would fail a later step.
func (in *Installer) runPreflight(ctx context.Context, inspector *doctor.Inspector, p Plan) error {
	deployed := inspector.Settings
	inspector.Settings = p.mergeSettings(deployed, inspector.Manifest)
	regions := inspector.ListRegions(ctx)
	for _, region := range []string{inspector.Region, inspector.SchedulerRegion} {
		if len(regions) > 0 && !slices.Contains(regions, region) {
			return fmt.Errorf("unknown region %s; valid regions: %s", region, strings.Join(regions, ", "))
		}
	}
	if deployed.Region != "" && deployed.Region != inspector.Region {
		return fmt.Errorf("curfew is already deployed in %s: set --region to that region, or run scripts/undeploy.sh first", deployed.Region)
	}
	if previous := deployed.SchedulerRegion; previous != "" && previous != inspector.SchedulerRegion && inspector.HasJobInRegion(ctx, previous) {
		return fmt.Errorf("the Scheduler jobs already exist in %s: omit --scheduler-region, or delete those jobs first", previous)
	}
	if inspector.WebhookEvents != "" && inspector.WebhookURL == "" && deployed.WebhookEvents == "" {
		return errors.New("--webhook-events requires --webhook-file because no webhook is configured")
	}
	if len(inspector.ConsoleMembers) > 0 && !inspector.Console {
		return errors.New("--console-member requires --console because no console is deployed")
	} else if len(inspector.ConsoleMembers) == 0 && inspector.Console && !deployed.Console {
		return errors.New("--console requires --console-member, otherwise nobody could open the console")
	}
	if deployed.Region == "" {
		if missing, err := inspector.ListMissingPermissions(ctx, inspector.Manifest.DeployerPermissions); err != nil {
			return fmt.Errorf("testing permissions in project %s: %s", in.Project, doctor.DescribeError(err))
		} else if len(missing) > 0 {
			return fmt.Errorf("missing permissions in project %s (docs/deploy.md lists the roles): %s", in.Project, strings.Join(missing, ", "))
		}
	}
	return in.chooseRecipients(ctx, inspector)
}

// chooseRecipients validates inspector.Recipients. If it is empty and the alerts have
// no active channel, it defaults to the gcloud account.
func (in *Installer) chooseRecipients(ctx context.Context, inspector *doctor.Inspector) error {
	for _, recipient := range inspector.Recipients {
		if isEmailAddress(recipient) {
			continue
		}
		if isActive, err := inspector.HasActiveChannel(ctx, recipient); err != nil {
			return fmt.Errorf("reading notification channel %s: %s", recipient, doctor.DescribeError(err))
		} else if !isActive {
			return fmt.Errorf("--notify %s is not an enabled, verified channel in project %s", recipient, in.Project)
		}
	}
	if len(inspector.Recipients) > 0 {
		return nil
	}
	if hasChannel, err := inspector.HasActiveChannel(ctx); err != nil {
		return fmt.Errorf("reading alert recipients: %s", doctor.DescribeError(err))
	} else if hasChannel {
		return nil
	}
	account, err := in.Run(ctx, gcloud.NewCommand("config get account"))
	if err != nil || !isEmailAddress(account) {
		return fmt.Errorf("no alert recipient: the gcloud account (%s) cannot receive e-mail; set --notify ADDRESS", cmp.Or(account, "none"))
	}
	inspector.Recipients = []string{account}
	return nil
}
