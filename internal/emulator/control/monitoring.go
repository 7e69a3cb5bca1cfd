package control

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	logCondition   = "conditions.0.conditionMatchedLog.filter"
	queryCondition = "conditions.0.conditionPrometheusQueryLanguage"
	rateLimit      = "alertStrategy.notificationRateLimit.period"
)

// absenceQuery is the only supported PromQL query: a log-based counter has not increased.
var absenceQuery = regexp.MustCompile(`^absent\(sum\(increase\(logging_googleapis_com:user_(\w+)\{monitored_resource="(\w+)"\}\[(\d+[smh])\]\)\) > 0\)$`)

// Notification is the message that an alert policy sends when an incident opens.
type Notification struct {
	Time   time.Time
	Policy string   // the policy's display name
	To     []string // the addresses of its enabled channels
}

type incident struct {
	firstMatch, lastMatch time.Time // when the condition first and last matched
	open                  bool
}

// ListNotifications returns the notifications that the alert policies have sent.
func (p *Plane) ListNotifications() (items []Notification) {
	p.withLock(func() { items = slices.Clone(p.notifications) })
	return items
}

func (p *Plane) routeMonitoring() {
	const project = "/monitoring/v3/projects/{project}"
	p.routeCollection(collection{
		path: project + "/notificationChannels", permission: "monitoring.notificationChannels",
		validate: func(c *call, r Resource) (Resource, error) {
			if r["type"] != "email" || !strings.Contains(r.GetString("labels.email_address"), "@") {
				return nil, newInvalidError("The channel is invalid or unsupported: the emulator supports only e-mail.")
			}
			return r.withField("name", c.name).withDefaults(Resource{"enabled": true}), nil
		},
		remove: func(c *call, _ Resource) (any, error) {
			for _, policy := range p.listChildren("projects/" + c.project + "/alertPolicies") {
				channels, _ := policy["notificationChannels"].([]any)
				if i := slices.Index(channels, any(c.name)); i >= 0 && !strings.EqualFold(c.query.Get("force"), "true") {
					return nil, newInvalidError("The channel is in use by %s.", policy["name"])
				} else if i >= 0 {
					p.putResource(policy.GetString("name"), policy.withField("notificationChannels", slices.Delete(slices.Clone(channels), i, i+1)))
				}
			}
			p.deleteResource(c.name)
			return Resource{}, nil
		},
	})
	p.routeCollection(collection{path: project + "/alertPolicies", permission: "monitoring.alertPolicies", validate: p.acceptPolicy})
}

func (p *Plane) acceptPolicy(c *call, r Resource) (Resource, error) {
	for _, channel := range r.GetStrings("notificationChannels") {
		if p.GetResource(channel) == nil {
			return nil, newInvalidError("The notification channel %s does not exist.", channel)
		}
	}
	query := absenceQuery.FindStringSubmatch(r.GetString(queryCondition + ".query"))
	switch filter := r.GetString(logCondition); {
	case r.GetString("combiner") == "" || r.Get("conditions.1") != nil || filter == "" && query == nil:
		return nil, newInvalidError("The policy is invalid or unsupported: the emulator supports one log-match or counter-absence condition.")
	case (filter != "") != (r.GetString(rateLimit) != ""):
		return nil, newInvalidError("A notification rate limit is required for a log-based policy, and allowed for no other.")
	case filter != "":
		if _, err := parseFilter(filter); err != nil {
			return nil, err
		}
	case r.Get(queryCondition+".disableMetricValidation") != true && len(p.listMetricPoints(c.project, query[1])) == 0:
		return nil, newInvalidError("The following PromQL metric(s) are invalid: %s. A new metric can take 10 minutes to become available.", query[1])
	}
	if name := c.name; p.GetResource(name) == nil {
		p.cloud.RunAt(p.cloud.Now().Add(time.Minute), func() { p.evaluatePolicy(name) })
	}
	return r.withField("name", c.name).withDefaults(Resource{"enabled": true}), nil
}

func (p *Plane) listMetricPoints(project, metric string) (items []metricPoint) {
	p.withLock(func() { items = p.metricPoints["projects/"+project+"/metrics/"+metric] })
	return items
}

// evaluatePolicy runs every minute while the policy exists.
func (p *Plane) evaluatePolicy(name string) {
	now, policy := p.cloud.Now(), p.GetResource(name)
	if policy == nil {
		return
	}
	p.cloud.RunAt(now.Add(time.Minute), func() { p.evaluatePolicy(name) })
	query := absenceQuery.FindStringSubmatch(policy.GetString(queryCondition + ".query"))
	if query == nil {
		return
	}
	delay := p.getBehavior().MetricDelay
	hasIncreased, window := false, parseDuration(query[3])
	for _, count := range slices.Backward(p.listMetricPoints(p.getResourceProject(name), query[1])) {
		if now.Sub(count.at) > window {
			break
		}
		hasIncreased = hasIncreased || count.resourceType == query[2] && now.Sub(count.at) >= delay
	}
	p.updateIncident(policy, now, func(in *incident) bool {
		if hasIncreased {
			*in = incident{}
			return false
		}
		in.firstMatch = cmp.Or(in.firstMatch, now)
		return now.Sub(in.firstMatch) >= parseDuration(policy.GetString(queryCondition+".duration"))
	})
}

// handleLogMatch opens an incident unless one is open. Only a new incident sends a notification.
func (p *Plane) handleLogMatch(policy Resource, now time.Time) {
	p.updateIncident(policy, now, func(in *incident) bool {
		in.open = now.Sub(in.lastMatch) < cmp.Or(parseDuration(policy.GetString("alertStrategy.autoClose")), 7*24*time.Hour)
		in.lastMatch = now
		return true
	})
}

// updateIncident opens the policy's incident and sends a notification if firing, which
// runs with mu held, returns true and the incident is not open.
func (p *Plane) updateIncident(policy Resource, now time.Time, firing func(*incident) bool) {
	p.withLock(func() {
		in := cmp.Or(p.incidents[policy.GetString("name")], &incident{})
		p.incidents[policy.GetString("name")] = in
		if policy["enabled"] != true || !firing(in) || in.open {
			return
		}
		in.open = true
		sent := Notification{Time: now, Policy: policy.GetString("displayName")}
		for _, name := range policy.GetStrings("notificationChannels") {
			if channel := p.resources[name]; channel["enabled"] == true {
				sent.To = append(sent.To, channel.GetString("labels.email_address"))
			}
		}
		p.notifications = append(p.notifications, sent)
	})
}

func parseDuration(text string) time.Duration {
	d, _ := time.ParseDuration(text) // an empty string is zero
	return d
}
