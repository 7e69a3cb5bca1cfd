package bench

import (
	"cmp"
	"context"
	"flag"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/rollup"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/notify"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

var fleetSeed = flag.Uint64("seed", 1, "the `SEED` of the generated fleets")

const (
	// logEntryKind is the [audit.KindAttribute] of an entry of Cloud Audit Logs.
	logEntryKind = ""
	// refreshTaskPrefix selects the object that postpones the next refresh of the rollups.
	refreshTaskPrefix = "todo/refresh"
)

// matrixEnv is a generated fleet with a complete deployment, after one scheduled sleep and wake.
type matrixEnv struct {
	servedEnv
	fleet       generatedFleet
	iap         *emulator.IAP
	night       []audit.Record // the records of the sleep and wake
	router      *messageRouter
	webhookHits *atomic.Int64
}

// messageRouter passes messages to the functions in this process, or captures them for a measured instance.
type messageRouter struct {
	mu sync.Mutex
	// capturesAll is false during a set-up, which captures only sweeps and warnings. Records are never captured.
	capturesAll bool
	captured    map[deployment.Function][]emulator.Message
}

func (r *messageRouter) captureMessage(function deployment.Function, m emulator.Message) (isCaptured bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kind := m.Attributes[audit.KindAttribute]
	if isCaptured = kind != audit.KindRecord && (r.capturesAll || kind != logEntryKind); isCaptured {
		r.captured[function] = append(r.captured[function], m)
	}
	return isCaptured
}

func (r *messageRouter) setCapturesAll(capturesAll bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.capturesAll = capturesAll
}

// takeMessages removes the messages that were captured for function, and returns those with the [audit.KindAttribute] kind.
func (m matrixEnv) takeMessages(function deployment.Function, kind string) []emulator.Message {
	m.cloud.Advance(0) // completes the deliveries
	m.router.mu.Lock()
	defer m.router.mu.Unlock()
	messages := m.router.captured[function]
	delete(m.router.captured, function)
	return slices.DeleteFunc(messages, func(message emulator.Message) bool { return message.Attributes[audit.KindAttribute] != kind })
}

func newMatrixEnv(t *testing.T, targetCount int) matrixEnv {
	options := newPastOptions()
	options.NoHistory = true
	cloud, nightStart := emulator.New(options), options.Start.Add(20*time.Minute)
	t.Cleanup(cloud.Close)
	cloud.SetTickFilter(func(string, time.Time) bool { return false })
	m := matrixEnv{router: &messageRouter{captured: map[deployment.Function][]emulator.Message{}}, webhookHits: new(atomic.Int64)}
	m.t, m.cloud, m.Deployment = t, cloud, &sandbox.Deployment{Cloud: cloud}
	var err error
	m.fleet, err = generateFleet(*fleetSeed, targetCount, nightStart)
	expectNoError(t, err)
	expectNoError(t, m.fleet.AddTo(cloud))
	m.deployFunctions()
	m.iap, err = emulator.NewIAP()
	expectNoError(t, err)
	cloud.ServeIAPKeys(m.iap)

	m.runTicksUntil(state.Awake, targetCount)
	cloud.AdvanceTo(nightStart)
	m.runTicksUntil(state.Asleep, m.fleet.sleepingCount)
	cloud.AdvanceTo(nightStart.Add(nightLength))
	m.runTicksUntil(state.Awake, targetCount)
	m.night = m.listRecords()
	m.copyNightToOtherClusters()
	// The sweeps that the set-up dropped would have resolved the queued log entries.
	m.deleteWorkObjects("todo/entry/")

	m.servedEnv = m.serve(getFastTimings())
	m.router.setCapturesAll(true)
	m.envVars = append(m.envVars,
		deployment.AudienceVariable+"="+getConsoleAudience(),
		notify.SecretVariable+"=projects/"+string(sandbox.Project)+"/secrets/"+deploy.WebhookSecret+"/versions/latest")
	return m
}

// deployFunctions creates every resource of the manifest, so that `curfew doctor` passes.
func (m matrixEnv) deployFunctions() {
	var plane *control.Plane
	invoke := sandbox.NewRuntime(func(f control.Function) (emulator.Subscriber, error) {
		return sandbox.StartFunction(m.cloud, f, sandbox.FunctionOptions{Log: gcp.NewLogger(plane.NewLogWriter(f))})
	})
	plane = control.New(m.cloud, func(ctx context.Context, f control.Function, message emulator.Message) error {
		if m.router.captureMessage(deployment.Function(f.Name), message) {
			return nil
		}
		return invoke(ctx, f, message)
	})
	m.cloud.SetAuthorizer(nil) // the measured processes have no identity
	for _, project := range append(m.fleet.ListProjects(), string(sandbox.Project)) {
		plane.AddProject(project, sandbox.User)
	}
	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { m.webhookHits.Add(1) }))
	m.t.Cleanup(webhook.Close)
	installation := sandbox.Installation{Project: sandbox.Project, Region: sandbox.Region, Owner: sandbox.User, WebhookURL: webhook.URL}
	installation.Needs = sandbox.ReadNeeds([]byte(m.fleet.config), m.fleet.ListProjects()...)
	installation.Needs.Console = true
	expectNoError(m.t, installation.Provision(m.cloud, plane))
	expectNoError(m.t, m.SetConfig(m.fleet.config))
}

// runTicksUntil publishes ticks until targetCount targets are in phase, and have no pending work.
func (m matrixEnv) runTicksUntil(phase state.Phase, targetCount int) {
	const maxTickCount = 5
	for range maxTickCount {
		for _, dir := range listDirections() {
			m.publishRequest(dir, deployment.TickPayload)
		}
		if m.cloud.Advance(3 * time.Minute); m.countIdleTargets(phase) == targetCount {
			return
		}
	}
	m.t.Fatalf("%d targets are %s after %d ticks, expected %d", m.countIdleTargets(phase), phase, maxTickCount, targetCount)
}

// copyNightToOtherClusters gives each cluster that has not slept the records of one that has.
func (m matrixEnv) copyNightToOtherClusters() {
	recordsByTarget := map[resource.Ref][]audit.Record{}
	for _, record := range m.night {
		recordsByTarget[record.GetTarget()] = append(recordsByTarget[record.GetTarget()], record)
	}
	var templates [][]audit.Record
	var copies []audit.Record
	for i, c := range m.fleet.Clusters {
		ref := cluster.Ref{Project: c.Project, Location: c.Location, Name: c.Name}
		if records := recordsByTarget[resource.NewClusterRef(ref)]; records != nil {
			templates = append(templates, records)
			continue
		}
		for _, record := range templates[i%len(templates)] {
			record.Cluster = ref
			copies = append(copies, record)
		}
	}
	m.storeRecords(copies, 0)
}

// addEarlierNights stores copies of the night's records for the weekdays among the previous dayCount days, and rolls them up.
func (m matrixEnv) addEarlierNights(dayCount int) {
	for age := 1; age <= dayCount; age++ {
		if age%7 < 5 { // five days of seven, whichever day the benchmark runs on
			m.storeRecords(m.night, -time.Duration(age)*audit.Day)
		}
	}
	m.deleteRollups()
	services, err := m.NewServices(m.t.Context(), "bench@example.com")
	expectNoError(m.t, err)
	rollups := rollup.Store{Archive: auditlog.Archive{Bucket: services.Audit}, WorkBucket: services.Work, Clock: services.Clock}
	expectNoError(m.t, rollups.Sweep(m.t.Context(), nil))
}

// storeRecords stores records with shift added to their times.
func (m matrixEnv) storeRecords(records []audit.Record, shift time.Duration) {
	writer := m.cloud.NewActor("bench@example.com")
	errs := make([]error, len(records))
	parallel.ForEach(records, 4, func(i int, r audit.Record) {
		for _, t := range []*time.Time{&r.Time, &r.StartedAt, &r.DueAt, &r.ReadyBy, &r.NodesRunningAt, &r.ReadyAt} {
			if !t.IsZero() {
				*t = t.Add(shift)
			}
		}
		data, err := r.Encode()
		errs[i] = cmp.Or(err, writer.PutObject(sandbox.Project.AuditBucket(), r.ObjectName(), data, auditlog.BuildMetadata(r, data)))
	})
	expectNoError(m.t, cmp.Or(errs...))
}

// deleteRollups makes the next sweep read every record.
func (m matrixEnv) deleteRollups() {
	m.deleteWorkObjects("summaries/")
	m.deleteWorkObjects(refreshTaskPrefix)
}

func (m matrixEnv) deleteWorkObjects(prefix string) {
	for _, object := range m.cloud.ListObjects(sandbox.Project.WorkBucket(), prefix) {
		expectNoError(m.t, m.cloud.NewActor("bench@example.com").DeleteObject(object.Bucket, object.Name))
	}
}
