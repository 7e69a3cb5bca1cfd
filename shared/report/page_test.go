package report_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/report"
)

var screenshotDirectory = flag.String("screenshots", "", "write screenshots of the page to this directory")

// browserTab is a page open in Chromium.
type browserTab struct {
	t   *testing.T
	ctx context.Context
	url string

	mu                        sync.Mutex
	requests, consoleMessages []string
}

func openPage(t *testing.T, page interface{ WriteHTML(io.Writer) error }) *browserTab {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CURFEW_REQUIRE_TOOLS") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("needs chromium on PATH")
	}
	file := filepath.Join(t.TempDir(), "report.html")
	var html bytes.Buffer
	if err := page.WriteHTML(&html); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, html.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	})...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browserTab{t: t, ctx: ctx, url: "file://" + filepath.ToSlash(file)}
	b.expectNoError(chromedp.Listen(ctx, b.recordEvent))
	b.expectNoError(chromedp.Do(ctx, chromedp.Navigate(b.url)))
	return b
}

func (b *browserTab) expectNoError(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browserTab) recordEvent(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	case *log.EventEntryAdded:
		b.consoleMessages = append(b.consoleMessages, e.Entry.Text)
	case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown:
		b.consoleMessages = append(b.consoleMessages, fmt.Sprintf("%+v", e))
	}
}

// getEvents returns the URLs that the page requested and its console messages.
func (b *browserTab) getEvents() (requests, consoleMessages []string) {
	b.evaluateScript("0") // the response is ordered after all earlier events
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.requests), slices.Clone(b.consoleMessages)
}

func (b *browserTab) evaluateScript(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	b.expectNoError(err)
	return value
}

func (b *browserTab) setViewport(width int64, scheme string) {
	b.t.Helper()
	b.expectNoError(chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 800)))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.expectNoError(err)
}

func TestPageInChromium(t *testing.T) {
	t.Parallel()
	const markup = `</td><img src="http://127.0.0.1:9/x" onerror="console.error(1)"><script>document.title='x'</script>&amp;`
	env := newIdleEnv(t, getMarchTime(9, 0, 0))
	writer := env.newRecordWriter(apiCluster, newPool("main", "e2-standard-2", 10, 10))
	writer.writeSleep(getMarchTime(5, 20, 0))
	writer.writeHold(getMarchTime(6, 10, 0), 4*time.Hour, `"><b>ci`, markup)
	writer.writeWake(getMarchTime(8, 7, 15), 45*time.Minute, markup)
	b := openPage(t, env.buildReport(newOptions(getMarchTime(5, 0, 0), getMarchTime(9, 0, 0))))

	getText := func(selector string) string {
		return b.evaluateScript(fmt.Sprintf("document.querySelector(%q).textContent", selector))
	}
	// 20 nodes were stopped for 60 hours minus the 4-hour hold, at $0.086317 per hour in europe-west3.
	expected := map[string]string{
		"#node-hours": "1,120", "#vcpu-hours": "2,240", "#estimate": "$96.67", "#wakes": "1 of 2",
		"#holds .reason": markup, "#holds .actor": `"><b>ci`, "#late .free-text": markup,
	}
	actual := map[string]string{}
	for selector := range expected {
		actual[selector] = getText(selector)
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
	if n := b.evaluateScript(`document.querySelectorAll("script, img").length`); n != "0" {
		t.Errorf("user text was parsed as %s HTML elements", n)
	}
	if order := b.evaluateScript(`[...document.querySelectorAll("#totals, #timeline, #savings")].map(e => e.id)`); order != "totals,timeline,savings" {
		t.Errorf("unexpected section order: %s", order)
	}
	backgrounds := map[string]bool{}
	for width, scheme := range map[int64]string{360: "dark", 1280: "light"} {
		b.setViewport(width, scheme)
		if b.evaluateScript(`document.documentElement.scrollWidth <= innerWidth`) != "true" {
			t.Errorf("the page scrolls horizontally at %d pixels", width)
		}
		backgrounds[b.evaluateScript(`getComputedStyle(document.body).backgroundColor`)] = true
	}
	if len(backgrounds) != 2 {
		t.Errorf("light and dark schemes have the same background: %v", backgrounds)
	}
	if requests, consoleMessages := b.getEvents(); !slices.Equal(requests, []string{b.url}) || len(consoleMessages) > 0 {
		t.Errorf("requests: %q\nconsole: %q", requests, consoleMessages)
	}

	// The Content Security Policy blocks this image, which verifies that recordEvent detects violations.
	b.evaluateScript(`document.body.appendChild(Object.assign(new Image, {src: "http://127.0.0.1:9/y"})).decode().catch(() => {})`)
	for _, consoleMessages := b.getEvents(); len(consoleMessages) == 0; _, consoleMessages = b.getEvents() {
		time.Sleep(10 * time.Millisecond)
	}
}

// Run with -screenshots DIR to inspect the page.
func TestScreenshots(t *testing.T) {
	if *screenshotDirectory == "" {
		t.Skip("needs -screenshots DIR")
	}
	for clusters, from := range map[int]time.Time{5: getMarchTime(15, 0, 0), 200: getMarchTime(1, 0, 0)} {
		env := newIdleEnv(t, getMarchTime(29, 0, 0))
		env.writeFleet(clusters, getMarchTime(-3, 0, 0))
		openPage(t, env.buildReport(newOptions(from, getMarchTime(29, 0, 0)))).writeScreenshots(fmt.Sprint(clusters, "-clusters"))
	}
}

func TestScreenshotsOfEnvironments(t *testing.T) {
	if *screenshotDirectory == "" {
		t.Skip("needs -screenshots DIR")
	}
	env := newEnvironmentsEnv(t, getMarchTime(4, 12, 0))
	env.expectNoError(env.Cloud.AddClusters(emulator.NewCluster(shopCluster, emulator.NewPool("main", 3), emulator.NewPool("cache", 1).WithLocalSSD())))
	configText := environmentsConfig + "  - {project: web-dev, location: europe-west3-a, cluster: shop, schedule: office, dry_run: true}\n"
	env.expectNoError(env.SetConfig(configText))
	openPage(t, env.buildEstimate(configText, report.EstimateOptions{})).writeScreenshots("estimate")
	env.publishRequest(getMarchTime(6, 9, 0), deployment.ScaleUp, `{"cluster":"auto","namespace":"preview","for":"8h","actor":"ci","reason":"release candidate"}`)
	env.advanceTo(getMarchTime(9, 0, 0))
	openPage(t, env.buildReport(report.Options{From: getMarchTime(4, 12, 0), To: env.Cloud.Now(), GroupBy: report.GroupByTeam})).writeScreenshots("environments")
}

func (b *browserTab) writeScreenshots(name string) {
	for _, width := range []int64{390, 1200} {
		for _, scheme := range []string{"light", "dark"} {
			b.setViewport(width, scheme)
			screenshot, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			b.expectNoError(err)
			b.expectNoError(os.WriteFile(filepath.Join(*screenshotDirectory, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), screenshot, 0o600))
		}
	}
}
