package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

var (
	screenshotDirectory = flag.String("screenshots", "", "write screenshots of the console to this directory")
	consoleTargetCount  = flag.Int("console-targets", 5, "the number of targets in TestConsoleLayout")
)

const (
	paymentsCluster = "pay-dev/europe-west3/dev"
	sharedCluster   = "platform-dev/europe-west3/shared"
	searchNamespace = sharedCluster + "/search"

	consoleConfig = `
version: 1
admins: [oncall@example.com]
teams:
  payments: {members: [developer@example.com], webhook: payments}
  web: {members: ["group:web@example.com"]}
schedules:
  berlin: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"], public_holidays: DE}
  bangalore: {timezone: Asia/Kolkata, awake: ["Mon-Fri 09:00-19:00"], public_holidays: IN-KA}
targets:
  - project: pay-dev
    location: europe-west3
    cluster: dev
    schedule: berlin
    team: payments
    warn_before: 30m
    databases: [pay-dev/main-db]
    vms: [pay-dev/europe-west3-a/bastion]
  - project: platform-dev
    location: europe-west3
    cluster: shared
    schedule: berlin
    namespaces: [{names: [search], schedule: bangalore, team: payments}]
  - {projects: [web-dev, web-dev-0, web-dev-1, web-dev-2, web-dev-3, web-dev-4], labels: {env: dev}, schedule: berlin, team: web}
`
)

// consoleEnv is a deployment whose console is served on loopback. Its clock advances only on request.
type consoleEnv struct {
	*sandbox.Deployment
	*browser // nil until openBrowser
	url      string
}

// getMarchTime returns a time in UTC in March 2027, whose 22nd is a Monday.
func getMarchTime(day, hour, minute int) time.Time {
	return time.Date(2027, time.March, day, hour, minute, 0, 0, time.UTC)
}

func newConsoleEnv(t *testing.T, start time.Time, targetCount int) consoleEnv {
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: start.Add(-time.Minute), NoHistory: true})
	t.Cleanup(cloud.Close)
	clusters := []emulator.Cluster{
		emulator.NewCluster(paymentsCluster, emulator.NewPool("system", 1), emulator.NewPool("api", 2, 1, 1).WithInitialNodeCount(1).WithAutoscaling(0, 5)),
		emulator.NewCluster(sharedCluster, emulator.NewPool("main", 2)),
		emulator.NewCluster("web-dev/europe-west3/storefront", emulator.NewPool("main", 2)).WithLabel("env", "dev"),
		emulator.NewCluster("web-dev/europe-west3-a/load-tests", emulator.NewPool("main", 3)).WithLabel("env", "dev"),
	}
	for i := range targetCount - len(clusters) - 1 {
		name := fmt.Sprintf("web-dev-%d/europe-west3-a/checkout-preview-pull-request-%d", i%5, 4000+i)
		clusters = append(clusters, emulator.NewCluster(name, emulator.NewPool("main", 1)).WithLabel("env", "dev"))
	}
	expectNoError(t, cloud.AddClusters(clusters...))
	expectNoError(t, cloud.AddSQLInstances(emulator.NewSQLInstance("pay-dev/main-db")))
	expectNoError(t, cloud.AddVMs(emulator.NewVM("pay-dev/europe-west3-a/bastion")))
	expectNoError(t, cloud.GetKubernetes(sharedCluster).Add(
		kubernetes.NewNamespace("search"), kubernetes.NewDeployment("search", "query", 3), kubernetes.NewStatefulSet("search", "index", 2),
		kubernetes.NewNamespace("docs"), kubernetes.NewDeployment("docs", "wiki", 1)))

	console := must(sandbox.ListenConsole(t.Context(), cloud, 0))(t)
	d := must(sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{TickSchedule: "*/15 * * * *", Notify: console.GetNotifySettings()}))(t)
	expectNoError(t, d.SetConfig(consoleConfig))
	var server sync.WaitGroup
	ctx, stopServer := context.WithCancel(context.Background())
	server.Go(func() {
		if err := console.Serve(ctx, d); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() { stopServer(); server.Wait() })
	cloud.AdvanceTo(start.Add(time.Minute))
	return consoleEnv{Deployment: d, url: console.URL}
}

func TestConsoleInChromium(t *testing.T) {
	t.Parallel()
	chromium := findProgram(t, "chromium")
	env := newConsoleEnv(t, getMarchTime(22, 18, 0), 5)
	env.browser = openBrowser(t, chromium, env.url, "Europe/London")

	// A team member follows the link in a warning, and extends the cluster.
	env.openPage("/")
	env.waitForText("footer", "Europe/London")
	env.activate("#next-warning")
	env.waitForText("article", "#payments", paymentsCluster, "20:00 CET")
	env.activate("article a")
	env.waitForText("#proposal", "Keep dev awake until today 20:00?")
	const reason = "<img src=x> release 4.2"
	env.fillField("#proposal [name=reason]", reason)
	env.activate("#proposal button")
	env.Cloud.Advance(time.Minute)
	env.waitForText("#status", "Ready", "Sleeps today 20:00")
	env.activate(`.top a[href="/history"]`)
	env.waitForText("#history tr", "request accepted", "developer@example.com verified", reason)

	// An outsider sees no action, and is refused if the form was opened before.
	env.openPage("/targets/" + paymentsCluster)
	must(env.evaluateScript(`fetch("/_sandbox/user", {method: "POST", body: new URLSearchParams({email: "visitor@example.com"})}).then(() => window.isSignedIn = true)`))(t)
	env.waitUntil("window.isSignedIn == true")
	env.activate("#wake .durations button")
	env.waitForText("main", "Not allowed", "visitor@example.com is neither a member of team payments nor an admin")
	env.activate("main .button")
	env.waitForText("#actions", "You can only view this cluster")

	// A sleeping namespace is woken, and its page follows the wake without a reload.
	env.Cloud.AdvanceTo(getMarchTime(22, 19, 20))
	env.signIn("developer@example.com")
	env.openPage("/targets/" + searchNamespace)
	env.waitForText("#status", "Asleep")
	env.activate("#wake .durations button")
	must(env.evaluateScript("window.isSamePage = true"))(t)
	env.Cloud.Advance(20 * time.Second)
	env.waitForText("#status", "Waking")
	env.Cloud.Advance(10 * time.Minute)
	env.waitForText("#status", "Awake", "Ready")
	env.waitForText("#resources tr", "query", "3", "Ready")
	env.waitUntil("window.isSamePage == true")

	// Without JavaScript, the confirmation shows the hold, and the sleep cancels it.
	env.setScriptsDisabled(true)
	env.openPage("/targets/" + paymentsCluster)
	env.activate(`a[href^="/confirm/sleep/"]`)
	env.waitForText("#cancelled", reason)
	env.activate("button.danger")
	env.Cloud.Advance(15 * time.Minute)
	env.openPage("/targets/" + paymentsCluster)
	env.waitForText("#status", "Asleep", "developer@example.com verified")
}

func TestConsoleRecipeForCI(t *testing.T) {
	t.Parallel()
	findProgram(t, "curl")
	findProgram(t, "jq")
	env := newConsoleEnv(t, getMarchTime(22, 18, 45), 5)
	env.Cloud.AdvanceTo(getMarchTime(22, 19, 20))
	_, recipe, _ := strings.Cut(string(must(os.ReadFile("../../docs/console.md"))(t)), "```bash\n")
	recipe, _, _ = strings.Cut(recipe, "```")

	const advanceClock = `sleep() { curl --silent --fail --data by=3m "$CONSOLE/_sandbox/clock"; }` + "\n"
	const runTests = "#!/bin/sh\n" + `curl --silent "$CONSOLE/api/v1/targets/` + paymentsCluster + `" | jq -r '"tests ran while " + .phase'`
	job := exec.CommandContext(t.Context(), "bash", "-c", advanceClock+recipe)
	job.Dir, job.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "CONSOLE=" + env.url, "TOKEN=developer@example.com"}
	expectNoError(t, os.WriteFile(filepath.Join(job.Dir, "run-tests.sh"), []byte(runTests), 0o755))
	if output, err := job.CombinedOutput(); err != nil || !strings.Contains(string(output), "tests ran while awake") {
		t.Fatalf("the job failed with %v:\n%s", err, output)
	}
	env.Cloud.Advance(15 * time.Minute)
	if phase := must(env.ReadState(paymentsCluster))(t).Phase; phase != state.Asleep {
		t.Errorf("phase %s after the job, expected asleep", phase)
	}
}

// TestConsoleLayout checks that no page is wider than a phone or a laptop. With -screenshots it also saves each page.
func TestConsoleLayout(t *testing.T) {
	t.Parallel()
	chromium, start := findProgram(t, "chromium"), getMarchTime(23, 18, 30)
	if *screenshotDirectory != "" && *consoleTargetCount < 100 {
		start = getMarchTime(16, 12, 0) // fills the timeline
	}
	env := newConsoleEnv(t, start, *consoleTargetCount)
	env.browser = openBrowser(t, chromium, env.url, "Europe/Berlin")
	env.Cloud.AdvanceTo(getMarchTime(23, 18, 40))
	env.openPage("/targets/" + paymentsCluster + "?extend=2h")
	env.fillField("#proposal [name=reason]", "Testing the refund migration")
	env.activate("#proposal button")
	env.Cloud.AdvanceTo(getMarchTime(23, 19, 30))
	must(env.Publish(deployment.ScaleUp, `{"cluster":"dev","from":"2027-03-27T09:00:00Z","for":"6h","actor":"release-pipeline","reason":"Saturday release rehearsal"}`))(t)
	env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Cluster: "web-dev/europe-west3-a/load-tests"})
	must(env.Publish(deployment.ScaleUp, `{"cluster":"load-tests","for":"3h","actor":"nightly-job"}`))(t)
	env.Cloud.AdvanceTo(getMarchTime(23, 19, 50))
	env.openPage("/targets/" + searchNamespace)
	env.activate("#wake .durations button")
	env.Cloud.Advance(20 * time.Second)
	progressPath := must(env.evaluateScript("location.pathname + location.search"))(t)

	for _, page := range []struct{ name, path string }{
		{"fleet", "/"},
		{"fleet-empty", "/?q=prod"},
		{"target", "/targets/" + paymentsCluster},
		{"target-extend", "/targets/" + paymentsCluster + "?extend=1h"},
		{"target-progress", progressPath},
		{"target-shared", "/targets/" + sharedCluster},
		{"target-problem", "/targets/web-dev/europe-west3-a/load-tests"},
		{"confirmation", "/confirm/sleep/" + paymentsCluster},
		{"refusal", "/confirm/sleep/" + sharedCluster},
		{"schedules", "/schedules"},
		{"savings", "/savings"},
		{"history", "/history"},
		{"chat", "/_sandbox/chat"},
	} {
		env.openPage(page.path)
		for _, width := range []int64{390, 1280} {
			env.setViewport(width, "light")
			if overflow := must(env.evaluateScript("document.documentElement.scrollWidth - innerWidth"))(t); overflow != "0" && !strings.HasPrefix(overflow, "-") {
				t.Errorf("%s overflows a width of %d by %s pixels", page.path, width, overflow)
			}
			env.saveScreenshots(page.name, width)
		}
	}
}

func (env consoleEnv) saveScreenshots(name string, width int64) {
	if *screenshotDirectory == "" {
		return
	}
	for _, scheme := range []string{"light", "dark"} {
		env.setViewport(width, scheme)
		screenshot := must(chromedp.Run(env.ctx, chromedp.FullScreenshot(100)))(env.t)
		file := fmt.Sprintf("console-%s-%d-%d-%s.png", name, *consoleTargetCount, width, scheme)
		expectNoError(env.t, os.WriteFile(filepath.Join(*screenshotDirectory, file), screenshot, 0o644))
	}
}
