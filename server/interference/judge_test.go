package interference_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/interference"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

const megabyte = 1_000_000

// world has one task of the job "web", which asks for half a core of a machine with four.
type world struct {
	*shardtest.World

	judge   interference.Judge
	changes int
}

func newWorld(t *testing.T, differ func(*structs.Job)) *world {
	w, job := &world{World: shardtest.New(t, "a", "b")}, shardtest.Service("web", 1)
	job.Resources.CPU, job.Ports = structs.Core/2, []structs.Port{{Name: "http"}}
	if differ != nil {
		differ(&job)
	}
	w.Submit(job)
	w.Place("web", 0, "a", []int{20000}[:len(job.Ports)]...)
	w.Healthy("web", 0)
	return w
}

// use has the task use each of some amounts in turn, for a time. With none, nothing is measured.
func (w *world) use(period time.Duration, turns ...structs.Usage) {
	for round := range int(period / interference.RoundInterval) {
		changes := w.judge.Round(w.State(), func(structs.TaskID, *shard.Task) (structs.Usage, bool) {
			if len(turns) == 0 {
				return structs.Usage{}, false
			}
			return turns[round%len(turns)], true
		})
		if w.Pass(interference.RoundInterval); len(changes) > 0 {
			w.Do(&shard.InferTraits{Changes: changes}, nil)
			w.changes += len(changes)
		}
	}
}

func (w *world) expect(want string) {
	w.T.Helper()
	var got []string
	for _, known := range w.Job("web").Traits() {
		got = append(got, string(known.Trait))
	}
	if strings.Join(got, " ") != want {
		w.T.Fatalf("got the traits %v, want %q", got, want)
	}
}

func using(cpu structs.CPU, stalls structs.Stalls) structs.Usage {
	return structs.Usage{CPU: cpu, Disk: &structs.Traffic{}, Network: &structs.Traffic{}, Stalls: &stalls}
}

var (
	quiet   = using(100, structs.Stalls{})
	busy    = using(2*structs.Core, structs.Stalls{})
	starved = using(100, structs.Stalls{CPU: 300})
)

func TestWhatIsInferred(t *testing.T) {
	writing, sending := using(100, structs.Stalls{IO: 900}), quiet
	writing.Disk, sending.Network = &structs.Traffic{In: 30 * megabyte, Out: 30 * megabyte}, &structs.Traffic{Out: 50 * megabyte}

	for name, test := range map[string]struct {
		used   structs.Usage
		differ func(*structs.Job)
		want   string
	}{
		"little of all":             {quiet, nil, ""},
		"a quarter of the machine":  {using(structs.Core, structs.Stalls{}), nil, "heavy_on_cpu"},
		"just less":                 {using(structs.Core-1, structs.Stalls{}), nil, ""},
		"waits for its own writes":  {writing, nil, "heavy_on_disk"},
		"traffic":                   {sending, nil, "heavy_on_network"},
		"waits for cpu":             {starved, nil, "latency_sensitive"},
		"waits for others' I/O":     {using(100, structs.Stalls{IO: 100}), nil, "latency_sensitive"},
		"waits beyond its request":  {using(600, structs.Stalls{CPU: 300}), nil, ""},
		"waits at its memory limit": {using(100, structs.Stalls{Memory: 900}), nil, ""},
		"waits under a cap":         {starved, func(job *structs.Job) { job.Resources.CPUMax = structs.Core }, ""},
		"waits, and serves nobody":  {starved, func(job *structs.Job) { job.Ports = nil }, ""},
		"only cpu is measured":      {structs.Usage{CPU: 100}, nil, ""},

		"says no":        {busy, func(job *structs.Job) { job.Interference = &structs.Interference{Infer: new(false)} }, ""},
		"says something": {busy, func(job *structs.Job) { job.Interference = sensitive }, "latency_sensitive heavy_on_cpu"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, test.differ)
			w.use(5*time.Minute, test.used)
			w.expect(test.want)
		})
	}
}

var sensitive = &structs.Interference{LatencySensitive: true}

func TestATraitComesAfterAMinuteAndGoesAfterThirtyQuietOnes(t *testing.T) {
	w := newWorld(t, nil)
	w.use(50*time.Second, busy)
	w.use(time.Hour, quiet, busy, quiet)
	w.expect("")

	w.use(time.Minute, busy)
	w.expect("heavy_on_cpu")
	w.use(time.Hour, using(structs.Core/2, structs.Stalls{}))
	w.use(time.Hour)
	w.use(29*time.Minute, quiet)
	w.use(10*time.Second, busy)
	w.use(29*time.Minute, quiet)
	w.expect("heavy_on_cpu")

	w.use(time.Minute, quiet)
	if w.expect(""); w.changes != 2 {
		t.Errorf("there were %d changes", w.changes)
	}
}

func TestSensitivityOutlastsTheStallsAndALeader(t *testing.T) {
	w := newWorld(t, nil)
	w.use(time.Minute, starved)
	w.use(20*time.Hour, quiet)
	w.judge = interference.Judge{}
	w.use(23*time.Hour, quiet)
	w.expect("latency_sensitive")

	w.use(time.Hour, quiet)
	w.expect("")
}

func TestAnInferredTraitSteersOtherJobsUntilItIsTurnedOff(t *testing.T) {
	w, ballast, db := newWorld(t, nil), shardtest.Service("ballast", 1), shardtest.Service("db", 1)
	ballast.Resources.CPU, db.Interference = structs.Core, sensitive
	w.Submit(ballast)
	w.Place("ballast", 0, "b")
	w.Submit(db)
	choice := func() string {
		placings, _ := new(allocator.Indexes).Begin(allocator.Scene{Owner: w.Entitlement()}).Place(w.Job("db"), w.Job("db").Newest(), []int{0})
		return placings[0].Machine
	}

	before := choice()
	w.use(time.Minute, busy)
	during := choice()

	off := w.Job("web").Newest().Spec
	off.Count, off.Interference = new(1), &structs.Interference{Infer: new(false)}
	w.Submit(off)
	if got := before + during + choice(); got != "aba" {
		t.Errorf("the machines were %s", got)
	}
	if w.use(interference.RoundInterval, busy); len(w.Job("web").InferredTraits) > 0 {
		t.Errorf("it keeps %+v", w.Job("web").InferredTraits)
	}
}

// Propose and With stand in for the log and the usage service of a leader whose one task is busy.
func (w *world) Propose(_ context.Context, data []byte) ([]byte, error) {
	answers, err := w.Apply([]fsm.Entry{{Index: w.Applied() + 1, Term: 1, Time: w.Now, Data: data}})
	return answers[0], err
}

func (w *world) With(_ string, use func(*shard.State, *usage.Tracker)) error {
	run := peer.TaskRun{Task: structs.TaskID{Entitlement: "default", Job: "web"}}
	run.Run.Placement = w.Job("web").Task(0).Placement.ID

	var tracker usage.Tracker
	tracker.Hear(w.State(), peer.UsageReport{Machine: "a", Runs: []peer.RunUsage{{TaskRun: run, Used: busy}}}, time.Now())
	use(w.State(), &tracker)
	return nil
}

func TestTheLoopStoresAndCountsAChangeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, registry := newWorld(t, nil), prometheus.NewRegistry()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		(&interference.Loop{Log: w, Usage: w, Metrics: interference.NewMetrics(registry)}).Run(ctx, 1)
		w.expect("heavy_on_cpu")

		families, err := registry.Gather()
		var counted []string
		for _, metric := range families[0].GetMetric() {
			if value, labels := metric.GetCounter().GetValue(), metric.GetLabel(); value > 0 {
				counted = append(counted, fmt.Sprint(labels[0].GetValue(), " ", labels[1].GetValue(), " ", value))
			}
		}
		if err != nil || fmt.Sprint(counted) != "[gained heavy_on_cpu 1]" {
			t.Errorf("counted %v, with the error %v", counted, err)
		}
	})
}
