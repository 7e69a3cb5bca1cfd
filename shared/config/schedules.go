package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
)

// maxMinSleep limits min_sleep: no weekly schedule has a longer gap.
const maxMinSleep = 7 * 24 * time.Hour

// definitionNamePattern matches the name of a schedule or a team.
var definitionNamePattern = newNamePattern(`^[\pL\pN][\pL\pN _./+-]*$`)

// scheduleReader builds each schedule once, on first use, so that any_of can
// refer to a schedule that is defined later in the file.
type scheduleReader struct {
	*validator
	names       []string
	definitions map[string]entry
	built       map[string]*schedule.Schedule // the value is nil for an invalid schedule
	anyOfStack  []string                      // the any_of schedules being built, for cycle detection
	zones       map[string]*time.Location
	calendars   map[string]*schedule.Calendar
}

func readSchedules(v *validator, node *yaml.Node) *scheduleReader {
	r := &scheduleReader{
		validator:   v,
		definitions: map[string]entry{},
		built:       map[string]*schedule.Schedule{},
		zones:       map[string]*time.Location{},
		calendars:   map[string]*schedule.Calendar{},
	}
	entries, _ := v.readEntries(node, "schedules")
	for _, e := range entries {
		name := e.key.Value
		if !definitionNamePattern.isMatch(name) {
			v.addErrorf(e.key, `invalid schedule name %q: use up to 63 letters, digits, "-" and "_"`, name)
		}
		r.names, r.definitions[name] = append(r.names, name), e
	}
	for _, name := range r.names {
		r.getSchedule(name)
	}
	return r
}

// resolveReference returns the schedule whose name is the value of node, or nil on error.
func (r *scheduleReader) resolveReference(node *yaml.Node, fieldName string) *schedule.Schedule {
	name, ok := r.readString(node, fieldName)
	switch {
	case !ok:
	case r.definitions[name].key == nil:
		r.addErrorf(node, "unknown schedule %q: %s", name, r.suggestName(name, "schedules", r.names))
	case slices.Contains(r.anyOfStack, name):
		cycle := slices.Concat(r.anyOfStack[slices.Index(r.anyOfStack, name):], []string{name})
		r.addErrorf(node, "any_of has the cycle %q: remove one of these references", strings.Join(cycle, " -> "))
	case len(r.anyOfStack) > maxDepth:
		r.addErrorf(node, "any_of is nested through more than %d schedules that are defined later in the file: list the awake schedules directly", maxDepth)
	default:
		return r.getSchedule(name)
	}
	return nil
}

func (r *scheduleReader) getSchedule(name string) *schedule.Schedule {
	built, ok := r.built[name]
	if !ok {
		built = r.readSchedule(r.definitions[name])
		r.built[name] = built
	}
	return built
}

func (r *scheduleReader) readSchedule(e entry) *schedule.Schedule {
	f, ok := r.readFields(e.value, scheduleSection)
	if !ok {
		return nil
	}
	kinds := slices.DeleteFunc([]string{"awake", "sleep_at", "any_of"}, func(key string) bool { return !f.hasKey(key) })
	switch {
	case len(kinds) == 0:
		r.addErrorf(e.key, `schedule %q requires one of awake, sleep_at or any_of, as in awake: ["Mon-Fri 07:00-20:00"]`, e.key.Value)
	case len(kinds) > 1:
		r.addErrorf(f[kinds[1]].key, "a schedule cannot have both %s and %s: remove one", kinds[0], kinds[1])
	case kinds[0] == "any_of":
		return r.readAnyOf(e.key, f)
	case kinds[0] == "sleep_at":
		return r.readSleepAt(e.key, f)
	}
	return r.readAwake(e.key, f)
}

func (r *scheduleReader) readAwake(name *yaml.Node, f fields) *schedule.Schedule {
	r.rejectEmptyValue(f, "awake", `add a window, such as "Mon-Fri 07:00-20:00"; for a cluster that wakes only on request, use sleep_at`)
	spec := schedule.Spec{
		Location: r.readTimeZone(name, f),
		Awake:    r.readList(f["awake"].value, "awake", schedule.ParseWindow),
		Holidays: r.readList(f["holidays"].value, "holidays", schedule.ParseDateRange),
		Lead:     schedule.DefaultLead,
	}
	spec.Calendar, _ = r.readValue(f["public_holidays"].value, "public_holidays", memoizeLoader(r.calendars, schedule.LoadCalendar))
	if lead, ok := r.readValue(f["lead"].value, "lead", parseLead); ok {
		spec.Lead = lead
	}
	spec.WorkingDays = r.readWorkingDays(f, schedule.NewDateSet(spec.Holidays))
	minSleep, _ := r.readDuration(f, "min_sleep", maxMinSleep)
	if count := len(slices.DeleteFunc(slices.Clone(spec.Awake), schedule.Window.IsWeekly)); count > schedule.MaxIrregularWindows {
		r.addErrorf(f["awake"].key, "awake has %d month rules and dated windows, and the limit is %d: remove past dates, or use ranges", count, schedule.MaxIrregularWindows)
	}
	if spec.Location == nil || len(spec.Awake) == 0 {
		return nil
	}
	return schedule.New(name.Value, spec).WithMinSleep(minSleep)
}

func (r *scheduleReader) readWorkingDays(f fields, holidays schedule.DateSet) []schedule.DateRange {
	if !f.hasKey("public_holidays") {
		r.rejectKeys(f, `without public_holidays: to run on an additional date, add a window such as "2027-10-09 09:00-19:00" to awake`, "working_days")
	}
	return r.readList(f["working_days"].value, "working_days", func(text string) (schedule.DateRange, error) {
		dates, err := schedule.ParseDateRange(text)
		if err == nil && holidays.Overlaps(dates) {
			err = fmt.Errorf("working day %s is also listed under holidays: remove it from one of them", dates)
		}
		return dates, err
	})
}

func (r *scheduleReader) readSleepAt(name *yaml.Node, f fields) *schedule.Schedule {
	r.rejectKeys(f, "with sleep_at, which never wakes a cluster: remove it, or use awake", "holidays", "public_holidays", "working_days", "lead", "min_sleep")
	r.rejectEmptyValue(f, "sleep_at", `add a time, such as "Mon-Sun 20:00"`)
	location := r.readTimeZone(name, f)
	sleepTimes := r.readList(f["sleep_at"].value, "sleep_at", schedule.ParseWeeklyTime)
	if location == nil || len(sleepTimes) == 0 {
		return nil
	}
	return schedule.NewSleepOnly(name.Value, location, sleepTimes...)
}

func (r *scheduleReader) readAnyOf(name *yaml.Node, f fields) *schedule.Schedule {
	r.rejectKeys(f, "with any_of: set it on each member schedule", "timezone", "holidays", "public_holidays", "working_days", "lead")
	r.rejectEmptyValue(f, "any_of", "list the schedules to combine")
	r.anyOfStack = append(r.anyOfStack, name.Value)
	var members []*schedule.Schedule
	for _, item := range listItems(f["any_of"].value) {
		if member := r.resolveReference(item, "an item of any_of"); member != nil {
			members = append(members, member)
		}
	}
	r.anyOfStack = r.anyOfStack[:len(r.anyOfStack)-1]
	minSleep, _ := r.readDuration(f, "min_sleep", maxMinSleep)
	if len(members) == 0 {
		return nil
	}
	combined, err := schedule.NewAnyOf(name.Value, members...)
	if err != nil {
		r.addErrorf(f["any_of"].value, "%v", err)
		return nil
	}
	return combined.WithMinSleep(minSleep)
}

func (r *scheduleReader) readTimeZone(name *yaml.Node, f fields) *time.Location {
	if !f.hasKey("timezone") {
		r.addErrorf(name, `schedule %q has no timezone: add one, as in "timezone: Europe/Berlin"`, name.Value)
	}
	if node := f["timezone"].value; node != nil && isNull(node) {
		r.rejectEmptyValue(f, "timezone", "use an IANA name, such as Europe/Berlin or UTC")
		return nil
	}
	location, _ := r.readValue(f["timezone"].value, "timezone", memoizeLoader(r.zones, schedule.LoadZone))
	return location
}

func parseLead(text string) (time.Duration, error) {
	lead, err := format.ParseDuration(text)
	if lead > schedule.MaxLead {
		return 0, fmt.Errorf("lead %q is longer than %s: start the window earlier instead", text, format.FormatDuration(schedule.MaxLead))
	}
	return lead, err
}

// memoizeLoader wraps load so that its results are stored in cache and shared between schedules.
func memoizeLoader[T any](cache map[string]*T, load func(string) (*T, error)) func(string) (*T, error) {
	return func(name string) (_ *T, err error) {
		if cache[name] == nil {
			cache[name], err = load(name)
		}
		return cache[name], err
	}
}
