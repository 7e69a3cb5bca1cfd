package notify

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/api/option"
	"google.golang.org/api/secretmanager/v1"

	"example.com/curfew/shared/deployment"
)

const postTimeout = 5 * time.Second

// Endpoints are the settings that differ between Google Cloud and the emulator.
type Endpoints struct {
	SecretManager []option.ClientOption
	IsAllowedURL  func(webhook *url.URL) bool
}

// getTeamSecret returns the resource name of the secret version that holds the URL of a team's webhook.
func getTeamSecret(project deployment.Project, webhook string) string {
	return "projects/" + string(project) + "/secrets/curfew-webhook-" + webhook + "/versions/latest"
}

// getSecret returns the secret of the named webhook, or of the deployment's if webhook is empty.
// The result is empty if the deployment has no webhook.
func (n Notifier) getSecret(webhook string) string {
	if webhook == "" {
		return n.Secret
	}
	return getTeamSecret(n.Project, webhook)
}

// postMessage posts text to the webhook whose URL is in secret. The URL is a credential,
// so errors never contain it, and do not wrap a transport error or a response that could.
func (n Notifier) postMessage(ctx context.Context, secret, text string) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	webhookURL, err := n.readWebhookURL(ctx, secret)
	if err != nil {
		return err
	}
	body, err := json.Marshal(struct {
		Text string `json:"text"` // the only field that both Slack and Google Chat accept
	}{text})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhookURL, bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("secret %s does not contain a valid URL", secret)
	}
	request.Header.Set("Content-Type", "application/json; charset=UTF-8")
	// The client for Google APIs would send Google credentials to the webhook.
	client := http.Client{Transport: n.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("webhook request timed out after %s: %w", postTimeout, context.DeadlineExceeded)
	}
	if err != nil {
		return fmt.Errorf("webhook is unreachable: check the URL in secret %s", secret)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("webhook returned %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

// readWebhookURL reads the secret on every call, so that a rotation needs no redeployment.
func (n Notifier) readWebhookURL(ctx context.Context, secret string) (string, error) {
	if !strings.HasPrefix(secret, "projects/") {
		// The value may be the webhook URL itself, so the error omits it.
		return "", fmt.Errorf("%s must have the form projects/PROJECT/secrets/NAME/versions/latest", SecretVariable)
	}
	secrets, err := secretmanager.NewService(ctx, n.SecretManager...)
	if err != nil {
		return "", fmt.Errorf("creating the Secret Manager client: %w", err)
	}
	version, err := secrets.Projects.Secrets.Versions.Access(secret).Context(ctx).Do()
	if err != nil {
		return "", fmt.Errorf("reading secret %s: %w", secret, err)
	}
	var data []byte
	if version.Payload != nil {
		data, _ = base64.StdEncoding.DecodeString(version.Payload.Data) // a partial result fails the validation below
	}
	webhookURL := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if parsed, err := url.Parse(webhookURL); err != nil || !n.IsAllowedURL(parsed) {
		return "", fmt.Errorf("secret %s must contain only the webhook's https URL (with the emulator: an http URL on loopback)", secret)
	}
	return webhookURL, nil
}
