// Package demo runs curfew's functions on the emulator over a simulated long weekend. It verifies the
// restore independently of curfew's status, by comparing the emulator's clusters, workloads, databases and
// VMs before and after.
package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/rollup"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/report"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/store"
)

const (
	// MaxClusters limits the fleet size so that a run takes seconds.
	MaxClusters  = 100
	holdDuration = 3 * time.Hour
	// activeTickWindow is how long ticks run every minute after a transition.
	activeTickWindow = 10 * time.Minute
	// idleTickInterval is the tick interval outside activeTickWindow.
	idleTickInterval = 12 * time.Hour
)

// Options configures [Run]. Nil fields select the defaults.
type Options struct {
	Clusters []emulator.Cluster
	Config   []byte
	// Prepare, if set, is called with the emulator before the clock starts.
	Prepare func(*emulator.Emulator)
	// WithConsole keeps the deployment running for [Result.Serve].
	WithConsole bool
	ConsolePort uint16 // 0 selects a free port
}

// Result is the outcome of a demo run.
type Result struct {
	Clusters  []ClusterResult
	Resources []ResourceResult
	Records   []audit.Record
	Report    *report.Report
	Console   *sandbox.Console // set with Options.WithConsole

	scenario
	cloud              *emulator.Emulator
	deployment         *sandbox.Deployment
	holidayAsleepCount int
}

// Run runs the demo. It returns an error only if the run itself fails; [Result.Verify] reports failed
// restores. With o.WithConsole, the caller must call [Result.Close].
func Run(ctx context.Context, o Options) (_ *Result, err error) {
	s, err := newScenario(o)
	if err != nil {
		return nil, err
	}
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: s.getTime(friday, 17), NoHistory: true})
	result := &Result{scenario: s, cloud: cloud}
	defer func() {
		if err != nil || !o.WithConsole {
			result.Close()
		}
	}()
	defer context.AfterFunc(ctx, cloud.Close)()
	if err := s.fleet.AddTo(cloud); err != nil {
		return nil, err
	}
	var deployOptions sandbox.DeployOptions
	if o.WithConsole {
		if result.Console, err = sandbox.ListenConsole(ctx, cloud, o.ConsolePort); err != nil {
			return nil, err
		}
		deployOptions.Notify = result.Console.GetNotifySettings()
	}
	d, err := sandbox.Deploy(ctx, cloud, deployOptions)
	if err != nil {
		return nil, err
	}
	if o.Prepare != nil {
		o.Prepare(cloud)
	}
	result.deployment, result.Resources = d, listResources(cloud, s.fleet)
	for _, c := range s.fleet.Clusters {
		result.Clusters = append(result.Clusters, newClusterResult(cloud, c, s.config))
	}
	cloud.SetTickFilter(func(_ string, at time.Time) bool { return s.shouldRunTick(at) })
	if err := errors.Join(d.SetConfig(string(s.configYAML)), result.runWeekend(d), ctx.Err()); err != nil {
		return nil, err
	}
	if result.Records, err = d.ListRecords(); err != nil {
		return nil, err
	}
	for i := range result.Clusters {
		result.Clusters[i].verifyRestore(cloud, result.Records)
	}
	for i := range result.Resources {
		result.Resources[i].verifyRestore()
	}
	services, err := d.NewServices(ctx, "demo@example.com")
	if err != nil {
		return nil, err
	}
	period := report.Period{From: s.getTime(friday, 17), To: cloud.Now()}
	rollups := rollup.Store{Archive: auditlog.Archive{Bucket: services.Audit}, Clock: services.Clock}
	result.Report, err = report.Build(ctx, rollups, store.Store{Bucket: services.State}, report.Options{Period: period, Location: s.location, FromRecords: true})
	return result, err
}

// Serve continues the demo's clock in real time, and serves the console until ctx is done.
func (result *Result) Serve(ctx context.Context) error {
	result.cloud.SetTickFilter(nil)
	result.cloud.StartClock(emulator.DefaultTimings().WithSpeedup(sandbox.DefaultSpeed))
	return result.Console.Serve(ctx, result.deployment)
}

// Close stops the emulator and the console.
func (result *Result) Close() {
	if result.cloud.Close(); result.Console != nil {
		result.Console.Close()
	}
}

func (result *Result) runWeekend(d *sandbox.Deployment) error {
	var errs []error
	d.Cloud.AdvanceTo(result.getTime(saturday, 10))
	if asleep := result.listAsleepClusters(d); len(asleep) > 0 {
		errs = append(errs, publishWakeRequest(d, request.Fields{Cluster: new(asleep[0].String()), For: new(holdDuration.String()), Actor: new("on-call"), Reason: new("hotfix")}))
	}
	d.Cloud.AdvanceTo(result.getTime(sunday, 3))
	for i, c := range result.Clusters {
		result.Clusters[i].whileAsleep = d.Cloud.GetNodes(c.Ref.String())
	}
	for i, r := range result.Resources {
		result.Resources[i].whileAsleep = r.observe()
	}
	d.Cloud.AdvanceTo(result.getTime(monday, 12))
	result.holidayAsleepCount = len(result.listAsleepClusters(d))
	isAsleep := func(r ResourceResult) bool { return r.observe().status != r.before.status }
	// A custom config may keep targets asleep on Tuesday morning.
	d.Cloud.AdvanceTo(result.getTime(tuesday, 10))
	if result.hasCustomConfig && (len(result.listAsleepClusters(d)) > 0 || slices.ContainsFunc(result.Resources, isAsleep)) {
		errs = append(errs, publishWakeRequest(d, request.Fields{All: new("true"), Actor: new("demo"), Reason: new("end of demo")}))
		d.Cloud.Advance(activeTickWindow)
	}
	return errors.Join(errs...)
}

func (result *Result) listAsleepClusters(d *sandbox.Deployment) []cluster.Ref {
	var refs []cluster.Ref
	for _, c := range result.Clusters {
		if s, err := d.ReadState(c.Ref.String()); err == nil && s.Phase.IsDown() {
			refs = append(refs, c.Ref)
		}
	}
	return refs
}

func publishWakeRequest(d *sandbox.Deployment, fields request.Fields) error {
	m, err := fields.ToMessage()
	if err == nil {
		_, err = d.Publish(deployment.ScaleUp, string(m.Data))
	}
	return err
}

// Verify returns nil if at least one target slept and every resource was restored.
func (result *Result) Verify() error {
	var errs []error
	for _, c := range result.Clusters {
		if c.Difference != "" {
			errs = append(errs, fmt.Errorf("cluster %s was not restored: %s", c.Ref, c.Difference))
		}
	}
	for _, r := range result.Resources {
		if r.Difference != "" {
			errs = append(errs, fmt.Errorf("%s %s was not restored: %s", r.Kind, r.Name, r.Difference))
		}
	}
	if len(errs) == 0 && !slices.ContainsFunc(result.Records, func(r audit.Record) bool { return r.Is(audit.Sleep, audit.Succeeded) }) {
		return errors.New("no cluster slept, so no restore was verified")
	}
	return errors.Join(errs...)
}
