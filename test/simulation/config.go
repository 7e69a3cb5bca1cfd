package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// The label keys that every generated config uses.
const (
	scheduleLabel = "schedule" // selects the cluster; the value is the schedule name
	conflictLabel = "conflict" // selects the cluster with a second entry of equal precedence
	protectLabel  = "protected"
)

// gracePeriod is the grace of every config entry.
const gracePeriod = 20 * time.Minute

// Schedule has one awake window in every [Day].
type Schedule struct {
	Name string
	Zone *time.Location // must have no daylight saving transition during the run
	// WindowStart and WindowEnd are offsets from the start of a Day. A wake starts Lead before WindowStart.
	WindowStart, WindowEnd, Lead time.Duration
	SleepOnly                    bool // sleeps at WindowEnd and never wakes
}

// getNextOccurrence returns the first time after t that is offset past the start of a Day.
func getNextOccurrence(t time.Time, offset time.Duration) time.Time {
	return t.Add(-offset).Truncate(Day).Add(Day + offset)
}

func (s Schedule) getNextSleep(t time.Time) time.Time { return getNextOccurrence(t, s.WindowEnd) }

func (s Schedule) getNextWake(t time.Time) time.Time {
	return getNextOccurrence(t, s.WindowStart-s.Lead)
}

func (s Schedule) isAwakeAt(t time.Time) bool { return s.getNextSleep(t).Before(s.getNextWake(t)) }

// Config is the content of the config object, starting at From.
type Config struct {
	From             time.Time
	Invalid, Missing bool
	Entries          map[string]Entry // keyed by the cluster's full name
}

// Entry is the config entry of one cluster.
type Entry struct {
	Schedule          string // if empty, only requests change the phase
	SkipDrain, DryRun bool
	Pools             map[string]PoolRule
}

// PoolRule holds the options of one pool in an [Entry].
type PoolRule struct {
	Skip, SizeOnly          bool
	NightSize, FallbackSize int
}

func (s *Script) formatConfig(c Config) string {
	var b strings.Builder
	fmt.Fprintf(&b, "version: 1\nprotect: {labels: {%s: \"yes\"}}\nschedules:\n", protectLabel)
	for _, schedule := range s.Schedules {
		fmt.Fprintf(&b, "  %s: {%s}\n", schedule.Name, schedule.formatYAML(s.Start))
	}
	b.WriteString("targets:\n")
	labelEntry := fmt.Sprintf("  - {projects: [%s], grace: %.0fm, labels: {%%s: %%q}, schedule: %%s}\n", strings.Join(s.listProjects(), ", "), gracePeriod.Minutes())
	fmt.Fprintf(&b, labelEntry, conflictLabel, "yes", s.Schedules[0].Name)
	for _, schedule := range s.Schedules {
		fmt.Fprintf(&b, labelEntry, scheduleLabel, schedule.Name, schedule.Name)
	}
	for _, named := range s.Clusters {
		if entry, ok := c.Entries[named.FullName()]; ok {
			fmt.Fprintf(&b, "  - {project: %s, location: %s, cluster: %s, %s}\n", named.Project, named.Location, named.Name, entry.formatYAML())
		}
	}
	if c.Invalid {
		b.WriteString("  - {projects: [typo-dev], labels: {env: dev}, schedule: renamed}\n")
	}
	return b.String()
}

func (s *Script) listProjects() []string {
	projects := map[string]bool{}
	for _, c := range s.Clusters {
		projects[c.Project] = true
	}
	return slices.Sorted(maps.Keys(projects))
}

func (s Schedule) formatYAML(midnight time.Time) string {
	var times []string
	for day := range 24 * time.Hour / Day {
		formatTime := func(offset time.Duration) string { return midnight.Add(day*Day + offset).In(s.Zone).Format("15:04") }
		if s.SleepOnly {
			times = append(times, fmt.Sprintf(`"Mon-Sun %s"`, formatTime(s.WindowEnd)))
		} else {
			times = append(times, fmt.Sprintf(`"Mon-Sun %s-%s"`, formatTime(s.WindowStart), formatTime(s.WindowEnd)))
		}
	}
	if s.SleepOnly {
		return fmt.Sprintf("timezone: %s, sleep_at: [%s]", s.Zone, strings.Join(times, ", "))
	}
	return fmt.Sprintf("timezone: %s, lead: %.0fm, awake: [%s]", s.Zone, s.Lead.Minutes(), strings.Join(times, ", "))
}

func (e Entry) formatYAML() string {
	var pools []string
	for _, name := range slices.Sorted(maps.Keys(e.Pools)) {
		rule := e.Pools[name]
		pools = append(pools, name+": {"+joinOptions(map[string]bool{
			"skip: true":    rule.Skip,
			"restore: size": rule.SizeOnly,
			fmt.Sprint("night_size: ", rule.NightSize):       rule.NightSize > 0,
			fmt.Sprint("fallback_size: ", rule.FallbackSize): rule.FallbackSize > 0,
		})+"}")
	}
	return joinOptions(map[string]bool{
		fmt.Sprintf("grace: %.0fm", gracePeriod.Minutes()): true,
		"schedule: " + e.Schedule:                          e.Schedule != "",
		"drain: skip":                                      e.SkipDrain,
		"dry_run: true":                                    e.DryRun,
		"pools: {" + strings.Join(pools, ", ") + "}":       len(pools) > 0,
	})
}

// joinOptions joins the keys of options whose value is true.
func joinOptions(options map[string]bool) string {
	maps.DeleteFunc(options, func(_ string, isSet bool) bool { return !isSet })
	return strings.Join(slices.Sorted(maps.Keys(options)), ", ")
}
