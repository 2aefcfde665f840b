package power

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/agent/mailbox"
	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// supervisorPatience keeps a supervisor that hangs from ending the reports.
const supervisorPatience = 2 * time.Second

// Load is the machine's runs.
type Load interface {
	// Runs samples those that have a main process, in a steady order.
	Runs(context.Context) ([]Run, error)
	Cap(context.Context, []supervisor.Cap) error
	// CannotCap says why not, or is empty.
	CannotCap() string
}

// Config is what a Governor needs.
type Config struct {
	// Dir is where it keeps its files, and Root where it finds sysfs. That is "/" if empty.
	Dir, Root string
	// Ephemeral is for -dev: it writes nothing under "/", and leaves no limit behind.
	Ephemeral bool

	Machine string
	Facts   structs.Facts
	Load    Load
	Logger  hclog.Logger
}

// Governor is the loop around the core.
type Governor struct {
	config Config
	// Each of these holds only the newest.
	opened chan struct{}
	orders chan peer.PowerOrder
	// file belongs to the goroutine of keep.
	file *orderFile

	// The rest belongs to the goroutine of Run.
	core    *core
	sensors *sensors.Power
	limits  *raplLimits
	// problem is that of the last enforcement.
	problem string
	// troubled says that the last report had a problem.
	troubled bool
}

// Open reads what an earlier agent has stored. It enforces nothing until Run.
func Open(config Config) (g *Governor, err error) {
	config.Root = cmp.Or(config.Root, "/")
	g = &Governor{config: config, opened: make(chan struct{}, 1), orders: make(chan peer.PowerOrder, 1)}

	if g.file, err = openOrderFile(config.Dir); errors.Is(err, durable.ErrNewer) {
		return nil, err
	} else if err != nil {
		config.Logger.Warn("the last power order is lost, so no cap holds until a server answers", "error", err)
	}

	if g.limits, err = openRAPLLimits(config.Dir, config.Ephemeral && isRealRoot(config.Root)); errors.Is(err, durable.ErrNewer) {
		return nil, err
	} else if err != nil {
		config.Logger.Warn("the original RAPL limits are lost; check the limits, delete the file and restart the agent", "error", err)
	}

	g.core = newCore(time.Now(), &g.config.Facts, g.file.saved)
	g.sensors = sensors.NewPower(config.Root, len(config.Facts.GPUs) > 0)
	return g, nil
}

// Opened asks for a report at once.
func (g *Governor) Opened() { mailbox.Ring(g.opened) }

// Hear takes an order. It and Opened never wait, and are for one goroutine.
func (g *Governor) Hear(order *peer.PowerOrder) { mailbox.Replace(g.orders, *order) }

// Run reports and enforces until ctx ends. The caps then stay, as the runs do.
func (g *Governor) Run(ctx context.Context, send func(peer.PowerReport)) {
	defer g.giveBack()

	// A slow disk must delay no cap.
	toKeep := make(chan peer.PowerOrder, 1)
	var keeping sync.WaitGroup
	keeping.Go(func() { g.keep(toKeep) })
	defer keeping.Wait()
	defer close(toKeep)

	timer := time.NewTimer(0)
	defer timer.Stop()

	for reportWanted, heard := false, false; ; timer.Reset(time.Until(g.core.due(reportWanted))) {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-g.opened:
			reportWanted = true
		case order := <-g.orders:
			reportWanted = reportWanted || limited(&order) && !limited(&g.core.order)
			g.core.hear(time.Now(), order)
			heard = true
		}

		if !time.Now().Before(g.core.due(reportWanted)) {
			g.observe(ctx)
			reportWanted = true
		}
		if g.core.ready() && ctx.Err() == nil {
			if g.enforce(ctx); reportWanted {
				send(g.report())
			}
			reportWanted = false
		}
		if heard {
			mailbox.Replace(toKeep, g.core.order)
		}
	}
}

// isRealRoot errs toward yes.
func isRealRoot(root string) bool {
	given, givenErr := os.Stat(root)
	top, topErr := os.Stat("/")
	return givenErr != nil || topErr != nil || os.SameFile(given, top)
}

func (g *Governor) giveBack() {
	if !g.config.Ephemeral {
		return
	}
	if err := g.limits.restore(); err != nil {
		g.config.Logger.Warn("a RAPL limit is left behind", "error", err)
	}
}

func (g *Governor) keep(orders <-chan peer.PowerOrder) {
	failing := false
	for order := range orders {
		err := g.file.keep(time.Now(), order)
		if err != nil && !failing {
			g.config.Logger.Warn("cannot store the power order, so a restart would forget it", "error", err)
		}
		failing = err != nil
	}
}

func (g *Governor) observe(ctx context.Context) {
	now := time.Now()
	seen := observation{Readings: g.sensors.Read(ctx, now), cannotCap: g.config.Load.CannotCap(), packageLimit: g.limits.inForce()}

	ctx, cancel := context.WithTimeout(ctx, supervisorPatience)
	defer cancel()

	var err error
	if seen.runs, err = g.config.Load.Runs(ctx); err != nil {
		seen.runsProblem = "the tasks' use of CPU is not known: " + err.Error()
	}

	wasAlone := g.core.alone != nil
	if g.core.observe(now, seen); g.core.alone != nil && !wasAlone {
		g.config.Logger.Warn("no power order has come, so the machine keeps to its share", "share", g.core.order.Share.String())
	}
}

// enforce sets a RAPL limit before it lifts a quota, and the reverse, so that one of them always holds.
func (g *Governor) enforce(ctx context.Context) {
	now := time.Now()
	wanted := g.core.decide(now)
	if len(wanted.packages) > 0 {
		if err := g.limits.set(wanted.packages); err != nil {
			g.config.Logger.Info("CPU quotas serve in place of RAPL limits", "reason", err)
			g.core.limiter.giveUp(now)
			wanted = g.core.decide(now)
		}
	}

	ctx, cancel := context.WithTimeout(ctx, supervisorPatience)
	defer cancel()

	g.problem = ""
	if err := g.config.Load.Cap(ctx, wanted.quotas); err != nil {
		g.problem = "a cap cannot be set: " + err.Error()
	} else {
		g.core.noteQuotas(wanted.quotas)
	}

	if len(wanted.packages) == 0 {
		if err := g.limits.restore(); err != nil {
			g.problem = cmp.Or(g.problem, "a RAPL limit cannot be restored: "+err.Error())
		}
	}
}

func (g *Governor) report() peer.PowerReport {
	report := g.core.report(g.problem)
	report.Machine = g.config.Machine

	if report.Problem != "" && !g.troubled {
		g.config.Logger.Info("power is not measured or capped as it could be", "reason", report.Problem)
	}
	g.troubled = report.Problem != ""
	return report
}
