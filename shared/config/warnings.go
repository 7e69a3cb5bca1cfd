package config

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
)

// ListWarnings returns the conditions of a valid config that require attention at now.
func (c *Config) ListWarnings(now time.Time) []string {
	warnings := c.listInstanceConflicts()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Schedules)), func(name string) bool { return !c.Schedules[name].HasCalendar() })
	if len(names) > 0 && now.Year() >= schedule.LastCalendarYear-1 {
		warnings = append(warnings, fmt.Sprintf("public_holidays has no dates after %d, so later holidays are working days (schedules: %s): upgrade curfew, or list the dates under holidays",
			schedule.LastCalendarYear, format.JoinTruncated(names, 10, ", ")))
	}
	return warnings
}

// listInstanceConflicts returns a warning for each database and VM that several targets name.
func (c *Config) listInstanceConflicts() (warnings []string) {
	for _, index := range []resourceIndex[Instance]{c.index.databases, c.index.vms} {
		for _, project := range index.listProjects() {
			instances, _ := listNamedInstances(index[project])
			for _, instance := range instances {
				if conflict := c.selectInstance(index[project], instance, nil).Conflict; conflict != nil && len(warnings) < maxWarnings {
					warnings = append(warnings, fmt.Sprintf("an instance never sleeps, because %v", conflict))
				}
			}
		}
	}
	return warnings
}

const (
	// shortSleep is the duration below which a sleep is mostly draining and
	// restarting. With the default lead, it corresponds to a gap of one hour between windows.
	shortSleep = time.Hour - schedule.DefaultLead
	// maxSearchDays bounds the search for short sleeps, summed over all schedules.
	maxSearchDays = 100 * 366
	// maxWarnings bounds each list of warnings.
	maxWarnings = 100
)

// ListScheduleWarnings returns the settings of schedules that are valid but probably
// unintended, in the year after now, or in a shorter period if there are more than 100 schedules.
func (c *Config) ListScheduleWarnings(now time.Time) (warnings []string) {
	searchEnd := now.AddDate(0, 0, max(7, maxSearchDays/max(100, len(c.Schedules))))
	addWarningf := func(format string, args ...any) {
		if len(warnings) < maxWarnings {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Schedules)) {
		s := c.Schedules[name]
		if problem, minSleep := findShortSleep(s, now, searchEnd); problem != "" {
			addWarningf(`schedule %q %s: set "min_sleep: %s" to stay awake`, name, problem, minSleep)
		}
		if !s.IsSleepOnly() && s.NextWake(now).IsZero() && s.GetSpan(now, now).Phase == schedule.Asleep {
			addWarningf("schedule %q has no future window, so its targets wake only on request: add a window, or use sleep_at", name)
		}
		for _, dates := range s.ListIneffectiveWorkingDays() {
			addWarningf(`working day %[2]s of schedule %[1]q has no effect, because it is not a public holiday on which a window starts: to run on that date, add a window such as "%[2]s 09:00-19:00" to awake`, name, dates)
		}
	}
	isChecked := map[*schedule.Schedule]bool{}
	for _, target := range c.Targets {
		if union := target.Schedule; union != target.OwnSchedule && !isChecked[union] {
			isChecked[union] = true
			if problem, minSleep := findShortSleep(union, now, searchEnd); problem != "" {
				addWarningf(`with the schedules of its namespaces, the target at line %d %s: set "min_sleep: %s" on schedule %q to stay awake`, target.Line, problem, minSleep, union.Name)
			}
		}
	}
	return warnings
}

// findShortSleep describes the first sleep of s in (from, to) that is shorter than shortSleep, and
// returns a min_sleep that prevents it. The problem is empty if there is none, or if s sets min_sleep.
func findShortSleep(s *schedule.Schedule, from, to time.Time) (problem, minSleep string) {
	if s.IsSleepOnly() || s.GetMinSleep() > 0 {
		return "", ""
	}
	for start := s.NextSleep(from); !start.IsZero() && start.Before(to); start = s.NextSleep(start) {
		end := s.NextWake(start)
		if end.IsZero() || end.Sub(start) >= shortSleep {
			continue
		}
		gap := s.GetSpan(end, end).ReadyBy.Sub(start)
		problem = fmt.Sprintf("sleeps for only %s in a gap of %s between windows, next on %s",
			format.FormatDuration(end.Sub(start)), format.FormatDuration(gap), start.In(s.Location()).Format("Mon 2 Jan 2006 15:04 MST"))
		return problem, format.FormatDuration(gap.Truncate(time.Hour) + time.Hour)
	}
	return "", ""
}
