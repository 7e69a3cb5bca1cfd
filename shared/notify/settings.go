package notify

import (
	"fmt"
	"net/http"
	"strings"

	"example.com/curfew/shared/deployment"
)

// Environment variables that configure notifications.
const (
	SecretVariable = "CURFEW_WEBHOOK_SECRET"
	LevelVariable  = "CURFEW_NOTIFY"
)

// Settings selects the deployment's webhook and its notifications. With the zero value, only teams' webhooks are used.
type Settings struct {
	// Secret is the resource name of the secret version that holds the webhook's URL.
	Secret string
	// All enables summaries of sleeps and wakes in addition to alerts.
	All bool
	// ConsoleURL is the base of the links in a warning. It is empty if no console is deployed.
	ConsoleURL string
	// Transport, if set, is the HTTP transport for webhook requests.
	Transport http.RoundTripper
}

// LoadSettings reads the environment variables. On error it still returns settings
// that post alerts, so that a typo in LevelVariable does not disable them.
func LoadSettings(getenv func(string) string) (Settings, error) {
	level := getenv(LevelVariable)
	settings := Settings{Secret: getenv(SecretVariable), All: level == "all", ConsoleURL: strings.TrimSuffix(getenv(deployment.ConsoleURLVariable), "/")}
	if level != "" && level != "problems" && level != "all" {
		return settings, fmt.Errorf("invalid %s %q: expected problems or all", LevelVariable, level)
	}
	return settings, nil
}
