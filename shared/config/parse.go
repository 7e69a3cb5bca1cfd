package config

import (
	"fmt"
	"time"

	"go.yaml.in/yaml/v4"
)

const defaultGrace = time.Hour

// section lists the valid keys of one kind of mapping.
type section struct {
	name string // for error messages
	keys []string
}

var (
	topSection      = section{"the top level", []string{"version", "schedules", "targets", "protect", "teams", "admins"}}
	scheduleSection = section{"a schedule", []string{"timezone", "awake", "sleep_at", "any_of", "holidays", "public_holidays", "working_days", "lead", "min_sleep"}}
	targetSection   = section{"a target", []string{
		"project", "location", "cluster", "projects", "labels", "exclude", "name", "schedule", "pools", "workloads", "namespaces",
		"databases", "vms", "team", "warn_before", "max_hold", "grace", "drain", "dry_run",
	}}
	poolSection             = section{"a pool", []string{"skip", "night_size", "fallback_size", "restore"}}
	protectSection          = section{"protect", []string{"labels"}}
	excludeSection          = section{"exclude", []string{"labels", "names"}}
	workloadsSection        = section{"workloads", []string{"exclude_namespaces", "job_timeout"}}
	namespaceSection        = section{"an entry of namespaces", []string{"names", "labels", "schedule", "team"}}
	instanceSelectorSection = section{"a selector of instances", []string{"labels"}}
	teamSection             = section{"a team", []string{"members", "webhook"}}
)

// Parse parses and validates a YAML or JSON config. A non-nil error is always of type [ValidationErrors].
func Parse(data []byte) (*Config, error) {
	root, err := loadDocument(data)
	if err != nil {
		return nil, err
	}
	v := new(validator)
	top, ok := v.readFields(root, topSection)
	if !ok {
		return nil, v.toError()
	}
	v.checkVersion(root, top)
	schedules, teams := readSchedules(v, top["schedules"].value), v.readTeams(top["teams"].value)
	c := &Config{
		Schedules:     schedules.built,
		Targets:       readTargets(v, top["targets"].value, schedules, teams),
		Teams:         teams,
		Admins:        v.readPrincipals(top, "admins"),
		protectLabels: v.readProtectLabels(top),
	}
	if err := v.toError(); err != nil {
		return nil, err
	}
	c.index = indexTargets(c.Targets)
	return c, nil
}

func (v *validator) checkVersion(root *yaml.Node, top fields) {
	if !top.hasKey("version") {
		v.addErrorf(root, `version is missing: start the config with "version: 1"`)
	}
	v.readValidString(top["version"].value, "version", func(text string) error {
		if text != "1" && text != "1.0" {
			return fmt.Errorf(`unsupported version %q: use "version: 1", or upgrade curfew`, text)
		}
		return nil
	})
}

// readProtectLabels reads protect.labels. A protect section without labels is an error.
func (v *validator) readProtectLabels(top fields) LabelSelector {
	previousErrorCount := v.errorCount
	f, _ := v.readFields(top["protect"].value, protectSection)
	labels := v.readLabelEntries(f["labels"].value, exclusionLabelSyntax)
	if e := top["protect"]; e.value != nil && len(labels) == 0 && v.errorCount == previousErrorCount {
		v.addErrorf(e.key, `protect has no labels and would protect nothing: indent a selector such as "labels: {env: prod}" under protect, or remove protect`)
	}
	return labels
}
