package command

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"time"
)

const (
	refreshInterval = 500 * time.Millisecond
	// headlineInterval keeps a large job's counts from flooding a pipe.
	headlineInterval = time.Second
	// reasonDelay is how much longer than usual a reason must last to be shown.
	reasonDelay = 3 * time.Second
	// repeatInterval is how long a pipe gets nothing that is like a line it has had.
	repeatInterval = time.Minute
)

// progress shows how a wait stands: redrawn on a terminal, else as lines that say only what is new.
type progress struct {
	out  *console
	live bool
	now  func() time.Time

	// headlines are those last written to a pipe.
	headlines   []string
	headlinesAt time.Time
	// reasons are those that hold now.
	reasons []heldReason
	// saidAt holds, for repeatInterval, when each line or kind of reason was written.
	saidAt map[string]time.Time
}

type heldReason struct {
	reason

	since time.Time
	// said is its text as last written to a pipe.
	said string
}

func newProgress(out *console, plain bool) *progress {
	_, _, terminal := terminalSize(out.prose())

	// Of the consoles of Windows, only Windows Terminal obeys escape sequences unasked.
	capable := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	return &progress{out: out, live: terminal && capable && !plain, now: time.Now, saidAt: map[string]time.Time{}}
}

// note writes a line that stays.
func (p *progress) note(format string, args ...any) { p.out.say(format, args...) }

// due reports whether something of this kind may be written now, and if so takes it as written.
func (p *progress) due(kind string) bool {
	now := p.now()
	maps.DeleteFunc(p.saidAt, func(_ string, at time.Time) bool { return now.Sub(at) >= repeatInterval })

	_, recent := p.saidAt[kind]
	if !recent {
		p.saidAt[kind] = now
	}
	return !recent
}

// show takes the counts, which change often, and the reasons for waiting.
func (p *progress) show(headlines []string, reasons []reason) {
	lasting := p.hold(reasons)
	if p.live {
		lines := slices.Clone(headlines)
		for _, held := range lasting {
			lines = append(lines, held.text)
		}

		width, height, _ := terminalSize(p.out.prose())
		p.out.redraw(lines, width, height)
		return
	}

	if now := p.now(); now.Sub(p.headlinesAt) >= headlineInterval {
		for _, line := range headlines {
			if !slices.Contains(p.headlines, line) && p.due(line) {
				p.note("%s", line)
				p.headlinesAt = now
			}
		}
		p.headlines = headlines
	}

	for _, held := range lasting {
		if held.said != held.text && p.due(held.kind) {
			p.note("%s", held.text)
			held.said = held.text
		}
	}
}

// hold takes the reasons that hold now, and returns those that have lasted long enough to show.
func (p *progress) hold(reasons []reason) (lasting []*heldReason) {
	now, before := p.now(), p.reasons

	p.reasons = make([]heldReason, len(reasons))
	for i, r := range reasons {
		held := &p.reasons[i]
		*held = heldReason{reason: r, since: now}

		same := func(old heldReason) bool { return old.kind == r.kind && old.stage == r.stage }
		if at := slices.IndexFunc(before, same); at >= 0 {
			held.since, held.said = before[at].since, before[at].said
		}
		if now.Sub(held.since) >= r.usual+reasonDelay {
			lasting = append(lasting, held)
		}
	}
	return lasting
}

// finish erases what is drawn. If the wait ended early, all its reasons stay, uncut.
func (p *progress) finish(early bool) {
	if p.live {
		p.out.redraw(nil, 0, 0)
	}

	for _, held := range p.reasons {
		if early && held.said != held.text {
			p.note("%s", held.text)
		}
	}
}
