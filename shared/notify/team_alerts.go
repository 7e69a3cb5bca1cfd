package notify

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

// queueTeamAlerts queues, for each team's webhook, the part of an alert that concerns its targets.
func (n Notifier) queueTeamAlerts(ctx context.Context, alert audit.Record) error {
	if len(alert.TargetTeams) == 0 {
		return nil
	}
	stored := n.Store.LoadConfig(ctx)
	if stored.Unreachable {
		return stored.Err
	}
	targetsByWebhook := map[string][]resource.Ref{}
	for _, target := range alert.Clusters {
		// The deployment's webhook receives the whole alert.
		if webhook := stored.Config.GetWebhook(alert.TargetTeams[target]); webhook != "" {
			targetsByWebhook[webhook] = append(targetsByWebhook[webhook], target)
		}
	}
	var errs []error
	for _, webhook := range slices.Sorted(maps.Keys(targetsByWebhook)) {
		part := filterAlert(alert, targetsByWebhook[webhook])
		data, err := part.Encode()
		if err != nil {
			return err
		}
		errs = append(errs, n.queueNotification(ctx, alertTask, notification{part, webhook}, data))
	}
	return errors.Join(errs...)
}

// filterAlert returns a copy of alert that mentions only targets.
func filterAlert(alert audit.Record, targets []resource.Ref) audit.Record {
	var lines []string
	for _, target := range targets {
		if reason := alert.ClusterReasons[target]; reason != "" {
			lines = append(lines, target.String()+": "+reason)
		}
	}
	alert.Clusters, alert.Detail, alert.ClusterReasons, alert.TargetTeams = targets, strings.Join(lines, "\n"), nil, nil
	return alert
}
