package doctor

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/api/monitoring/v3"

	"example.com/curfew/internal/gcloud"
)

func (in *Inspector) listChannels(ctx context.Context) ([]*monitoring.NotificationChannel, error) {
	return collectPages(ctx, in.clients.monitoring.Projects.NotificationChannels.List(in.formatName()).Pages,
		func(page *monitoring.ListNotificationChannelsResponse) []*monitoring.NotificationChannel {
			return page.NotificationChannels
		})
}

// resolveRecipients returns the sorted names of the recipients' active channels, at most
// one per recipient. A channel is active if it is enabled and does not await verification.
func resolveRecipients(channels []*monitoring.NotificationChannel, recipients []string) (names []string) {
	for _, recipient := range recipients {
		if i := slices.IndexFunc(channels, func(c *monitoring.NotificationChannel) bool {
			isActive := c.Enabled && c.VerificationStatus != "UNVERIFIED"
			return isActive && (c.Name == recipient || c.Type == "email" && strings.EqualFold(c.Labels["email_address"], recipient))
		}); i >= 0 {
			names = append(names, channels[i].Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// listActiveChannels returns the sorted names of the active channels that policies notify.
func listActiveChannels(channels []*monitoring.NotificationChannel, policies ...*monitoring.AlertPolicy) []string {
	var names []string
	for _, policy := range policies {
		names = append(names, policy.NotificationChannels...)
	}
	return resolveRecipients(channels, names)
}

// HasActiveChannel reports whether one of the named channels is active or, if names
// is empty, whether curfew's alert policies notify an active channel.
func (in *Inspector) HasActiveChannel(ctx context.Context, names ...string) (bool, error) {
	channels, err := in.listChannels(ctx)
	if in.isAPIDisabled(err) {
		return false, nil
	} else if err != nil || len(names) > 0 {
		return len(resolveRecipients(channels, names)) > 0, err
	}
	policies, err := in.listManagedPolicies(ctx)
	return len(listActiveChannels(channels, policies...)) > 0, err
}

func (in *Inspector) checkRecipient(ctx context.Context, recipient string) CheckResult {
	channels, err := in.listChannels(ctx)
	if err == nil && len(resolveRecipients(channels, []string{recipient})) > 0 {
		return CheckResult{}
	}
	var fix []gcloud.Command
	if strings.Contains(recipient, "@") {
		channel := &monitoring.NotificationChannel{
			Type: "email", DisplayName: "curfew: " + recipient, Enabled: true,
			Labels: map[string]string{"email_address": recipient}, UserLabels: map[string]string{managedLabel: "recipient"},
		}
		// Channel commands require gcloud's beta component, which many installations lack.
		fix = append(fix, in.newCommand("beta monitoring channels create", "--channel-content="+encodeJSON(channel)).WithAPICall(func(ctx context.Context) error {
			return getError(in.clients.monitoring.Projects.NotificationChannels.Create(in.formatName(), channel).Context(ctx).Do())
		}))
	}
	if err != nil {
		return classifyReadError(err, fix...)
	}
	return newFailure("has no active notification channel", fix...)
}
