package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m.Run)) }

// browser is one tab. The test fails if its console has an error that has not been excused.
type browser struct {
	t       testing.TB
	cluster *harness.Cluster
	tab     context.Context

	mu      sync.Mutex
	errors  []string
	excused []string
}

func newBrowser(t testing.TB, c *harness.Cluster) *browser {
	t.Helper()
	harness.NeedProgram(t, "chromium", "chromium")

	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath("chromium"), chromedp.IgnoreCertErrors, chromedp.DisableGPU, chromedp.WSURLReadTimeout(harness.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*"))
	allocator, endBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	tab, endTab := chromedp.NewContext(allocator)

	b := &browser{t: t, cluster: c, tab: tab}
	messages, read := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(read)
		for message := range messages {
			if message.Type == chromedp.ConsoleError || message.IsException() {
				b.mu.Lock()
				b.errors = append(b.errors, message.Text+" "+message.URL)
				b.mu.Unlock()
			}
		}
	}()

	t.Cleanup(func() {
		endTab()
		endBrowser()
		<-read
		for _, text := range b.errors {
			if !slices.ContainsFunc(b.excused, func(excuse string) bool { return strings.Contains(text, excuse) }) {
				t.Errorf("the console has an error: %s", text)
			}
		}
	})
	b.do(chromedp.EmulateViewport(1440, 900))
	return b
}

// awaitError waits for an error in the console that has the text, and excuses all such.
func (b *browser) awaitError(text string) {
	b.t.Helper()
	b.excused = append(b.excused, text)
	b.cluster.Await("an error in the console", func() error {
		b.mu.Lock()
		defer b.mu.Unlock()
		return harness.Expect(strings.Contains(strings.Join(b.errors, "\n"), text), "none of %q has %q", b.errors, text)
	})
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, harness.Patience)
	defer cancel()
	return must(chromedp.Run(ctx, action))(b.t)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(steps...))
}

// evaluate returns what a script gives. The arguments fill its verbs as JSON.
func evaluate[T any](b *browser, script string, arguments ...any) T {
	b.t.Helper()
	for i, argument := range arguments {
		arguments[i] = string(must(json.Marshal(argument))(b.t))
	}
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(script, arguments...), chromedp.EvalAwaitPromise))
}

func (b *browser) origin() string { return api.Address(b.cluster.Servers[0].Address) }

// link returns what "twine ui" prints.
func link(c *harness.Cluster, arguments ...string) string {
	return strings.TrimSpace(c.Twine(append([]string{"ui", "-no-browser"}, arguments...)...).Stdout())
}

// signIn opens a page by a link of "twine ui".
func (b *browser) signIn(page string) {
	b.t.Helper()
	b.do(chromedp.Navigate(link(b.cluster, "-url", b.origin(), cmp.Or(page, "/"))))
	b.sees("nav", "Sign out")
}

// pasteToken signs in at the form.
func (b *browser) pasteToken(secret string) {
	b.t.Helper()
	b.fill("[name=token]", secret)
	b.press("main", "Sign in")
}

func (b *browser) open(page string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.origin() + "/ui/" + page))
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, `[...document.querySelectorAll(%s)].map((one) => one.innerText).join("\n")`, selector)
}

func (b *browser) count(selector string) int {
	b.t.Helper()
	return evaluate[int](b, `document.querySelectorAll(%s).length`, selector)
}

// sees waits until the elements show all the phrases.
func (b *browser) sees(selector string, phrases ...string) {
	b.t.Helper()
	b.cluster.Await(fmt.Sprintf("%s to show %q", selector, phrases), func() error {
		shown := b.text(selector)
		lacks := slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(shown, phrase) })
		return harness.Expect(!lacks, "the page shows:\n%s", b.text("body"))
	})
}

func (b *browser) awaitCount(selector string, want int) {
	b.t.Helper()
	b.cluster.Await(fmt.Sprintf("%d of %s", want, selector), func() error {
		return harness.Expect(b.count(selector) == want, "there are %d, and the page shows:\n%s", b.count(selector), b.text("body"))
	})
}

// press clicks the first button or link with the label in those elements, once there is one that is enabled.
func (b *browser) press(within, label string) {
	b.t.Helper()
	b.cluster.Await(fmt.Sprintf("%q in %s", label, within), func() error {
		pressed := evaluate[bool](b, `(() => {
			const found = [...document.querySelectorAll(%s)].find((one) => one.innerText.trim() === %s && !one.disabled);
			found?.click();
			return Boolean(found);
		})()`, ":is("+within+") :is(a, button)", label)
		return harness.Expect(pressed, "the page shows:\n%s", b.text("body"))
	})
}

// confirm presses an action's button, and then agrees to its question.
func (b *browser) confirm(within, label, question string) {
	b.t.Helper()
	b.press(within, label)
	b.sees("dialog", question)
	b.press("dialog", label)
	b.awaitCount("dialog", 0)
}

// fill replaces the text of a field, as by pasting.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.awaitCount(selector, 1)
	evaluate[bool](b, `(document.querySelector(%[1]s).focus(), document.querySelector(%[1]s).select(), true)`, selector)
	b.paste(text)
}

func (b *browser) paste(text string) {
	b.t.Helper()
	must(chromedp.Call(b.tab, input.InsertText, input.InsertTextParams{Text: text}))(b.t)
}

func (b *browser) keys(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *browser) terminalShows(phrase string) {
	b.t.Helper()
	b.cluster.Await("the terminal to show "+phrase, func() error {
		shown := evaluate[string](b, `document.querySelector("iframe")?.contentDocument.querySelector(".xterm-rows")?.innerText ?? ""`)
		return harness.Expect(strings.Contains(strings.ReplaceAll(shown, "\u00a0", " "), phrase), "it shows:\n%s", shown)
	})
}
