package console_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var timelineEntry = regexp.MustCompile(`<li>((?:Awake|Asleep|Late|Planned)[^<]*)</li>`)

func TestTimelineShowsTransitionsHoldsAndHolidays(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.Cloud.Advance(90 * time.Minute)
	env.sendRequest(member, `{"action":"wake","cluster":"dev","until":"2027-03-22T22:00:00Z"}`)
	env.Cloud.AdvanceTo(time.Date(2027, time.March, 22, 20, 0, 0, 0, time.UTC))

	var actual []string
	for _, match := range timelineEntry.FindAllStringSubmatch(env.getPage(member, "/targets/"+paymentsCluster), -1) {
		actual = append(actual, match[1])
	}
	expected := []string{
		"Awake, Mon 15 Mar 00:00 to today 20:02",
		"Awake, Mon 15 Mar 00:00 to today 20:02", // continues in the second row
		"Asleep, today 20:02 to today 20:32",
		"Awake, today 20:32 to today 21:00",
		"Planned: awake, today 21:00 to today 23:00",
		"Planned: asleep, today 23:00 to tomorrow 06:45",
		"Planned: awake, tomorrow 06:45 to tomorrow 20:00",
		"Planned: asleep, tomorrow 20:00 to Wed 06:45",
		"Planned: awake, Wed 06:45 to Wed 20:00",
		"Planned: asleep, Wed 20:00 to Thu 06:45",
		"Planned: awake, Thu 06:45 to Thu 20:00",
		"Planned: asleep, Thu 20:00 to Tue 30 Mar 06:45", // Easter
		"Awake outside the schedule, today 20:32 to today 21:00",
		"Planned: awake outside the schedule, today 21:00 to today 23:00",
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("timeline (-expected +actual):\n%s", diff)
	}
}
