package bench

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

// List prices in USD in us-central1, with no free tier.
const (
	pricePerCPUSecond  = 0.000024
	pricePerGiBSecond  = 0.0000025
	pricePerRequest    = 0.40 / 1e6
	pricePerJob        = 0.10
	pricePerMessageTiB = 40
	pricePerWriteCall  = 0.005 / 1000 // also applies to listings
	pricePerReadCall   = 0.0004 / 1000
	pricePerStoredGB   = 0.020
	pricePerLogGiB     = 0.50
	billingStep        = 100 * time.Millisecond
	// logBytes is the estimated log volume per invocation, including Cloud Run's request log.
	logBytes = 1500
	// workingDayCount is the number of working days in a month of 31 days.
	workingDayCount = 22
)

// instanceSize is a function instance's memory and vCPU allocation.
type instanceSize struct{ mib, cpu float64 }

func (s instanceSize) getPricePerSecond() float64 {
	return s.cpu*pricePerCPUSecond + s.mib/1024*pricePerGiBSecond
}

// dailyUsage is the usage of one emulated day, and the number of such days per month.
type dailyUsage struct {
	usage
	daysPerMonth           float64
	stateBytes, auditBytes int // bytes written
}

func (env testEnv) measureDay(start time.Time, times float64) dailyUsage {
	env.cloud.AdvanceTo(start)
	env.meter.collectUsage()
	env.cloud.Advance(24 * time.Hour)
	d := dailyUsage{usage: env.meter.collectUsage(), daysPerMonth: times}
	for _, write := range env.cloud.GetHistory().Objects {
		if write.Time.Before(start) {
			continue
		}
		n := len(write.Data)
		for key, value := range write.Metadata {
			n += len(key) + len(value)
		}
		if write.Bucket == sandbox.Project.StateBucket() {
			d.stateBytes += n
		} else if write.Bucket == sandbox.Project.AuditBucket() {
			d.auditBytes += n
		}
	}
	return d
}

// computeBilledSeconds sums the invocation durations, assuming that CPU time never overlaps I/O waits.
func (u usage) computeBilledSeconds(s instanceSize, cpuPerCall time.Duration) float64 {
	steps := float64(u.messageCount - len(u.invocations))
	for _, i := range u.invocations {
		steps += math.Ceil((i.getDuration().Seconds() + float64(i.callCount)*cpuPerCall.Seconds()/s.cpu) / billingStep.Seconds())
	}
	return steps * billingStep.Seconds()
}

// lineItem is one item of the monthly bill.
type lineItem struct {
	name        string
	price       float64
	getQuantity func(dailyUsage) float64
}

func listLineItems(s instanceSize, cpuPerCall time.Duration) []lineItem {
	countStorageCalls := func(methods string) func(dailyUsage) float64 {
		return func(d dailyUsage) (n float64) {
			for method := range strings.FieldsSeq(methods) {
				n += float64(d.calls["storage.objects."+method])
			}
			return n
		}
	}
	return []lineItem{
		{"billed seconds", s.getPricePerSecond(), func(d dailyUsage) float64 { return d.computeBilledSeconds(s, cpuPerCall) }},
		{"invocations", pricePerRequest, func(d dailyUsage) float64 { return float64(d.messageCount) }},
		{"storage listings", pricePerWriteCall, countStorageCalls("list")},
		{"storage writes", pricePerWriteCall, countStorageCalls("insert")},
		{"storage reads", pricePerReadCall, countStorageCalls("get")},
		// State versions are retained for 1 month, and audit records for 13 months.
		{"stored MB", pricePerStoredGB / 1000, func(d dailyUsage) float64 { return float64(d.stateBytes+13*d.auditBytes) / 1e6 }},
		{"Pub/Sub MiB, in and out", pricePerMessageTiB / float64(1<<20), func(d dailyUsage) float64 { return 2 * float64(d.messageBytes) / (1 << 20) }},
		{"log MiB", pricePerLogGiB / 1024, func(d dailyUsage) float64 { return float64(d.messageCount) * logBytes / (1 << 20) }},
		{"Scheduler jobs", pricePerJob, func(dailyUsage) float64 { return 2.0 / 31 }},
	}
}

func (i lineItem) computeMonthlyCost(days []dailyUsage) (count, cost float64) {
	for _, d := range days {
		count += d.daysPerMonth * i.getQuantity(d)
	}
	return count, count * i.price
}

// measureCPUPerCall returns a function process's CPU time per API call during an idle tick.
func measureCPUPerCall(t *testing.T, f fleetSpec) time.Duration {
	function := newTestEnv(t, f, alwaysAwakeSchedule, newPastOptions()).serve(getFastTimings()).startInstance(deployment.ScaleUp)
	defer function.stop()
	tick := newMessage(deployment.TickPayload)
	function.handleMessages(tick)
	usage := function.handleMessages(slices.Repeat([]emulator.Message{tick}, 30)...)
	return usage.cpuTime / time.Duration(usage.callCount)
}

// addEnvironments adds ten Deployments to each cluster and, if hasInstances, a database and a VM. It returns the config's targets.
func (env testEnv) addEnvironments(f fleetSpec, hasInstances bool) string {
	var targets strings.Builder
	for _, c := range f.buildClusters() {
		for i := range 10 {
			expectNoError(env.t, env.cloud.GetKubernetes(c.FullName()).Add(kubernetes.NewDeployment(fmt.Sprint("team-", i%2), fmt.Sprint("web-", i), 1)))
		}
		fmt.Fprintf(&targets, "  - project: %s\n    location: %s\n    cluster: %s\n    schedule: office\n    workloads: true\n", c.Project, c.Location, c.Name)
		if hasInstances {
			database, vm := emulator.NewSQLInstance(c.Project+"/"+c.Name), emulator.NewVM(c.Project+"/"+region+"-a/"+c.Name)
			expectNoError(env.t, errors.Join(env.cloud.AddSQLInstances(database), env.cloud.AddVMs(vm)))
			fmt.Fprintf(&targets, "    databases: [%s]\n    vms: [%s]\n", database.FullName(), vm.FullName())
		}
	}
	return targets.String()
}

// measureWeek returns the usage of a Sunday and a Monday. targets is appended to the config, whose label selector has lower precedence.
func (env testEnv) measureWeek(f fleetSpec, targets string) []dailyUsage {
	expectNoError(env.t, env.SetConfig(f.buildConfig(`{timezone: UTC, awake: ["Mon-Fri 07:00-20:00"]}`)+targets))
	// The deployed sink has a narrower filter, so this overestimates the cost.
	for _, project := range f.listProjectIDs() {
		env.cloud.RouteAuditLogs(project, sandbox.Project.Topic(deployment.Audit))
	}
	sunday := env.cloud.Now().Truncate(24*time.Hour).AddDate(0, 0, 1)
	days := []dailyUsage{env.measureDay(sunday, 9), env.measureDay(sunday.AddDate(0, 0, 1), workingDayCount)}
	if slept, asleep := env.getCompletionTime(directionSleep); !asleep || slept.Before(sunday.AddDate(0, 0, 1)) || env.countIdleTargets(state.Asleep) != len(env.originalSettings) {
		env.t.Fatalf("the fleet did not wake and sleep on Monday: its nodes were deleted at %s, and %d clusters are asleep", slept, env.countIdleTargets(state.Asleep))
	}
	return days
}

func TestCost(t *testing.T) {
	skipUnlessSelected(t, groupEmulated)
	f, deployed := newSixPoolSpec().newFleet(60, 12), getInstanceSize(t, deploy.LoadManifest().Limits)
	cpu := measureCPUPerCall(t, f)
	for _, variant := range []struct {
		name, title                string
		hasWorkloads, hasInstances bool
	}{
		{"pools", "node pools only", false, false},
		{"workloads", "each with ten Deployments", true, false},
		{"databases", "each with ten Deployments, a database and a VM", true, true},
	} {
		t.Run(variant.name, func(t *testing.T) {
			table := newTable(t, groupEmulated, "a month of 60 clusters of six pools in 12 projects, "+variant.title)
			var days []dailyUsage
			runInFakeTime(t, f, alwaysAwakeSchedule, emulator.LockPool, func(env testEnv) {
				var targets string
				if variant.hasWorkloads {
					targets = env.addEnvironments(f, variant.hasInstances)
				}
				days = env.measureWeek(f, targets)
			})
			table.addRowf("CPU per call", "%s", cpu.Round(time.Microsecond))
			for _, size := range []instanceSize{deployed, {512, 0.3333}} {
				total := 0.0
				for _, item := range listLineItems(size, cpu) {
					count, cost := item.computeMonthlyCost(days)
					if total += cost; size == deployed {
						table.addRowf(item.name, "%.0f, $%.2f", count, cost)
					}
				}
				if label := fmt.Sprintf("total at %g MiB", size.mib); size == deployed && !variant.hasWorkloads {
					table.addTarget(label, fmt.Sprintf("$%.3f", total), "at most $2", total <= 2)
				} else {
					table.addRowf(label, "$%.2f", total)
				}
			}
		})
	}
}

func TestCostOfConsole(t *testing.T) {
	table := newTable(t, groupTimed, "a month of the console, for 60 targets with a month of records")
	env, size := newMatrixEnv(t, 60), getInstanceSize(t, deploy.LoadManifest().Console.Limits)
	env.addEarlierNights(monthDayCount)
	meter, console, total := newMeter(env.cloud), env.startInstance(deployment.Console), 0.0
	env.sendRequest(console, "GET /", "", "/targets/")
	for _, page := range []struct {
		route      string
		dailyCount float64
	}{
		{"GET /", 480}, // one visible tab for eight hours, which refreshes every minute
		{"GET /targets/TARGET", 200},
		{"GET /history", 10},
		{"GET /savings?days=30", 10},
	} {
		meter.collectUsage()
		usage := console.measureUsage(func() { env.sendRequest(console, page.route, "", "dev-") })
		calls := meter.collectUsage().calls
		billedSeconds := math.Ceil((usage.wallTime.Seconds()+usage.cpuTime.Seconds()/size.cpu)/billingStep.Seconds()) * billingStep.Seconds()
		cost := workingDayCount * page.dailyCount * (billedSeconds*size.getPricePerSecond() + pricePerRequest + pricePerLogGiB*logBytes/(1<<30) +
			float64(calls["storage.objects.list"])*pricePerWriteCall + float64(calls["storage.objects.get"])*pricePerReadCall)
		total += cost
		table.addRowf(page.route, "%g per working day, each with %.1f billed seconds and %d listings: $%.2f", page.dailyCount, billedSeconds, calls["storage.objects.list"], cost)
	}
	table.addRowf("total", "$%.2f", total)
}
