package images

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

const patience = time.Minute

var digest = "sha256:" + strings.Repeat("ab", 32)

// question is a call that an agent has got, for the test to answer.
type question struct {
	peer.ImageCall

	machine string
	conn    *peer.Conn
}

// rig is a pool whose agents the test speaks for.
type rig struct {
	*pooltest.World

	agents    *Agents
	away      []string
	questions chan question
	connect   func(ctx context.Context) (server, agent *peer.Conn, err error)
	// mutex lets one connection be made, or one entry be applied, at a time.
	mutex sync.Mutex
}

func newRig(t *testing.T, machines ...string) *rig {
	r := &rig{World: pooltest.New(t), questions: make(chan question, 16)}
	r.agents = &Agents{Caller: r, Root: r.Root.Store}
	r.JoinAs("east", func(facts *structs.Facts) { facts.Runc = "1.1" }, machines...)

	cluster, address, accepted := peertest.NewCluster(t), peertest.Address(), make(chan *peer.Conn, 16)
	listener, _ := peertest.Serve(t, address, peer.ServeConfig{Credentials: cluster.Member(peer.RoleServer, "s")})
	listener.Handle(peer.ProtocolCallback, func(ctx context.Context, conn *peer.Conn) {
		accepted <- conn
		<-ctx.Done()
	})

	dialer := &peer.Dialer{Credentials: cluster.Member(peer.RoleMachine, "m")}
	r.connect = func(ctx context.Context) (server, agent *peer.Conn, err error) {
		if agent, err = dialer.Dial(t.Context(), address.String(), peer.ProtocolCallback, ""); err != nil {
			return nil, nil, err
		}
		server = <-accepted
		context.AfterFunc(ctx, func() { _, _ = server.Close(), agent.Close() })
		return server, agent, nil
	}
	return r
}

func (r *rig) Call(ctx context.Context, machine string, call peer.Call) (*peer.Conn, error) {
	if slices.Contains(r.away, machine) {
		return nil, errors.New("it has no stream")
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()

	server, agent, err := r.connect(ctx)
	if err == nil {
		r.questions <- question{ImageCall: *call.Image, machine: machine, conn: agent}
	}
	return server, err
}

func (r *rig) Propose(_ context.Context, data []byte) ([]byte, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()

	answers, err := r.Shard.Apply([]fsm.Entry{{Index: r.Shard.Applied() + 1, Term: 1, Time: r.Shard.Now, Data: data}})
	if err != nil {
		return nil, err
	}
	return answers[0], nil
}

// lead runs the loop until the test ends.
func (r *rig) lead() {
	var running sync.WaitGroup
	loop := &Loop{Store: r.Shard.Store, Log: r, Agents: r.agents, Metrics: NewMetrics(prometheus.NewRegistry())}
	running.Go(func() { loop.Run(r.T.Context(), 1) })
	r.T.Cleanup(running.Wait)
}

func (r *rig) next() question {
	r.T.Helper()
	select {
	case asked := <-r.questions:
		return asked
	case <-time.After(patience):
		r.T.Fatal("no agent was asked")
		return question{}
	}
}

func (r *rig) answer(asked question, result peer.ImageResult) {
	r.T.Helper()
	result.Done = result.Note == ""
	if err := asked.conn.Send(result, patience); err != nil {
		r.T.Fatal(err)
	}
}

func (r *rig) await(what string, holds func(*shard.Job) bool) {
	r.T.Helper()
	for began := time.Now(); !holds(r.Job("web")); time.Sleep(time.Millisecond) {
		if time.Since(began) > patience {
			r.T.Fatalf("gave up waiting until the job %s: %+v", what, r.Job("web"))
		}
	}
}

func web(count int) structs.Job {
	job := pooltest.Service("web", count, 3)
	job.Image = "app:1"
	return job
}

func halted(job *shard.Job) bool { return job.Rollout.State == structs.RolloutHalted }

func TestTheMachinesAskedCouldRunTheJobAndAreItsOwnFirst(t *testing.T) {
	r := newRig(t, "a", "b", "c", "d", "e")
	r.Join("east", "bare")
	r.Apply(pooltest.Machines("other", 1))
	for name, machine := range map[string]string{"other/db": "a", "db": "e"} {
		job := pooltest.Service(name, 1, 1)
		job.Require = []string{"name == '" + machine + "'"}
		r.Run(job)
	}

	for rule, want := range map[string]string{"true": "e b c", "name != 'b' && name != 'c'": "e d a", "name == 'bare'": ""} {
		job := web(1)
		job.Require = []string{rule}
		var names []string
		for _, machine := range Eligible(r.Root.State(), &job) {
			names = append(names, machine.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("with %s: got %q, want %q", rule, got, want)
		}
	}
}

func TestALookUpGoesOnToTheNextMachineAndKeepsTheFirstCause(t *testing.T) {
	r := newRig(t, "a", "b", "c")
	r.away = []string{"a"}
	resolve := func(results ...peer.ImageResult) string {
		outcome := make(chan string, 1)
		go func() {
			got, err := r.agents.Resolve(t.Context(), new(web(1)), "app:1")
			if err != nil {
				got = err.Error()
			}
			outcome <- got
		}()
		for _, result := range results {
			r.answer(r.next(), result)
		}
		return <-outcome
	}

	refusal := peer.ImageResult{Problem: "no login"}
	for want, results := range map[string][]peer.ImageResult{
		digest:                    {refusal, {Digest: digest}},
		"no login (on machine b)": {refusal, {Problem: "no route"}},
		ErrNoMachine.Error():      {{Digest: "md5:00"}, {}},
	} {
		if got := resolve(results...); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnOutageHaltsARolloutOnlyWhenItLastsAndThenEndsByItself(t *testing.T) {
	r := newRig(t, "a")
	r.Submit(web(1))
	r.lead()

	// The loop asks again only once it has committed the last failure.
	for try := range patientTries {
		asked := r.next()
		if halted(r.Job("web")) {
			t.Fatalf("it has halted after %d failures", try)
		}
		r.answer(asked, peer.ImageResult{Problem: "no route"})
	}
	r.await("has halted", func(job *shard.Job) bool { return halted(job) && strings.Contains(job.Rollout.Reason, "no route") })

	r.answer(r.next(), peer.ImageResult{Digest: digest})
	r.await("goes on", func(job *shard.Job) bool { return !job.AwaitsImages() && !halted(job) })
}

func TestTheDigestIsCommittedBeforeMachinesPullAndOneThatIsAwayIsPassedOver(t *testing.T) {
	r := newRig(t, "a", "b")
	r.Run(pooltest.Service("web", 2, 3))
	r.Submit(web(2))
	r.away = []string{"a"}
	r.lead()

	r.answer(r.next(), peer.ImageResult{Digest: digest})
	pull, want := r.next(), []structs.PinnedImage{{Name: "app:1", Digest: digest}}
	if job := r.Job("web"); !slices.Equal(pull.Pull, want) || !slices.Equal(job.Newest().Spec.Images(), want) || !job.AwaitsImages() {
		t.Fatalf("%s is to pull %v for %+v", pull.machine, pull.Pull, job.Newest())
	}

	r.answer(pull, peer.ImageResult{Note: "1MiB of 2MiB"})
	r.await("shows the progress", func(job *shard.Job) bool { return strings.HasPrefix(job.ImageNote, "1MiB of 2MiB (on machine b)") })
	r.answer(pull, peer.ImageResult{Problem: "a part is lost", Refused: true})
	r.await("halts at the first refusal", halted)

	r.answer(r.next(), peer.ImageResult{})
	r.await("goes on", func(job *shard.Job) bool { return !job.AwaitsImages() && !halted(job) })
}
