package scenario

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

// officeHours is a schedule that is evaluated independently of the schedule package.
type officeHours struct {
	zone, projects      string
	offset              time.Duration // from UTC, in January
	openHour, closeHour int
	holiday             int // day of the month
}

func (o officeHours) isOpen(t time.Time) bool {
	t = t.UTC().Add(o.offset)
	return t.Weekday() != time.Saturday && t.Weekday() != time.Sunday && t.Day() != o.holiday && o.openHour <= t.Hour() && t.Hour() < o.closeHour
}

func TestWeekOfSixtyClusters(t *testing.T) {
	t.Parallel()
	const held, unselected = "team-01/europe-west3-a/dev-1", "team-01/europe-west3-a/prod"
	clusters, projects := newFleet(12, 5)
	offices := []officeHours{
		{"Europe/Berlin", strings.Join(projects[:4], ", "), time.Hour, 7, 20, 6},
		{"America/New_York", strings.Join(projects[4:8], ", "), -5 * time.Hour, 8, 19, 29},
		{"Asia/Kolkata", strings.Join(projects[8:], ", "), 330 * time.Minute, 9, 21, 26},
	}
	schedules, targets := "version: 1\nschedules:\n", "targets:\n"
	for i, o := range offices {
		schedules += fmt.Sprintf("  s%d: {timezone: %s, awake: Mon-Fri %d:00-%d:00, holidays: [2027-01-%02d]}\n", i, o.zone, o.openHour, o.closeHour, o.holiday)
		targets += fmt.Sprintf("- {projects: [%s], labels: {env: dev}, schedule: s%d}\n", o.projects, i)
	}
	all := slices.Concat(clusters, []emulator.Cluster{emulator.NewCluster(unselected, emulator.NewPool("main", 3)).WithLabel("env", "prod")})
	runScenario(t, envOptions{clusters: all, config: schedules + targets, fastOperations: true}, func(env *testEnv) {
		// Drop two of every three ticks, and up to a fifth of the remainder.
		env.Cloud.SetTickFilter(func(job string, at time.Time) bool {
			h := fnv.New32a()
			fmt.Fprint(h, job, at.Unix())
			return at.Minute()%3 == 0 && (h.Sum32()%5 != 0 || at.Minute()%9 == 0)
		})
		holdFrom := findNextTime("Thu 23:00")
		env.Cloud.RunAt(holdFrom, func() { _, _ = env.Publish(deployment.ScaleUp, `{"cluster":"`+held+`","for":"4h"}`) })
		const tolerance = 15 * time.Minute // covers the lead and the duration of a sleep
		for end := time.Now().Add(7 * 24 * time.Hour); time.Now().Before(end) && !env.Failed(); {
			time.Sleep(10 * time.Minute)
			now := time.Now()
			for i, c := range clusters {
				o, running := offices[i/20], env.Cloud.CountRunningNodes(c.FullName())
				isHeld := func(from, to time.Duration) bool {
					return i == 0 && now.After(holdFrom.Add(from)) && now.Before(holdFrom.Add(4*time.Hour+to))
				}
				mustRun := o.isOpen(now) || isHeld(time.Minute, 0)
				mayRun := mustRun || o.isOpen(now.Add(tolerance)) || o.isOpen(now.Add(-tolerance)) || isHeld(0, tolerance)
				if mustRun && running != 3 || !mayRun && running != 0 {
					env.Errorf("at %s, %s runs %d nodes", now.UTC(), c.FullName(), running)
				}
			}
		}
		for _, write := range env.Cloud.GetHistory().Writes {
			if strings.HasSuffix(write.Cluster, "/prod") {
				env.Errorf("%s was written to", write.Resource)
			}
		}
		env.expectEachChangeRecordedOnce()
	})
}

func TestIdleTickReadsOnlyListings(t *testing.T) {
	t.Parallel()
	clusters, projects := newFleet(20, 50)
	runScenario(t, envOptions{clusters: clusters, config: newLabelConfig("", projects...)}, func(env *testEnv) {
		env.advanceUntil("Mon 12:02")
		for _, f := range []deployment.Function{deployment.ScaleDown, deployment.ScaleUp} {
			before := maps.Clone(env.Cloud.GetCallCounts())
			env.publishMessage(f, deployment.TickPayload)
			time.Sleep(time.Minute)
			calls := map[string]int{}
			for key, n := range env.Cloud.GetCallCounts() {
				if service, _, _ := strings.Cut(key.Method, "."); key.Caller == sandbox.GetServiceAccount(f) {
					calls[service] += n - before[key]
				}
			}
			if calls["container"] != len(projects) || calls["storage"] > 6 || calls["compute"]+calls["pubsub"] > 0 {
				env.Errorf("an idle tick of %s made the calls %v", f, calls)
			}
		}
	})
}

func TestLargeProjectStaysWithinComputeReadQuota(t *testing.T) {
	t.Parallel()
	var pools []emulator.Pool
	for i := range 6 {
		pools = append(pools, emulator.NewPool(fmt.Sprint("pool-", i), 1))
	}
	var clusters []emulator.Cluster
	for i := range 90 {
		clusters = append(clusters, newDevCluster(fmt.Sprint("pay-dev/europe-west3/dev-", i), pools...))
	}
	runScenario(t, envOptions{clusters: clusters, config: newLabelConfig("", "pay-dev"), fastOperations: true}, func(env *testEnv) {
		env.advanceUntil("Mon 12:02")
		env.publishMessage(deployment.ScaleDown, `{"all":true}`)
		time.Sleep(30 * time.Second)
		for _, c := range clusters {
			env.expectPhase(c.FullName(), state.Asleep)
		}
	})
}
