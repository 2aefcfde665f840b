// Package dispatcher is the task that holds a queue's items: it stores them, hands them to workers, answers the calls that
// servers pass on, scales the workers' jobs and is their controller. Package decide makes its decisions.
package dispatcher

import (
	"cmp"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/tidwall/btree"

	"github.com/twine/twine/command/queue/decide"
	"github.com/twine/twine/structs"
)

// dispatcher has every item that is remembered in memory, but for its output. One lock guards all of it.
type dispatcher struct {
	spec    *structs.QueueSpec
	store   *store
	logger  hclog.Logger
	metrics *metrics
	started time.Time

	// forecasting makes forecasts take turns. It is taken before mutex.
	forecasting sync.Mutex
	mutex       sync.Mutex

	items   btree.Map[int, *item]
	lastID  int
	counts  structs.ItemCounts
	batches map[string]*batch
	// keys has the first item of each submission, by user and idempotency key.
	keys map[string]*item
	// ended has those that have, in that order. The first bare of them have no output left.
	ended []*item
	bare  int
	// openOf counts each user's items that have not ended.
	openOf map[string]int
	// These sum the text of the items that have not ended, that of the others, and all output.
	openBytes, endedBytes int
	outputBytes           structs.Bytes

	estimates                 decide.Estimates
	guaranteed, opportunistic *pool
	// workers are by the id of their process.
	workers map[string]*worker

	journal journal
}

// pool is one job of workers.
type pool struct {
	*decide.Pool

	job     structs.JobID
	scaler  decide.Scaler
	members map[*decide.Worker]*worker
	// forecast is the latest, and nil before the first.
	forecast *decide.Forecast
	// stopping has the indexes of the tasks that are to finish their items, because Twine wants to stop them.
	stopping map[int]bool
	// trouble says why the job is not being scaled.
	trouble string
}

func newDispatcher(spec *structs.QueueSpec, store *store, logger hclog.Logger) (*dispatcher, error) {
	d := &dispatcher{
		spec: spec, store: store, logger: logger, journal: newJournal(),
		batches: map[string]*batch{}, keys: map[string]*item{}, openOf: map[string]int{}, workers: map[string]*worker{},
	}
	d.guaranteed = d.newPool(structs.WorkersSuffix, spec.MinWorkers, spec.MaxWorkers)
	d.opportunistic = d.newPool(structs.OpportunisticSuffix, 0, spec.MaxOpportunistic)
	d.metrics = newMetrics(d)
	return d, d.load()
}

func (d *dispatcher) newPool(suffix string, least, most int) *pool {
	return &pool{
		Pool: decide.NewPool(d.spec, &d.estimates), job: d.spec.Job(suffix), members: map[*decide.Worker]*worker{},
		scaler: decide.Scaler{Min: least, Max: most, IdleTimeout: d.spec.IdleTimeout.Std()},
	}
}

// pools returns those that the queue has a job for.
func (d *dispatcher) pools() []*pool {
	if d.spec.MaxOpportunistic == 0 {
		return []*pool{d.guaranteed}
	}
	return []*pool{d.guaranteed, d.opportunistic}
}

func (d *dispatcher) poolOf(opportunistic bool) *pool {
	if opportunistic {
		return d.opportunistic
	}
	return d.guaranteed
}

// load takes up what the store holds. An item that was running stays with its worker, which has a while to call again.
func (d *dispatcher) load() (err error) {
	var open []*item
	d.lastID, err = d.store.load(
		func(stored structs.Batch) { d.batches[stored.Name] = &batch{Batch: stored} },
		func(stored record) {
			it := &item{record: stored, batch: d.batches[stored.Batch]}
			if d.remember(it); it.State.Ended() {
				d.ended = append(d.ended, it)
			} else {
				open = append(open, it)
			}
		})
	if err != nil {
		return err
	}

	slices.SortStableFunc(d.ended, func(a, b *item) int { return a.EndedAt.Compare(b.EndedAt) })
	for _, it := range d.ended {
		if it.State == structs.ItemSucceeded {
			d.estimates.Learn(nil, kindOf(&it.Spec), it.EndedAt.Sub(it.StartedAt), true)
		}
	}

	// The workers' time to call again begins only when they can.
	d.started = time.Now()
	for _, it := range open {
		d.resume(it)
	}
	return nil
}

func (d *dispatcher) resume(it *item) {
	if err := d.checkFit(&it.Spec); err != nil {
		d.end(it, structs.ItemFailed, "the queue has been changed: "+err.Error(), d.started)
		return
	}

	if d.admit(it); it.State == structs.ItemRunning {
		from := d.poolOf(it.Spec.Opportunistic)
		w := d.workerOf(it.Process, from, it.Index, decide.Offer(d.spec.WorkerCPU, d.spec.WorkerMemory))
		w.goneSince = d.started
		from.Place(it.live, w.Worker, it.StartedAt)
	}
}

func kindOf(spec *structs.ItemSpec) string { return cmp.Or(spec.Kind, path.Base(spec.Command[0])) }
