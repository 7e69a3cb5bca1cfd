package report_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
)

// recordWriter generates one target's audit records directly, for cases that
// are too slow or impossible to produce by running the functions.
type recordWriter struct {
	testEnv
	ref       resource.Ref
	team      string
	labels    map[string]string
	resources []audit.Record // the fields that the stop and the start of each resource share
	schedule  string
	pools     []audit.Pool // with their original sizes
	seq       int64
	isDryRun  bool
}

// newIdleEnv returns a testEnv at time now with no Scheduler jobs.
func newIdleEnv(t testing.TB, now time.Time) testEnv {
	t.Helper()
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: now, NoHistory: true})
	t.Cleanup(cloud.Close)
	d, err := sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{NoJobs: true})
	env := testEnv{Deployment: d, t: t}
	env.expectNoError(err)
	env.expectNoError(d.SetConfig(officeHoursConfig))
	return env
}

func (env testEnv) newRecordWriter(name string, pools ...audit.Pool) *recordWriter {
	ref, err := resource.ParseRef(name)
	env.expectNoError(err)
	return &recordWriter{testEnv: env, ref: ref, schedule: "office", pools: pools}
}

func newPool(name, machine string, sizes ...int) audit.Pool {
	p := audit.Pool{Name: name, MachineType: machine, Original: cluster.ZoneSizes{}}
	for i, n := range sizes {
		p.Original[fmt.Sprintf("europe-west3-%c", 'a'+i)] = n
	}
	return p
}

func (env testEnv) putObject(name string, data []byte) {
	env.expectNoError(env.Cloud.NewActor("test").PutObject(sandbox.Project.AuditBucket(), name, data, nil))
}

func (writer *recordWriter) writeRecord(r audit.Record) {
	r.SetTarget(writer.ref)
	r.Format, r.ID = audit.FormatVersion, audit.NewID(writer.ref.String(), fmt.Sprint(writer.seq), r.Time.String())
	if r.Cause != audit.External {
		writer.seq++
		r.Seq, r.Schedule, r.Team = writer.seq, writer.schedule, writer.team
	}
	if writer.isDryRun {
		r.Outcome = audit.DryRun
	}
	data, err := r.Encode()
	writer.expectNoError(err)
	writer.putObject(r.ObjectName(), data)
}

// writeTransition writes the records of a two-minute sleep or wake that ends at time at.
func (writer *recordWriter) writeTransition(action audit.Action, at time.Time, origin audit.Origin, errorMessage string) {
	started := at.Add(-2 * time.Minute)
	end := audit.Record{Time: at, StartedAt: started, Action: action, Outcome: audit.Succeeded, Origin: origin, Labels: writer.labels}
	for _, r := range writer.resources {
		writer.writeChange(r, action, at)
	}
	for _, p := range writer.pools {
		op := audit.Record{Time: at, StartedAt: started, Pool: p.Name, Outcome: audit.Succeeded, Origin: origin, Machine: p.Machine,
			Operation: fmt.Sprint("operation-", at.UnixMilli(), "-", audit.NewID(writer.ref.String(), p.Name))}
		op.Action, op.After.Autoscaling = audit.Autoscaling, &cluster.Autoscaling{Enabled: action == audit.Wake}
		writer.writeRecord(op)
		op.Action, op.Before, op.After = audit.Resize, audit.Setting{Nodes: p.Original}, audit.Setting{Nodes: p.Original.WithUniformSize(0)}
		if action == audit.Wake {
			op.Before, op.After, end.NodesRunningAt = op.After, op.Before, at
		}
		if errorMessage != "" {
			rejected := op
			rejected.Time, rejected.Outcome, rejected.Operation, rejected.Error = origin.DueAt, audit.Failed, "", errorMessage
			writer.writeRecord(rejected)
		}
		writer.writeRecord(op)
		p.Running = op.After.Nodes
		end.Pools = append(end.Pools, p)
	}
	writer.writeRecord(end)
}

// writeChange writes the instantaneous change of resource r in a sleep or a wake.
func (writer *recordWriter) writeChange(r audit.Record, transition audit.Action, at time.Time) {
	r.Time, r.StartedAt, r.Outcome = at, at, audit.Succeeded
	switch {
	case r.Action == audit.Scale && transition == audit.Sleep:
		r.After.Value = "0"
	case r.Action == audit.Scale:
		r.After.Value = "2"
	case transition == audit.Wake:
		r.Action = audit.Start
	}
	writer.writeRecord(r)
}

func (writer *recordWriter) writeSleep(at time.Time) {
	writer.writeTransition(audit.Sleep, at, audit.Origin{Cause: audit.BySchedule, DueAt: at.Add(-2 * time.Minute)}, "")
}

// writeWake writes a wake with deadline readyBy that completes at readyBy + delay.
func (writer *recordWriter) writeWake(readyBy time.Time, delay time.Duration, errorMessage string) {
	writer.writeTransition(audit.Wake, readyBy.Add(delay), audit.Origin{Cause: audit.BySchedule, DueAt: readyBy.Add(-15 * time.Minute), ReadyBy: readyBy}, errorMessage)
}

// writeHold writes a wake request for duration d, its wake, and the following sleep.
func (writer *recordWriter) writeHold(at time.Time, d time.Duration, actor, reason string) {
	origin := audit.Origin{Cause: audit.ByRequest, RequestID: fmt.Sprint(writer.ref, at.Unix()), Actor: actor, Reason: reason, DueAt: at}
	writer.writeRecord(audit.Record{Time: at.Add(-2 * time.Minute), Action: audit.Request, Outcome: audit.Accepted, Origin: origin, Hold: request.KindWake, Until: at.Add(d)})
	writer.writeTransition(audit.Wake, at, origin, "")
	writer.writeSleep(at.Add(d))
}

// writeFleet writes weekday sleeps and wakes for clusterCount clusters of three pools,
// up to the emulator's current time, with random holds and late wakes.
func (env testEnv) writeFleet(clusterCount int, from time.Time) {
	random := rand.New(rand.NewPCG(1, 2))
	teams := []string{"pay", "web", "data", "search", "mobile"}
	names := []string{"dev", "staging", "preview", "integration", "sandbox", "load-test", "qa"}
	machines := []string{"e2-standard-4", "n2-standard-8", "e2-highmem-4", "n2d-standard-4"}
	for i := range clusterCount {
		name := names[i%len(names)]
		if clusterCount > len(names) {
			name = fmt.Sprint(name, "-", i)
		}
		writer := env.newRecordWriter(teams[i%min(len(teams), clusterCount/2+1)]+"-dev/europe-west3/"+name, newPool("system", "e2-medium", 1, 1, 1),
			newPool("main", machines[random.IntN(len(machines))], 1+random.IntN(4), 2, 1), newPool("batch", "e2-standard-8", 1+random.IntN(3)))
		for day := from.Truncate(audit.Day); day.Add(23 * time.Hour).Before(env.Cloud.Now()); day = day.Add(audit.Day) {
			randomValue := random.IntN(60)
			if day.Weekday() == time.Saturday || day.Weekday() == time.Sunday {
				if randomValue < 5 && writer.seq > 0 {
					writer.writeHold(day.Add(9*time.Hour), time.Duration(4+2*randomValue)*time.Hour, []string{"ci", "on-call", "dev@example.com"}[randomValue%3],
						[]string{"release candidate", "reproducing an incident", "database migration rehearsal"}[randomValue%3])
				}
				continue
			}
			switch readyBy := day.Add(7*time.Hour + 15*time.Minute); {
			case writer.seq == 0:
			case randomValue == 7:
				writer.writeWake(readyBy, time.Duration(20+random.IntN(200))*time.Minute, "Quota 'CPUS' exceeded. Limit: 96.0 in region europe-west3.")
			default:
				writer.writeWake(readyBy, -12*time.Minute, "")
			}
			writer.writeSleep(day.Add(20*time.Hour + 2*time.Minute))
		}
	}
}
