package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

const browserTimeout = 10 * time.Minute

// browser is a Chromium tab that can reach only loopback. The test fails if a page
// requests another origin, throws an exception or violates its security policy.
type browser struct {
	t      *testing.T
	ctx    context.Context
	origin string

	mu       sync.Mutex
	problems []string
}

func findProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CURFEW_REQUIRE_TOOLS") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("needs %s on PATH", name)
	}
	return path
}

func openBrowser(t *testing.T, chromium, origin, timeZone string) *browser {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), browserTimeout)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Env("TZ=" + timeZone),
	})...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browser{t: t, ctx: ctx, origin: origin}
	expectNoError(t, chromedp.Listen(ctx, b.recordEvent))
	t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.problems) > 0 {
			t.Errorf("the browser reported: %q", b.problems)
		}
	})
	return b
}

func (b *browser) recordEvent(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.HasPrefix(url, b.origin+"/") && !strings.HasPrefix(url, "data:") {
			b.problems = append(b.problems, "request for "+url)
		}
	case *log.EventEntryAdded:
		if e.Entry.Source != log.EntrySourceNetwork { // an error page has an error status
			b.problems = append(b.problems, e.Entry.Text)
		}
	case *runtime.EventExceptionThrown:
		b.problems = append(b.problems, fmt.Sprintf("%+v", e.ExceptionDetails))
	}
}

func (b *browser) openPage(path string) {
	b.t.Helper()
	expectNoError(b.t, chromedp.Do(b.ctx, chromedp.Navigate(b.origin+path)))
}

func (b *browser) evaluateScript(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
}

// waitUntil polls a JavaScript condition, across navigations.
func (b *browser) waitUntil(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if value, _ := b.evaluateScript("document.readyState == 'complete' && " + condition); value == "true" {
			return
		}
		if time.Now().After(deadline) {
			text, err := b.evaluateScript("location.href + '\\n' + document.body.innerText")
			b.t.Fatalf("timed out waiting for %s (error %v) on %s", condition, err, text)
		}
	}
}

// waitForText waits until an element that matches selector contains every text.
func (b *browser) waitForText(selector string, texts ...string) {
	b.t.Helper()
	condition := "true"
	for _, text := range texts {
		condition += fmt.Sprintf(" && e.innerText.includes(%q)", text)
	}
	b.waitUntil(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => %s)", selector, condition))
}

// activate presses Enter on the element that matches selector, and waits for the next page.
func (b *browser) activate(selector string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf("document.querySelector(%q) != null", selector))
	must(b.evaluateScript(fmt.Sprintf("(window.isPreviousPage = true, document.querySelector(%q).focus())", selector)))(b.t)
	b.typeText("\r")
	b.waitUntil("!window.isPreviousPage")
}

func (b *browser) fillField(selector, text string) {
	b.t.Helper()
	must(b.evaluateScript(fmt.Sprintf("document.querySelector(%q).focus()", selector)))(b.t)
	b.typeText(text)
}

func (b *browser) typeText(text string) {
	b.t.Helper()
	expectNoError(b.t, chromedp.Do(b.ctx, chromedp.KeyEvent(text)))
}

func (b *browser) signIn(email string) {
	b.t.Helper()
	b.activate(fmt.Sprintf(`.sandbox button[value="%s"]`, email))
}

func (b *browser) setScriptsDisabled(isDisabled bool) {
	b.t.Helper()
	must(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: isDisabled}))(b.t)
}

func (b *browser) setViewport(width int64, scheme string) {
	b.t.Helper()
	expectNoError(b.t, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 800)))
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}))(b.t)
}
