package dispatcher

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/twine/twine/structs"
)

// cheapForecast is how many waiting items each item of a submission may cost a forecast of its own.
const cheapForecast = 200

// The bounds on the time that a full queue gives.
const (
	leastRetryAfter = time.Second
	mostRetryAfter  = 10 * time.Minute
)

func (d *dispatcher) submit(ctx context.Context, call *structs.QueueCall) (response structs.SubmitItemsResponse, _ error) {
	digest := digestOf(call.Submit)
	if err := d.complete(call.Submit); err != nil {
		return response, err
	}

	d.mutex.Lock()
	first, err := d.enter(call, digest, time.Now())
	d.mutex.Unlock()
	if err != nil {
		return response, err
	}
	if err := d.sync(ctx); err != nil {
		return response, err
	}

	d.mutex.Lock()
	defer d.mutex.Unlock()
	if call.Submit.Deadline > 0 || first.batch.Items.Waiting > 0 && d.counts.Waiting <= cheapForecast*first.KeyCount {
		d.mutex.Unlock()
		d.forecast()
		d.mutex.Lock()
	}
	return structs.SubmitItemsResponse{First: first.ID, Count: first.KeyCount, Batch: first.batch.view(time.Now())}, nil
}

// digestOf tells a request that is repeated from another with the same key.
func digestOf(request *structs.SubmitItemsRequest) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(request) // It has just been read from JSON.
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// complete fills in the items' defaults, and refuses them all if one can never run.
func (d *dispatcher) complete(request *structs.SubmitItemsRequest) error {
	if err := request.Validate(); err != nil {
		return err
	}
	if len(request.Items) > d.spec.MaxItems {
		return structs.Errorf(structs.CodeTooLarge, "queue %s holds at most %d items, and these are %d; send fewer at a time",
			d.spec.QueueID, d.spec.MaxItems, len(request.Items))
	}

	for i := range request.Items {
		request.Items[i] = request.Items[i].WithDefaults(d.spec)
		if err := d.checkFit(&request.Items[i]); err != nil {
			field := fmt.Sprintf("items[%d]", i)
			return &structs.Error{Code: structs.CodeInvalid, Message: field + ": " + err.Error(), Field: field}
		}
	}
	return nil
}

func (d *dispatcher) checkFit(spec *structs.ItemSpec) error {
	switch {
	case spec.CPU > d.spec.WorkerCPU || spec.Memory > d.spec.WorkerMemory:
		return fmt.Errorf("it needs %s CPU and %s, but a worker has %s CPU and %s", spec.CPU, spec.Memory, d.spec.WorkerCPU, d.spec.WorkerMemory)
	case spec.Opportunistic && d.spec.MaxOpportunistic == 0:
		return fmt.Errorf("it is opportunistic, but queue %s has no -max-opportunistic", d.spec.QueueID)
	}
	return nil
}

// enter makes a submission's items, unless its key has made them before, and returns the first.
func (d *dispatcher) enter(call *structs.QueueCall, digest string, now time.Time) (*item, error) {
	key, specs := call.User+"\x00"+call.Key, call.Submit.Items
	if first := d.keys[key]; first != nil && first.KeyDigest == digest {
		return first, nil
	} else if first != nil {
		return nil, structs.Errorf(structs.CodeConflict, "this idempotency key has been used for other items")
	}

	if err := d.checkRoom(call.User, specs); err != nil {
		d.metrics.refused.Inc()
		return nil, err
	}
	b, err := d.batchFor(call, now)
	if err != nil {
		return nil, err
	}

	pending := d.journal.change()
	for i := range specs {
		d.lastID++
		it := &item{batch: b}
		it.Item = structs.Item{ID: d.lastID, Batch: b.Name, User: call.User, State: structs.ItemWaiting, Spec: specs[i], CreatedAt: now.UTC()}
		if i == 0 {
			it.Key, it.KeyDigest, it.KeyCount = key, digest, len(specs)
		}

		d.remember(it)
		d.touch(it)
		pending.submitted = append(pending.submitted, it)
	}
	b.Items.Waiting, b.EndedAt = b.Items.Waiting+len(specs), time.Time{}
	return d.keys[key], nil
}

func (d *dispatcher) checkRoom(user string, specs []structs.ItemSpec) error {
	open, bytes, mostItems, mostBytes := d.counts.Open(), 0, d.spec.MaxItems, maxTextBytes
	for i := range specs {
		bytes += specs[i].Size()
	}
	// Fairness would mean little if one user's backlog kept the others out.
	if d.spec.Policy == structs.QueueFair && d.openOf[user]+len(specs) <= d.spec.MaxItems/100 {
		mostItems, mostBytes = mostItems+mostItems/10, mostBytes+mostBytes/10
	}

	switch {
	case bytes > maxTextBytes:
		return structs.Errorf(structs.CodeTooLarge, "these items are more than a queue holds; send fewer at a time")
	case open+len(specs) > mostItems:
		return d.full(open+len(specs)-mostItems, "%d items have not ended, and it holds %d", open, d.spec.MaxItems)
	case d.openBytes+bytes > mostBytes:
		return d.full((d.openBytes+bytes-mostBytes)/(1+d.openBytes/open), "it holds %s of commands and variables", structs.Bytes(maxTextBytes))
	case d.openOf[user] == 0 && len(d.openOf) >= structs.MaxQueueUsers:
		return d.full(1, "%d users have items in it", structs.MaxQueueUsers)
	}
	return nil
}

// full says to try again when so many items are expected to have gone: each start of one that waits follows an end.
func (d *dispatcher) full(excess int, format string, args ...any) error {
	wait := leastRetryAfter
	if forecast := d.guaranteed.forecast; forecast != nil {
		if expected, known := forecast.UntilStarted(excess); known {
			wait = min(max(expected.Round(time.Second), leastRetryAfter), mostRetryAfter)
		}
	}

	refusal := structs.Errorf(structs.CodeRateLimited, "queue %s is full: %s; try again in %s",
		d.spec.QueueID, fmt.Sprintf(format, args...), structs.Duration(wait))
	refusal.RetryAfter = structs.Duration(wait)
	return refusal
}

// batchFor returns the batch that a submission names, or a new one. One with no name is called by its first item's id.
func (d *dispatcher) batchFor(call *structs.QueueCall, now time.Time) (*batch, error) {
	name, deadline := call.Submit.Batch, call.Submit.Deadline.Std()
	if name == "" {
		name = strconv.Itoa(d.lastID + 1)
		for try := 2; d.batches[name] != nil; try++ {
			name = fmt.Sprintf("%d-%d", d.lastID+1, try)
		}
	}

	switch known := d.batches[name]; {
	case known == nil:
	case known.User != call.User:
		return nil, structs.Errorf(structs.CodeConflict, "batch %s belongs to %s; choose another name", name, known.User)
	case deadline > 0:
		return nil, structs.Errorf(structs.CodeConflict, "batch %s exists, and only a new one can be given a deadline", name)
	default:
		return known, nil
	}

	made := &batch{Batch: structs.Batch{Name: name, User: call.User, CreatedAt: now.UTC()}}
	if d.batches[name] = made; deadline > 0 {
		made.Deadline = made.CreatedAt.Add(deadline)
	}
	return made, nil
}
