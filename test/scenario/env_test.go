package scenario

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/cli"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/state"
)

const (
	dev      = "pay-dev/europe-west3-a/dev"
	regional = "pay-dev/europe-west3/dev"
	owner    = "owner@example.com"

	schedules = `version: 1
schedules:
  berlin: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"]}
  sandbox: {timezone: Europe/Berlin, sleep_at: ["Mon-Sun 20:00"]}
`
)

// newLabelConfig returns a config that selects env=dev in projects. extraKeys is added to the target.
func newLabelConfig(extraKeys string, projects ...string) string {
	return fmt.Sprintf("%stargets:\n- {projects: [%s], labels: {env: dev}, schedule: berlin, %s}\n", schedules, strings.Join(projects, ", "), extraKeys)
}

// newNameConfig returns a config that selects the named cluster. extraKeys is added to the target.
func newNameConfig(name, extraKeys string) string {
	parts := strings.Split(name, "/")
	return fmt.Sprintf("%stargets:\n- {project: %s, location: %s, cluster: %s, %s}\n", schedules, parts[0], parts[1], parts[2], extraKeys)
}

func newDevCluster(name string, pools ...emulator.Pool) emulator.Cluster {
	if len(pools) == 0 {
		pools = append(pools, emulator.NewPool("main", 3))
	}
	return emulator.NewCluster(name, pools...).WithLabel("env", "dev")
}

// envOptions configures a testEnv. The zero value is the default scenario, starting on Monday at 12:00.
type envOptions struct {
	start          string
	clusters       []emulator.Cluster
	config         string
	behavior       emulator.Behavior
	fastOperations bool // divides operation durations, and therefore poll counts, by 10
}

// testEnv is a deployment on the emulator, with assertion helpers.
type testEnv struct {
	*testing.T
	*sandbox.Deployment
	initialClusters map[string]emulator.Cluster
	log             lockedBuffer
	// deliverAllTicks disables the filter that, for speed, drops most ticks at times when nothing is due.
	deliverAllTicks atomic.Bool
}

var berlin = time.FixedZone("CET", 3600)

func runScenario(t *testing.T, options envOptions, test func(*testEnv)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 4, 0, 0, 0, 0, berlin)))
		time.Sleep(time.Until(findNextTime(cmp.Or(options.start, "Mon 12:00"))) - 30*time.Second)
		timings := emulator.DefaultTimings()
		if options.fastOperations {
			timings = timings.WithSpeedup(10)
		}
		timings.Latency = 50 * time.Millisecond
		e := emulator.New(emulator.Options{Timings: timings, Behavior: options.behavior})
		defer e.Close()
		env := &testEnv{T: t, initialClusters: map[string]emulator.Cluster{}}
		if options.clusters == nil {
			options.clusters = []emulator.Cluster{newDevCluster(dev)}
		}
		env.expectNoError(e.AddClusters(options.clusters...))
		for _, name := range e.ListClusterNames() {
			env.initialClusters[name], _ = e.GetCluster(name)
		}
		var err error
		env.Deployment, err = sandbox.Deploy(t.Context(), e, sandbox.DeployOptions{Log: gcp.NewLogger(&env.log)})
		env.expectNoError(err)
		env.expectNoError(env.SetConfig(cmp.Or(options.config, newLabelConfig("", "pay-dev"))))
		e.SetTickFilter(func(_ string, at time.Time) bool {
			minute := at.In(berlin).Hour()*60 + at.Minute()
			return env.deliverAllTicks.Load() || minute%30 == 0 || 6*60+44 <= minute && minute < 7*60+15 || 20*60 <= minute && minute < 20*60+20
		})
		defer env.logRecordsOnFailure()
		test(env)
		if unexpected := e.ListUnexpectedRequests(); len(unexpected) > 0 {
			t.Errorf("unexpected requests to a metadata server or a proxy: %v", unexpected)
		}
	})
}

// forEachBehavior runs test with the emulator's default behavior, and with alternatives that Google's documentation also allows.
func forEachBehavior(t *testing.T, options envOptions, test func(*testEnv)) {
	t.Helper()
	for name, behavior := range map[string]emulator.Behavior{
		"default": {},
		"cluster lock": {
			LockScope: emulator.LockCluster, ConflictMessage: emulator.ConflictUnnamed, InitialCountAtEnd: true, AutoscalingOffAbsent: true,
			NAPPoolView: emulator.NAPPoolsClearAutoscaling, NAPOffClearsSettings: true, ReportsReconciling: true, DuplicateCreateDenied: true,
		},
		"delayed visibility": {
			LockScope: emulator.LockClusterForAutoscaling, ConflictMessage: emulator.ConflictPleaseWait, ConflictHasReason: true, ScaleUpTargetDelayed: true,
			GroupResize: emulator.GroupResizeOverwritten, NAPPoolView: emulator.NAPPoolsUnchanged, KeepsNodesAddedDuringDrain: true,
			IncompleteResizeSucceeds: true, AutoprovisionedRequiresNAP: true, NewestOperationFirst: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			options.behavior = behavior
			runScenario(t, options, test)
		})
	}
}

// findNextTime returns the next occurrence of a Berlin weekday and time, such as "Tue 06:45".
func findNextTime(localTime string) time.Time {
	for t := time.Now().Truncate(time.Minute); ; t = t.Add(time.Minute) {
		if t.In(berlin).Format("Mon 15:04") == localTime {
			return t
		}
	}
}

// advanceUntil advances fake time to 10 seconds after localTime, so that the tick of that minute is handled.
func (env *testEnv) advanceUntil(localTime string) {
	time.Sleep(time.Until(findNextTime(localTime)) + 10*time.Second)
}

func (env *testEnv) expectNoError(err error) {
	env.Helper()
	if err != nil {
		env.Fatal(err)
	}
}

func (env *testEnv) publishMessage(to deployment.Function, data string) {
	env.Helper()
	_, err := env.Publish(to, data)
	env.expectNoError(err)
}

// expectNodeCounts checks the number of running VMs in each zone of a pool.
func (env *testEnv) expectNodeCounts(name, pool string, expected ...int) {
	env.Helper()
	if actual := env.Cloud.GetNodes(name)[pool].RunningCounts(); !slices.Equal(actual, expected) {
		env.Errorf("%s: %s %s runs %v nodes, expected %v", time.Now().In(berlin).Format("Mon 15:04"), name, pool, actual, expected)
	}
}

func (env *testEnv) readState(name string) *state.State {
	env.Helper()
	s, err := env.ReadState(name)
	env.expectNoError(err)
	return s
}

func (env *testEnv) expectPhase(name string, expected state.Phase) {
	env.Helper()
	if s := env.readState(name); s.Phase != expected {
		env.Errorf("%s: %s is %s (%s), expected %s", time.Now().In(berlin).Format("Mon 15:04"), name, s.Phase, s.Conditions, expected)
	}
}

// expectSavedSize checks the snapshot size of the pool named main.
func (env *testEnv) expectSavedSize(name, expected string) {
	env.Helper()
	if saved := env.readState(name).NodePools.Pools["main"]; saved == nil || saved.Sizes.String() != expected {
		env.Errorf("%s is saved as %+v, expected %s", name, saved, expected)
	}
}

// expectRestored checks that a cluster is awake and that its settings equal its initial settings.
func (env *testEnv) expectRestored(name string) {
	env.Helper()
	current, _ := env.Cloud.GetCluster(name)
	if diff := gocmp.Diff(env.initialClusters[current.FullName()].ExtractSettings(), current.ExtractSettings()); diff != "" {
		env.Errorf("%s differs from its initial settings (-initial +current):\n%s", name, diff)
	}
	env.expectPhase(name, state.Awake)
}

// listChanges returns the writes by curfew that started an operation, oldest first.
func (env *testEnv) listChanges() []emulator.Write {
	return slices.DeleteFunc(slices.Clone(env.Cloud.GetHistory().Writes), func(write emulator.Write) bool {
		return write.Operation == "" || write.Caller == owner
	})
}

func (env *testEnv) expectNoChangesDuring(wait func()) {
	env.Helper()
	before := len(env.listChanges())
	wait()
	for _, write := range env.listChanges()[before:] {
		env.Errorf("unexpected %s of %s at %s", write.Method, write.Resource, write.Time.In(berlin))
	}
}

func (env *testEnv) listRecords(action audit.Action, outcome audit.Outcome) []audit.Record {
	env.Helper()
	records, err := env.ListRecords()
	env.expectNoError(err)
	return slices.DeleteFunc(records, func(r audit.Record) bool { return r.Action != action || r.Outcome != outcome })
}

// expectDifferences checks that there is one difference record for each of substrings, in order.
func (env *testEnv) expectDifferences(substrings ...string) {
	env.Helper()
	var actual []string
	for _, r := range env.listRecords(audit.Difference, audit.Noted) {
		actual = append(actual, r.Detail)
	}
	env.expectSubstrings("differences", actual, substrings)
}

func (env *testEnv) expectSubstrings(label string, actual, substrings []string) {
	env.Helper()
	if !slices.EqualFunc(actual, substrings, strings.Contains) {
		env.Errorf("%s: actual %q, expected one containing each of %q", label, actual, substrings)
	}
}

// expectEachChangeRecordedOnce compares the audit bucket with the emulator's write history.
func (env *testEnv) expectEachChangeRecordedOnce() {
	env.Helper()
	records, err := env.ListRecords()
	env.expectNoError(err)
	started, recorded := map[string]int{}, map[string]int{}
	for _, write := range env.listChanges() {
		started[write.Operation]++
	}
	seqs := map[cluster.Ref][]int64{}
	for _, r := range records {
		if r.Operation != "" && r.Cause != audit.External {
			recorded[r.Operation]++
		}
		if r.Seq > 0 {
			seqs[r.Cluster] = append(seqs[r.Cluster], r.Seq)
		}
	}
	if diff := gocmp.Diff(started, recorded); diff != "" || len(started) == 0 {
		env.Errorf("audit records differ from the %d operations (-started +recorded):\n%s", len(started), diff)
	}
	for ref, seq := range seqs {
		if slices.Sort(seq); int(seq[len(seq)-1]) != len(seq) || len(slices.Compact(slices.Clone(seq))) != len(seq) {
			env.Errorf("the sequence numbers of %s have a gap or a duplicate: %v", ref, seq)
		}
	}
}

// expectAlerts checks that there is one logged alert of the kind for each of substrings, in order.
func (env *testEnv) expectAlerts(kind alert.Kind, substrings ...string) {
	env.Helper()
	var actual []string
	for _, line := range env.parseLog() {
		if line.Alert == kind {
			actual = append(actual, line.Message)
		}
	}
	env.expectSubstrings(string(kind)+" alerts", actual, substrings)
}

type logLine struct {
	Time      time.Time           `json:"time"`
	Severity  string              `json:"severity"`
	Message   string              `json:"message"`
	Alert     alert.Kind          `json:"alert"`
	Heartbeat deployment.Function `json:"heartbeat"`
}

func (env *testEnv) parseLog() []logLine {
	env.Helper()
	var lines []logLine
	for text := range strings.Lines(env.log.String()) {
		var line logLine
		env.expectNoError(json.Unmarshal([]byte(text), &line))
		lines = append(lines, line)
	}
	return lines
}

// expectCommand runs the CLI as a user, and checks its exit code and that its output contains substrings.
func (env *testEnv) expectCommand(commandLine string, exitCode int, substrings ...string) {
	env.Helper()
	var out lockedBuffer
	ctx, cancel := context.WithTimeout(env.Context(), time.Hour)
	defer cancel()
	actual := cli.Run(ctx, append(strings.Fields(commandLine), "--project", string(sandbox.Project)), cli.Environment{
		Stdin: strings.NewReader(""), Stdout: &out, Stderr: &out,
		Getenv: func(string) string { return "" }, Connection: new(env.NewConnection("on-call@example.com")),
	})
	if actual != exitCode || slices.ContainsFunc(substrings, func(text string) bool { return !strings.Contains(out.String(), text) }) {
		env.Errorf("curfew %s exited with %d, expected %d and %q in:\n%s", commandLine, actual, exitCode, substrings, out.String())
	}
}

func (env *testEnv) logRecordsOnFailure() {
	records, _ := env.ListRecords()
	for _, r := range records[max(len(records)-60, 0):] {
		if env.Failed() {
			env.Log(r.Time.In(berlin).Format("Mon 15:04:05"), r.Cluster.Name, r.Pool, r.Action, r.Outcome, r.Before.Nodes, r.After.Nodes, r.Detail, r.Error)
		}
	}
}

type lockedBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.Write(p)
}

func (l *lockedBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.b.String()
}
