package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Team is one entry of teams.
type Team struct {
	Name    string
	Members Principals
	Webhook string // NAME in the secret curfew-webhook-NAME; empty for the deployment's webhook
}

// Principals lists accounts and Google groups by email address, sorted and in lowercase.
type Principals struct {
	Emails []string
	Groups []string // without the prefix "group:"
}

// HasEmail reports whether p lists the account directly. Group membership requires a lookup by the caller.
func (p Principals) HasEmail(email string) bool {
	// The pattern comes first, because ToLower maps some non-ASCII letters to ASCII ones.
	return emailPattern.MatchString(email) && slices.Contains(p.Emails, strings.ToLower(email))
}

// GetWebhook returns the webhook name of a team, or "" if the team is unknown or has none.
func (c *Config) GetWebhook(teamName string) string {
	if team := c.Teams[teamName]; team != nil {
		return team.Webhook
	}
	return ""
}

// ListWebhooks returns the sorted, distinct webhook names of all teams.
func (c *Config) ListWebhooks() []string {
	var names []string
	for _, team := range c.Teams {
		if team.Webhook != "" {
			names = append(names, team.Webhook)
		}
	}
	return sortUnique(names)
}

var (
	emailPattern   = regexp.MustCompile(`^[A-Za-z0-9._%+'-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+$`)
	webhookPattern = newNamePattern(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
)

func (v *validator) readTeams(node *yaml.Node) map[string]*Team {
	entries, _ := v.readEntries(node, "teams")
	teams := make(map[string]*Team, len(entries))
	for _, e := range entries {
		name := e.key.Value
		if !definitionNamePattern.isMatch(name) {
			v.addErrorf(e.key, `invalid team name %q: use up to 63 letters, digits, "-" and "_"`, name)
		}
		f, _ := v.readFields(e.value, teamSection)
		teams[name] = &Team{Name: name, Members: v.readPrincipals(f, "members")}
		teams[name].Webhook, _ = v.readValidString(f["webhook"].value, "webhook", validateWebhookName)
	}
	return teams
}

// validateWebhookName does not quote name, because a webhook URL is a secret and validation errors are logged.
func validateWebhookName(name string) error {
	if !webhookPattern.isMatch(name) {
		return errors.New(`webhook must be a name of up to 63 letters, digits, "-" and "_", not a URL: store the URL in the secret curfew-webhook-NAME, and set "webhook: NAME"`)
	}
	return nil
}

func (v *validator) readPrincipals(f fields, key string) (p Principals) {
	for _, item := range listItems(f[key].value) {
		if resolveAlias(item).Kind == yaml.MappingNode {
			v.addErrorf(item, `an item of %s must be a single value, found a mapping: write "group:EMAIL" in quotes, without a space`, key)
			continue
		}
		v.readValidString(item, "an item of "+key, p.addPrincipal)
	}
	return Principals{sortUnique(p.Emails), sortUnique(p.Groups)}
}

// addPrincipal adds EMAIL or group:EMAIL. It also accepts IAM's prefixes for accounts.
func (p *Principals) addPrincipal(text string) error {
	prefix, email, hasPrefix := strings.Cut(text, ":")
	if !hasPrefix {
		prefix, email = "user", text
	}
	switch isValid := emailPattern.MatchString(email); {
	case isValid && prefix == "group":
		p.Groups = append(p.Groups, strings.ToLower(email))
	case isValid && (prefix == "user" || prefix == "serviceAccount"):
		p.Emails = append(p.Emails, strings.ToLower(email))
	default:
		return fmt.Errorf(`%q is not an account or a group: use an email address, as in ana@example.com or "group:payments@example.com"`, text)
	}
	return nil
}

// readTeamReference reads the team key of f, which must name an entry of teams.
func (r targetReader) readTeamReference(f fields) string {
	name, ok := r.readString(f["team"].value, "team")
	if ok && r.teams[name] == nil {
		r.addErrorf(f["team"].value, "unknown team %q: %s", name, r.suggestName(name, "teams", r.teamNames))
	}
	return name
}
