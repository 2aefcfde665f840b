package dispatcher

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

// rig is a dispatcher on a real store, with a simulated clock and workers that the test plays.
type rig struct {
	*dispatcher

	t    *testing.T
	spec structs.QueueSpec
	dir  string
	ctx  context.Context
	// crash ends it without another write.
	crash func()
}

func withRig(t *testing.T, spec structs.QueueSpec, test func(*rig)) {
	spec.Name = "q"
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, spec: spec.WithDefaults(), dir: t.TempDir()}
		r.start()
		defer func() { r.crash() }()
		test(r)
	})
}

func (r *rig) start() {
	stored, err := openStore(r.dir)
	if err == nil {
		r.dispatcher, err = newDispatcher(new(r.spec), stored, hclog.NewNullLogger())
	}
	if err != nil {
		r.t.Fatal(err)
	}

	ctx, cancel := context.WithCancel(r.t.Context())
	d := r.dispatcher
	go func() { _ = d.keepJournal(ctx) }()
	go repeat(ctx, d.tend)
	r.ctx, r.crash = ctx, func() {
		_ = stored.db.Close()
		cancel()
		synctest.Wait()
	}
}

func (r *rig) restart() {
	r.crash()
	r.start()
}

func (r *rig) call(call structs.QueueCall) structs.QueueAnswer {
	defer synctest.Wait()
	return r.answer(r.ctx, &call)
}

// add submits items that each fill a worker.
func (r *rig) add(user, key string, count int) structs.QueueAnswer {
	items := slices.Repeat([]structs.ItemSpec{{Command: []string{"x"}, CPU: structs.Core}}, count)
	return r.call(structs.QueueCall{User: user, Key: key, Submit: &structs.SubmitItemsRequest{Items: items}})
}

func (r *rig) want(what string, got, want any) {
	r.t.Helper()
	if !reflect.DeepEqual(got, want) {
		r.t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func (r *rig) wantItem(id int, state structs.ItemState, attempts int) structs.Item {
	r.t.Helper()
	item := r.call(structs.QueueCall{Item: &id}).Item
	r.want("the item's state and attempts", []any{item.State, item.Attempts}, []any{state, attempts})
	return item
}

type fakeWorker struct {
	*wire.Link[wire.Report, wire.Order]

	started, killed []wire.Attempt
}

func (r *rig) connect(process string, index int, holds ...wire.Attempt) *fakeWorker {
	near, far := net.Pipe()
	w := &fakeWorker{Link: wire.NewLink[wire.Report, wire.Order](near)}
	go r.serveWorker(r.ctx, far)
	go func() {
		defer w.Close()
		for order, err := w.Receive(); err == nil; order, err = w.Receive() {
			if order.Start != nil {
				w.started = append(w.started, order.Start.Attempt)
			} else if order.Kill != nil {
				w.killed = append(w.killed, *order.Kill)
			}
		}
	}()

	settings := wire.Settings{Queue: r.spec.QueueID, CPU: r.spec.WorkerCPU, Memory: r.spec.WorkerMemory}
	w.tell(wire.Report{Hello: &wire.Hello{Settings: settings, Version: wire.Version, Process: process, Index: index, Holds: holds}})
	return w
}

func (w *fakeWorker) tell(reports ...wire.Report) {
	for _, report := range reports {
		w.Send(report)
	}
	synctest.Wait()
}

func first(item int) wire.Attempt { return wire.Attempt{Item: item, Number: 1} }

func success(attempt wire.Attempt) wire.Report {
	return wire.Report{Sequence: 1, Attempt: attempt, Exit: &wire.Exit{Code: new(0)}}
}

func written(attempt wire.Attempt, offset int, text string) wire.Report {
	output := &wire.Output{Offset: offset, OutputChunk: structs.OutputChunk{Data: []byte(text)}}
	return wire.Report{Sequence: 1, Attempt: attempt, Output: output}
}

func TestAnAcknowledgedSubmissionOutlivesACrashAndIsNotRepeated(t *testing.T) {
	withRig(t, structs.QueueSpec{}, func(r *rig) {
		r.add("ann", "key", 3)
		r.restart()
		r.want("the repeat's first id", r.add("ann", "key", 3).Submitted.First, 1)
		r.want("that of another user with the key", r.add("bob", "key", 1).Submitted.First, 4)
		r.want("the items", r.status().Items, structs.ItemCounts{Waiting: 4})
	})
}

func TestANewDispatcherTakesOverWhatWorkersHold(t *testing.T) {
	withRig(t, structs.QueueSpec{}, func(r *rig) {
		r.add("ann", "key", 3)
		r.connect("a", 0).tell(written(first(1), 0, "one "))
		r.wantItem(1, structs.ItemRunning, 1)
		r.want("the start that is not stored", r.connect("b", 1).started, []wire.Attempt{first(2)})
		r.restart()

		a, b := r.connect("a", 0, first(1)), r.connect("b", 1, first(2))
		r.want("their orders", slices.Concat(a.started, a.killed, b.started, b.killed), []wire.Attempt(nil))
		a.tell(written(first(1), 0, "one "), written(first(1), 4, "two"), success(first(1)))
		b.tell(success(first(2)), success(first(2)))

		r.want("the items", r.status().Items, structs.ItemCounts{Running: 1, Succeeded: 2})
		output := r.call(structs.QueueCall{Item: new(1), Output: &structs.OutputPosition{}}).Output
		r.want("the output", []any{output.Chunks, output.Done}, []any{[]structs.OutputChunk{{Data: []byte("one two")}}, true})
	})
}

func TestALostWorkersItemRunsAgainButNotForEver(t *testing.T) {
	withRig(t, structs.QueueSpec{}, func(r *rig) {
		r.add("ann", "key", 1)
		r.connect("a", 0).Close()
		b := r.connect("b", 1)
		time.Sleep(returnWithin + time.Second)
		r.wantItem(1, structs.ItemRunning, 2)

		late := r.connect("a", 0, first(1))
		late.tell(success(first(1)))
		r.want("what the one that returns must kill", late.killed, []wire.Attempt{first(1)})
		r.wantItem(1, structs.ItemRunning, 2)

		late.Close()
		b.Close()
		for i := range structs.MaxItemLosses {
			synctest.Wait()
			r.connect(strings.Repeat("c", i+1), 1).Close()
		}
		item := r.wantItem(1, structs.ItemFailed, structs.MaxItemLosses)
		r.want("the reason", item.Reason, "it was interrupted 10 times; the last time, its worker q-workers[1] was lost")
	})
}

func TestAFullQueueSaysWhenToRetryAndAFairOneLetsASmallUserIn(t *testing.T) {
	withRig(t, structs.QueueSpec{Policy: structs.QueueFair, MaxItems: 100, MaxWorkers: 1}, func(r *rig) {
		r.connect("a", 0)
		r.estimates.Learn(nil, "x", 10*time.Second, true)
		r.want("too many at once", r.add("ann", "0", 101).Error.Code, structs.CodeTooLarge)
		r.add("ann", "1", 100)

		refusal := r.add("ann", "2", 5).Error
		r.want("the refusal", []any{refusal.Code, refusal.RetryAfter.Std()}, []any{structs.CodeRateLimited, 50 * time.Second})
		r.want("the small user's id", r.add("bob", "3", 1).Submitted.First, 101)
	})
}

func TestOldItemsGiveUpTheirOutputForNewAndKeepTheirResults(t *testing.T) {
	withRig(t, structs.QueueSpec{Disk: outputPart * (chunkCost + 10)}, func(r *rig) {
		r.add("ann", "key", 2)
		r.connect("a", 0).tell(written(first(1), 0, "123456"), success(first(1)),
			written(first(2), 0, "123456"), written(first(2), 6, "7890123"), written(first(2), 13, "4"), success(first(2)))
		item := r.wantItem(2, structs.ItemSucceeded, 1)
		r.want("what is kept and cut", []structs.Bytes{item.Output, item.OutputCut}, []structs.Bytes{6, 8})

		r.restart()
		item = r.wantItem(1, structs.ItemSucceeded, 1)
		r.want("what is kept and cut of the first", []structs.Bytes{item.Output, item.OutputCut}, []structs.Bytes{0, 6})
		r.want("the batch", r.call(structs.QueueCall{Batch: new("1")}).Batch.Items, structs.ItemCounts{Succeeded: 2})
		chunks, _, _ := r.store.readOutput(first(1), 0, 100)
		r.want("the first's chunks", len(chunks), 0)
	})
}

func TestAnItemThatNoLongerFitsFailsAndHoldsNobodyUp(t *testing.T) {
	withRig(t, structs.QueueSpec{}, func(r *rig) {
		r.add("ann", "key", 1)
		r.spec.WorkerCPU /= 2
		r.restart()
		r.wantItem(1, structs.ItemFailed, 0)
	})
}

func TestARolloutTakesWorkersInTurnAndEachOnceItIsIdle(t *testing.T) {
	withRig(t, structs.QueueSpec{}, func(r *rig) {
		a, b := r.connect("a", 0), r.connect("b", 1)
		r.add("ann", "key", 4)
		request := taskcontrol.Request{Job: "default/q-workers", Count: 2, Request: []taskcontrol.Operation{
			{ID: "op-1", Task: 0, Cause: structs.CauseUpdate}, {ID: "op-2", Task: 1, Cause: structs.CauseUpdate},
		}}
		answer, _ := r.control(r.ctx, request)
		r.want("the approvals while they work", answer.Ack, []string(nil))

		a.tell(success(first(1)))
		b.tell(success(first(2)))
		answer, _ = r.control(r.ctx, request)
		r.want("the approvals", answer.Ack, []string{"op-1"})

		request.Request, request.Unhealthy = request.Request[1:], []int{0}
		_, _ = r.control(r.ctx, request)
		b.tell(success(first(3)))
		r.want("their starts", []int{len(a.started), len(b.started)}, []int{1, 3})
	})
}

func TestOnlyACallThatAServerSignedForThisQueueIsAnswered(t *testing.T) {
	withRig(t, structs.QueueSpec{}, func(r *rig) {
		public, key, _ := ed25519.GenerateKey(nil)
		_, foreign, _ := ed25519.GenerateKey(nil)
		f := &front{dispatcher: r.dispatcher, refreshed: time.Now()}
		f.trusted.Store(&trust{keys: []ed25519.PublicKey{public}})

		answered := func(key ed25519.PrivateKey, name string) bool {
			body, _ := json.Marshal(structs.QueueCall{Queue: structs.QueueID{Entitlement: "default", Name: name}})
			request, response := httptest.NewRequest(http.MethodPost, structs.QueueCallPath, bytes.NewReader(body)), httptest.NewRecorder()
			taskcontrol.Sign(request.Header, key, "queue", time.Now(), body)
			f.callRoutes().ServeHTTP(response, request)
			return strings.HasPrefix(response.Body.String(), `{"status"`)
		}
		r.want("the answers", []bool{answered(key, "q"), answered(foreign, "q"), answered(key, "other")}, []bool{true, false, false})
	})
}
