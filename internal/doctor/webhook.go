package doctor

import (
	"context"
	"encoding/base64"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/gcloud"
	"example.com/curfew/shared/gcp"
)

func (in *Inspector) formatWebhookVersionName() string {
	return in.formatName("secrets", deploy.WebhookSecret, "versions", "latest")
}

func (in *Inspector) listWebhookChecks() []Check {
	if in.WebhookEvents == "" {
		return nil
	}
	return []Check{{"secret " + deploy.WebhookSecret, in.checkWebhookSecret}}
}

func (in *Inspector) checkWebhookSecret(ctx context.Context) CheckResult {
	addVersion := in.newAddVersionCommand(deploy.WebhookSecret, in.WebhookURL)
	if err := in.getSecret(ctx, deploy.WebhookSecret); err != nil {
		return classifyReadError(err, in.newSecretCreateCommand(deploy.WebhookSecret), addVersion)
	}
	if result := in.checkLatestVersion(ctx, deploy.WebhookSecret, addVersion); result.Status != "" || in.WebhookURL == "" {
		return result
	}
	stored, err := in.clients.secretManager.Projects.Secrets.Versions.Access(in.formatWebhookVersionName()).Context(ctx).Do()
	if err != nil {
		return classifyReadError(err, addVersion)
	} else if getOrZero(stored.Payload).Data != base64.StdEncoding.EncodeToString([]byte(in.WebhookURL)) {
		return newFailure("stored URL differs from --webhook-file", addVersion)
	}
	return CheckResult{}
}

func (in *Inspector) getSecret(ctx context.Context, name string) error {
	return getError(in.clients.secretManager.Projects.Secrets.Get(in.formatName("secrets", name)).Context(ctx).Do())
}

func (in *Inspector) newSecretCreateCommand(name string) gcloud.Command {
	return in.newCommand("secrets create", name, "--replication-policy=user-managed", "--locations="+in.Region)
}

func (in *Inspector) newAddVersionCommand(name, url string) gcloud.Command {
	command := in.newCommand("secrets versions add", name, "--data-file=-")
	command.SecretInput = &url
	return command
}

func (in *Inspector) checkLatestVersion(ctx context.Context, name string, addVersion gcloud.Command) CheckResult {
	version, err := in.clients.secretManager.Projects.Secrets.Versions.Get(in.formatName("secrets", name, "versions", "latest")).Context(ctx).Do()
	if err != nil && !gcp.IsNotFound(err) {
		return classifyReadError(err, addVersion)
	} else if getOrZero(version).State != "ENABLED" {
		return newFailure("latest version is missing or not enabled", addVersion)
	}
	return CheckResult{}
}

func (in *Inspector) listTeamSecrets() (names []string) {
	for _, webhook := range in.Needs.TeamWebhooks {
		names = append(names, deploy.GetTeamSecretName(webhook))
	}
	return names
}

// checkTeamSecret checks only that the secret exists. The team adds the URL, which checkTeamWebhook checks.
func (in *Inspector) checkTeamSecret(ctx context.Context, name string) CheckResult {
	if err := in.getSecret(ctx, name); err != nil {
		return classifyReadError(err, in.newSecretCreateCommand(name))
	}
	return CheckResult{}
}

func (in *Inspector) checkTeamWebhook(ctx context.Context, name string) CheckResult {
	return in.checkLatestVersion(ctx, name, in.newAddVersionCommand(name, ""))
}
