package discovery_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/discovery"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

type world struct{ *shardtest.World }

func web(count int) structs.Job {
	job := shardtest.Service("web", count)
	job.Ports = []structs.Port{{Name: "http"}}
	return job
}

// serving returns a world in which task 0 is healthy on machine a, task 1 on b, and so on.
func serving(t *testing.T, count int) world {
	w := world{shardtest.New(t, "a", "b", "c", "spare")}
	w.Submit(web(count))
	for index := range count {
		w.Place("web", index, string(rune('a'+index)), 20000+index)
		w.Healthy("web", index)
	}
	return w
}

func (w world) half() discovery.Half {
	return discovery.Half{Entitlement: w.Entitlement(), Job: w.Job("web")}
}

// expect takes the endpoints' machines, with a "?" on each that is unconfirmed.
func (w world) expect(want string) {
	w.T.Helper()

	var got []string
	for _, endpoint := range discovery.Endpoints(w.half()) {
		if endpoint.Unconfirmed {
			endpoint.Machine += "?"
		}
		got = append(got, endpoint.Machine)
	}
	if summary := discovery.Summary(w.half()); strings.Join(got, " ") != want ||
		summary.EndpointCount != len(got) || summary.Unconfirmed != strings.Count(want, "?") {
		w.T.Fatalf("the endpoints are %q, in sum %+v; want %q", got, summary, want)
	}
}

func (w world) queue(index int, cause structs.Cause) shard.Target {
	target := shard.Target{Index: index, Placement: w.Job("web").Task(index).Placement.ID}
	w.Plan("web", shard.JobPlan{Queue: []shard.Queuing{{Target: target, Cause: cause}}})
	return target
}

func (w world) stop(index int, cause structs.Cause) {
	w.Plan("web", shard.JobPlan{Start: []shard.Target{w.queue(index, cause)}})
}

func (w world) lose(machine string) { w.Judge(fsm.Verdict{Machine: machine, Down: true}) }

func TestOnlyHealthyTasksAreListed(t *testing.T) {
	w := serving(t, 3)
	w.Report("web", 1, shard.Run{State: structs.TaskRunning}, false)
	w.Report("web", 2, w.Exit(1), false)

	want := []structs.Endpoint{{Ports: map[string]int{"http": 20000}, Machine: "a", Version: 1}}
	if got := discovery.Endpoints(w.half()); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	w.Report("web", 0, shard.Run{State: structs.TaskRunning}, false)
	w.expect("")
}

func TestATaskLeavesWhenItsStopPassesTheGate(t *testing.T) {
	w := serving(t, 3)
	w.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 2}, nil)
	w.queue(2, structs.CauseScaleDown)
	w.expect("a b c")

	w.stop(2, structs.CauseScaleDown)
	w.expect("a b")
	w.Healthy("web", 2) // It goes on serving until its signal.
	w.expect("a b")
}

func TestTheStopDelayIsTheNewestStatedOrElseFollowsTheTasksOwnPorts(t *testing.T) {
	for name, test := range map[string]struct {
		ports  []structs.Port
		stated *structs.Duration
		want   structs.Duration
	}{
		"a port":             {ports: web(1).Ports, want: structs.DefaultStopDelay},
		"no port":            {},
		"turned off":         {ports: web(1).Ports, stated: new(structs.Duration(0))},
		"stated and no port": {stated: new(structs.Duration(time.Minute)), want: structs.Duration(time.Minute)},
	} {
		w, job := world{shardtest.New(t, "a")}, web(1)
		job.Ports = test.ports
		w.Submit(job)
		w.Place("web", 0, "a", []int{20000}[:len(test.ports)]...)
		w.Healthy("web", 0)

		job.Command, job.Ports, job.StopDelay = []string{"v2"}, nil, test.stated
		w.Submit(job)
		if got := discovery.Summary(w.half()); len(got.Ports) != len(test.ports) || got.EndpointCount != len(test.ports) {
			t.Errorf("%s: the service is %+v", name, got)
		}

		w.stop(0, structs.CauseUpdate)
		if task := w.Job("web").Task(0); !task.Stopping() || task.StopDelay() != test.want {
			t.Errorf("%s: the operation is %+v", name, task.Operation)
		}
	}
}

func TestALostTaskLeavesAtOnceUnlessItIsAmongTheLast(t *testing.T) {
	w := serving(t, 3)
	w.lose("a")
	w.expect("b c")

	w.Pass(time.Hour)
	w.lose("b")
	w.expect("c")
	w.Pass(2 * time.Second)
	w.lose("c")
	w.expect("b? c?")

	// A machine that is back may have rebooted.
	w.Judge(fsm.Verdict{Machine: "c"})
	w.expect("b? c?")
	w.Healthy("web", 2)
	w.expect("c")
	w.Judge(fsm.Verdict{Machine: "a"})
	w.expect("c")
}

func TestAMassLossRemovesNothingUntilItsHoldEnds(t *testing.T) {
	w := serving(t, 3)
	w.Judge(fsm.Verdict{Machine: "a", Down: true, Held: true}, fsm.Verdict{Machine: "b", Down: true, Held: true})
	w.expect("a? b? c")

	w.Judge(fsm.Verdict{Machine: "a"})
	w.expect("a? b? c")
	w.Healthy("web", 0)
	w.expect("a b? c")

	w.Do(&shard.Resume{Entitlement: structs.DefaultEntitlement}, nil)
	w.expect("a c")
	w.Judge(fsm.Verdict{Machine: "b"})
	w.expect("a c")
	w.lose("a")
	w.expect("c")
}

func TestTheLastEndpointStaysUntilItsReplacementServes(t *testing.T) {
	for name, test := range map[string]struct {
		then func(world)
		want string
	}{
		"it is healthy": {func(w world) { w.Healthy("web", 0) }, "spare"},
		"it has served": {func(w world) { w.Healthy("web", 0); w.Report("web", 0, w.Exit(1), false) }, ""},
		"it crashes":    {func(w world) { w.Report("web", 0, w.Exit(1), false) }, "a?"},
		"job stop":      {func(w world) { w.Do(&shard.StopJob{Job: shardtest.ID("web")}, nil) }, ""},
		"a returns":     {func(w world) { w.Judge(fsm.Verdict{Machine: "a"}) }, ""},
		"a goes again":  {func(w world) { w.Judge(fsm.Verdict{Machine: "a"}); w.Pass(time.Minute); w.lose("a") }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := serving(t, 1)
			w.lose("a")
			w.queue(0, structs.CauseLost)
			if !w.Place("web", 0, "spare", 20007) {
				t.Fatal("the task was not replaced")
			}
			if got := discovery.Endpoints(w.half()); len(got) != 1 || got[0].Ports["http"] != 20000 {
				t.Fatalf("the endpoints are %+v", got)
			}

			test.then(w)
			w.expect(test.want)
		})
	}
}

func TestEachPageHasTheDigestOfAll(t *testing.T) {
	w := serving(t, 3)
	read := func() (pages, digest string) {
		for page := (paging.Page{Limit: 2}); ; {
			service, next, err := discovery.Service(page, w.half())
			if err != nil || (digest != "" && service.Digest != digest) {
				t.Fatalf("got %+v, %v", service, err)
			}
			pages, digest = pages+fmt.Sprintf("%d from %d;", len(service.Endpoints), service.Endpoints[0].Index), service.Digest
			if page.After = next; next == "" {
				return pages, digest
			}
		}
	}

	pages, before := read()
	w.stop(2, structs.CauseRestart)
	w.Stopped("web", 2)
	w.Place("web", 2, "c", 20009)
	w.Healthy("web", 2)
	if _, after := read(); pages != "2 from 0;1 from 2;" || after == before {
		t.Errorf("the pages are %q, and the digest went from %s to %s", pages, before, after)
	}

	if _, _, err := discovery.Service(paging.Page{After: "web", Limit: 1}, w.half()); structs.CodeOf(err) != structs.CodeInvalid {
		t.Errorf("a wrong page token gives %v", err)
	}
}

func TestATaskLeavesForAPlannedLossOfNetworkUnlessItIsTheLast(t *testing.T) {
	w := serving(t, 2)
	plan := func(machine string, state structs.WindowState) {
		grant := w.Entitlement().Machine(machine).Grant
		grant.Revision++
		grant.Outages = structs.Outages{{ID: "mw-1", State: state, Start: w.Now, Loses: structs.LosesNetwork}}
		w.Do(&shard.Adopt{Entitlement: structs.DefaultEntitlement, Grants: []shard.Grant{grant}}, nil)
	}

	plan("a", structs.WindowPreparing)
	w.expect("a b")
	plan("a", structs.WindowActive)
	w.expect("b")
	plan("b", structs.WindowActive)
	w.expect("a? b?")
	plan("a", structs.WindowReturning)
	w.expect("a")
}

func TestATaskWhoseLeaseHasEndedIsNoEndpoint(t *testing.T) {
	for _, held := range []bool{false, true} {
		w, job := world{shardtest.New(t, "a")}, web(1)
		job.Lease = structs.MinLease
		w.Submit(job)
		w.Place("web", 0, "a", 20000)
		w.Healthy("web", 0)

		w.Judge(fsm.Verdict{Machine: "a", Down: true, Held: held})
		w.expect("a?")
		w.Do(&shard.EndLeases{Machines: []shard.EndedLeases{{Machine: "a", Epoch: w.Entitlement().Machine("a").Epoch, Length: job.Lease}}}, nil)
		w.expect("")
	}
}
