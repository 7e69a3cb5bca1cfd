package control

import (
	"bytes"
	"encoding/json/v2"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/curfew/internal/emulator"
)

// maxLogEntries bounds the memory of a long run. Older entries are dropped.
const maxLogEntries = 10_000

// metricPoint is one increment of a log-based metric.
type metricPoint struct {
	at           time.Time
	resourceType string
}

func (p *Plane) routeLogging() {
	const project = "/logging/v2/projects/{project}"
	parseNamed := func(c *call) (string, Resource) { return c.body.GetString("name"), c.body }
	p.routeCollection(collection{
		path: project + "/sinks", permission: "logging.sinks", parseCreate: parseNamed,
		validate: func(c *call, r Resource) (Resource, error) {
			if !strings.HasPrefix(r.GetString("destination"), "pubsub.googleapis.com/projects/") {
				return nil, newInvalidError("The destination is invalid or unsupported: the emulator supports only topics.")
			}
			_, err := parseFilter(r.GetString("filter"))
			return r.withField("writerIdentity", formatMember(getSinkWriterEmail(c.project))), err
		},
	})
	p.routeCollection(collection{
		path: project + "/metrics", permission: "logging.logMetrics", parseCreate: parseNamed,
		validate: func(_ *call, r Resource) (Resource, error) {
			_, err := parseFilter(r.GetString("filter"))
			return r.withDefaults(Resource{"metricDescriptor.metricKind": "DELTA", "metricDescriptor.valueType": "INT64", "metricDescriptor.unit": "1"}), err
		},
	})
	p.routeMethod("GET "+project+"/locations", "logging.locations.list", func(c *call) (any, error) {
		var locations []Resource
		for _, id := range append(listRegions(), "global", "eu", "us") {
			locations = append(locations, Resource{"name": c.name + "/" + id, "locationId": id})
		}
		return c.buildPage("locations", locations)
	})
	p.routeMethod("POST /logging/v2/entries:list", "", p.listEntries)
}

func getSinkWriterEmail(project string) string {
	return "service-" + emulator.GetProjectNumber(project) + "@gcp-sa-logging" + accountDomain
}

func (p *Plane) listEntries(c *call) (any, error) {
	project := c.body.GetString("resourceNames.0")
	if err := p.cloud.Authorize(c.caller, "logging.logEntries.list", project); err != nil {
		return nil, err
	}
	matches, err := parseFilter(c.body.GetString("filter"))
	if err != nil {
		return nil, err
	}
	var entries []Resource
	p.withLock(func() { entries = slices.Clone(p.entries) })
	entries = slices.DeleteFunc(entries, func(e Resource) bool { return !strings.HasPrefix(e.GetString("logName"), project+"/") || !matches(e) })
	if c.body.GetString("orderBy") == "timestamp desc" {
		slices.Reverse(entries)
	}
	if size, _ := strconv.Atoi(c.body.GetString("pageSize")); size > 0 {
		entries = entries[:min(size, len(entries))]
	}
	return Resource{"entries": entries}, nil
}

// NewLogWriter returns a writer for the standard output of f. Each line becomes a log entry.
// It is not safe for concurrent use.
func (p *Plane) NewLogWriter(f Function) io.Writer { return &output{plane: p, function: f} }

type output struct {
	plane    *Plane
	function Function
	partial  []byte
}

func (o *output) Write(data []byte) (int, error) {
	lines := bytes.Split(append(o.partial, data...), []byte("\n"))
	o.partial = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		entry := Resource{
			"logName": "projects/" + o.function.Project + "/logs/run.googleapis.com%2Fstdout", "timestamp": o.plane.cloud.Now().Format(time.RFC3339Nano),
			"resource": map[string]any{"type": "cloud_run_revision", "labels": map[string]any{"service_name": o.function.Name}},
		}
		var payload map[string]any
		if json.Unmarshal(line, &payload) == nil {
			entry = entry.withField("severity", payload["severity"]).withField("jsonPayload", payload)
		} else {
			entry["textPayload"] = string(line)
		}
		o.plane.ingestEntry(o.function.Project, entry)
	}
	return len(data), nil
}

func (p *Plane) ingestAuditEntry(project string, data []byte) {
	var entry Resource
	if json.Unmarshal(data, &entry) == nil {
		p.ingestEntry(project, entry)
	}
}

// ingestEntry stores entry and evaluates the sinks, metrics and alert policies of project on it.
func (p *Plane) ingestEntry(project string, entry Resource) {
	now, parent := p.cloud.Now(), "projects/"+project
	p.withLock(func() { p.entries = append(p.entries[max(len(p.entries)+1-maxLogEntries, 0):], entry) })
	for _, sink := range p.listChildren(parent + "/sinks") {
		topic := strings.TrimPrefix(sink.GetString("destination"), "pubsub.googleapis.com/")
		if sink["disabled"] != true && p.matchesFilter(sink.GetString("filter"), entry) && p.cloud.Authorize(getSinkWriterEmail(project), "pubsub.topics.publish", topic) == nil {
			data, _ := json.Marshal(entry, json.Deterministic(true))                                                                 // entry was decoded from JSON
			_, _ = p.cloud.Publish(topic, data, map[string]string{"logging.googleapis.com/timestamp": entry.GetString("timestamp")}) // a sink drops entries if its topic does not exist
		}
	}
	for _, name := range p.listChildNames(parent + "/metrics") {
		if p.matchesFilter(p.GetResource(name).GetString("filter"), entry) {
			p.withLock(func() {
				p.metricPoints[name] = append(p.metricPoints[name], metricPoint{now, entry.GetString("resource.type")})
			})
		}
	}
	for _, policy := range p.listChildren(parent + "/alertPolicies") {
		if text := policy.GetString(logCondition); text != "" && p.matchesFilter(text, entry) {
			p.handleLogMatch(policy, now)
		}
	}
}

// matchesFilter reports whether entry matches the filter in text. It caches parsed filters.
func (p *Plane) matchesFilter(text string, entry Resource) bool {
	var f filter
	p.withLock(func() {
		if p.filters[text] == nil {
			p.filters[text], _ = parseFilter(text)
		}
		f = p.filters[text]
	})
	return f != nil && f(entry)
}
