package service_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/cli"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
)

const (
	dev    = "pay-dev/europe-west3/dev"
	reason = "=HYPERLINK(\"x\")\x1b[2J\nsecond line"
)

// getMondayTime returns a time on Monday 2 March 2026. An hour of 24 or more selects a later day.
func getMondayTime(hour, minute int) time.Time {
	return time.Date(2026, time.March, 2, hour, minute, 0, 0, time.UTC)
}

type historyTestEnv struct {
	*sandbox.Deployment
	t testing.TB
}

func (env historyTestEnv) expectNoError(err error) {
	env.t.Helper()
	if err != nil {
		env.t.Fatal(err)
	}
}

// simulateNight runs one sleep and wake of three clusters, with a hold, an external resize and a late wake.
func simulateNight(t testing.TB) historyTestEnv {
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: getMondayTime(18, 50)})
	t.Cleanup(cloud.Close)
	d, err := sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{TickSchedule: "*/30 * * * *"})
	env := historyTestEnv{d, t}
	env.expectNoError(err)
	for _, name := range []string{dev, "pay-dev/europe-west3/qa", "pay-dev/us-east1/qa"} {
		env.expectNoError(cloud.AddClusters(emulator.NewCluster(name, emulator.NewPool("main", 2), emulator.NewPool("web", 1).WithAutoscaling(0, 3)).WithLabel("env", "dev")))
	}
	cloud.RouteAuditLogs("pay-dev", sandbox.Project.Topic(deployment.Audit))
	env.expectNoError(d.SetConfig(`{version: 1, schedules: {office: {timezone: UTC, awake: ["Mon-Fri 07:15-20:00"]}},
  targets: [{projects: [pay-dev], labels: {env: dev}, schedule: office}]}`))
	cloud.AdvanceTo(getMondayTime(19, 10))
	request, _ := json.Marshal(map[string]string{"cluster": "dev", "until": "2026-03-02T22:00:00Z", "actor": "ci", "reason": reason})
	_, err = d.Publish(deployment.ScaleUp, string(request))
	env.expectNoError(err)
	cloud.AdvanceTo(getMondayTime(24+1, 0))
	env.expectNoError(cloud.NewActor("dev@example.com").Resize(dev, "main", 1))
	removeFault := cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Cluster: dev, Pool: "web"})
	cloud.AdvanceTo(getMondayTime(24+7, 55))
	removeFault()
	cloud.AdvanceTo(getMondayTime(24+9, 0))
	return env
}

func (env historyTestEnv) runCommand(exitCode int, line string) (stdout, stderr string) {
	env.t.Helper()
	var out, errs bytes.Buffer
	environment := cli.Environment{Stdout: &out, Stderr: &errs, Getenv: func(string) string { return "" }, Connection: new(env.NewConnection("viewer@example.com"))}
	if actual := cli.Run(env.t.Context(), append(strings.Fields(line), "--project", string(sandbox.Project)), environment); actual != exitCode {
		env.t.Fatalf("%s: exit code %d, expected %d\n%s%s", line, actual, exitCode, &out, &errs)
	}
	return out.String(), errs.String()
}

func (env historyTestEnv) expectOutput(exitCode int, line string, substrings ...string) {
	env.t.Helper()
	stdout, stderr := env.runCommand(exitCode, line)
	for _, expected := range substrings {
		if !strings.Contains(strings.Join(strings.Fields(stdout+stderr), " "), expected) {
			env.t.Errorf("%s: the output does not contain %q:\n%s%s", line, expected, stdout, stderr)
		}
	}
}

func TestHistoryAndReportCommands(t *testing.T) {
	env := simulateNight(t)
	all, err := env.ListRecords()
	env.expectNoError(err)
	slices.SortFunc(all, audit.Compare)

	t.Run("filters", func(t *testing.T) {
		env := historyTestEnv{env.Deployment, t}
		for flags, keep := range map[string]func(int, audit.Record) bool{
			"":                               func(int, audit.Record) bool { return true },
			"dev":                            func(_ int, r audit.Record) bool { return r.Cluster.Name == "dev" || r.Action == audit.Alert },
			"pay-dev/us-east1/qa --pool web": func(_ int, r audit.Record) bool { return r.Cluster.Location == "us-east1" && r.Pool == "web" },
			"--cause external":               func(_ int, r audit.Record) bool { return r.Actor == "dev@example.com" },
			"--outcome failed":               func(_ int, r audit.Record) bool { return r.Outcome == audit.Failed },
			"--action sleep":                 func(_ int, r audit.Record) bool { return r.Action == audit.Sleep },
			"--limit 7":                      func(i int, _ audit.Record) bool { return i >= len(all)-7 },
			"--until 2026-03-02":             func(_ int, r audit.Record) bool { return r.Time.Day() == 2 },
			"--since 2026-03-03 --timezone Europe/Moscow": func(_ int, r audit.Record) bool { return r.Time.After(getMondayTime(21, 0)) },
			"--since 2026-03-02T21:00:00Z --until 2026-03-03T02:00:00Z": func(_ int, r audit.Record) bool {
				return r.Time.After(getMondayTime(21, 0)) && r.Time.Before(getMondayTime(26, 0))
			},
		} {
			var expected, actual []audit.Record
			for i, r := range all {
				if keep(i, r) {
					expected = append(expected, r)
				}
			}
			stdout, _ := env.runCommand(0, "history --json "+flags)
			env.expectNoError(json.Unmarshal([]byte(stdout), &actual))
			if diff := cmp.Diff(expected, actual); diff != "" || len(expected) == 0 {
				t.Errorf("%s: of %d records (-expected +actual):\n%s", flags, len(expected), diff)
			}
		}
	})
	t.Run("table", func(t *testing.T) {
		env := historyTestEnv{env.Deployment, t}
		env.expectOutput(0, "history dev", "main resize succeeded external to 1 per zone; by dev@example.com", "main resize succeeded schedule 2/2/2 to 0/0/0",
			`wake until 2026-03-02 22:00; by ci (unverified); reason: =HYPERLINK("x")\x1b[2J\nsecond line`, "alert raised")
		env.expectOutput(0, "history --limit 2", "Showing the newest 2 records")
		env.expectOutput(0, "history --month 2026-02", "No records match.")
		if stdout, _ := env.runCommand(0, "history --month 2026-02 --json"); stdout != "[]\n" {
			t.Errorf("actual %q", stdout)
		}
	})
	t.Run("CSV", func(t *testing.T) {
		stdout, _ := historyTestEnv{env.Deployment, t}.runCommand(0, "history dev --action request --csv")
		rows, err := csv.NewReader(strings.NewReader(stdout)).ReadAll()
		if expected := `'=HYPERLINK("x")\x1b[2J\nsecond line`; err != nil || len(rows) != 2 || rows[1][slices.Index(rows[0], "reason")] != expected {
			t.Errorf("actual %q, %v", rows, err)
		}
	})
	t.Run("report", func(t *testing.T) {
		env, page := historyTestEnv{env.Deployment, t}, filepath.Join(t.TempDir(), "page.html")
		env.expectOutput(0, "report --since 2026-03-02 --until 2026-03-03", "Mon 2 Mar 2026 00:00 to Tue 3 Mar 2026 09:00 (UTC)", "Wakes on time: 2 of 3", `ci (unverified) =HYPERLINK("x")\x1b[2J\n`)
		env.expectOutput(0, "report --month 2026-02 --csv", "No cluster slept or woke")
		env.expectOutput(0, "report --month 2026-03 --html "+page, "Wrote")
		if data, err := os.ReadFile(page); err != nil || !bytes.Contains(data, []byte("Sun 1 Mar 2026 00:00 to Tue 3 Mar 2026 09:00")) {
			t.Errorf("actual %.200s, %v", data, err)
		}
		prices := filepath.Join(t.TempDir(), "prices.yaml")
		builtIn, _ := env.runCommand(0, "report --print-prices")
		env.expectNoError(os.WriteFile(prices, []byte(strings.Replace(builtIn, "USD", "CHF", 1)), 0o600))
		env.expectOutput(0, "report --month 2026-03 --prices "+prices, " CHF.")
	})
	t.Run("invalid usage", func(t *testing.T) {
		for line, expected := range map[string]string{
			"history qa":                    "2 managed clusters are named qa",
			"history nope":                  "no cluster named nope",
			"history --cause person":        "is not one of [schedule request external]",
			"history --since yesterday":     "expected a date (2027-01-31)",
			"history --since 1d --until 2d": "must be before",
			"history --verify --pool main":  "verify",
			"report --month March":          `invalid month "March"`,
			"report --timezone Berlin":      "--timezone",
			"report --since 2999-01-01":     "the start must be before the end",
		} {
			historyTestEnv{env.Deployment, t}.expectOutput(2, line, expected)
		}
	})
}

func TestHistoryVerify(t *testing.T) {
	// The audit bucket rejects deletions, so each case copies the records to a new deployment.
	source := simulateNight(t)
	all, err := source.ListRecords()
	source.expectNoError(err)
	last, err := source.ReadState(dev)
	source.expectNoError(err)
	for name, c := range map[string]struct {
		lost, pending   []int64
		flags, expected string
	}{
		"complete":                   {expected: "Targets: 3."},
		"gap":                        {lost: []int64{3, 4}, expected: dev + ": seq 3 to 4 are missing, after 2026-03-02T22:"},
		"first record missing":       {lost: []int64{1}, expected: dev + ": seq 1 is missing"},
		"last record missing":        {lost: []int64{last.Seq}, expected: fmt.Sprintf("seq %d is missing", last.Seq)},
		"still in the outbox":        {pending: []int64{3, last.Seq}, expected: "Pending in outboxes: 2."},
		"a period that starts later": {flags: "dev --since 2026-03-05", expected: "Gaps: 0."},
		"a period that ends earlier": {flags: "dev --until 2026-03-01", expected: "Gaps: 0."},
	} {
		t.Run(name, func(t *testing.T) {
			cloud := emulator.New(emulator.Options{Time: emulator.ManualTime})
			t.Cleanup(cloud.Close)
			d, err := sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{NoJobs: true})
			env, admin, s := historyTestEnv{d, t}, cloud.NewActor("admin@example.com"), *last
			env.expectNoError(err)
			for _, r := range all {
				data, _ := r.Encode()
				if isDev := r.Cluster.Name == "dev"; isDev && slices.Contains(c.pending, r.Seq) {
					s.Outbox.Add(r)
				} else if !isDev || !slices.Contains(c.lost, r.Seq) {
					env.expectNoError(admin.PutObject(sandbox.Project.AuditBucket(), r.ObjectName(), data, nil))
				}
			}
			data, _ := s.Encode()
			env.expectNoError(admin.PutObject(sandbox.Project.StateBucket(), "clusters/"+dev+".json", data, nil))
			env.expectOutput(min(len(c.lost), 1), "history --verify "+c.flags, c.expected)
		})
	}
}

func TestUnreadableRecordIsReported(t *testing.T) {
	env := simulateNight(t)
	const name = "records/2026-03-02/" + dev + "/230000-resize-x.json"
	env.expectNoError(env.Cloud.NewActor("admin@example.com").PutObject(sandbox.Project.AuditBucket(), name, []byte("{"), nil))
	env.expectOutput(1, "history dev", name, "resize succeeded")
	env.expectOutput(1, "report --month 2026-03 --from-records", name, "node-hours")
}
