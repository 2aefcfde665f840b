package dispatcher

import (
	"context"
	"time"

	"github.com/twine/twine/command/queue/wire"
	"github.com/twine/twine/structs"
)

func (d *dispatcher) cancel(ctx context.Context, call *structs.QueueCall) (response structs.CancelItemsResponse, _ error) {
	if err := call.Cancel.Validate(); err != nil {
		return response, err
	}

	d.mutex.Lock()
	chosen, err := d.choose(call.Cancel)
	now := time.Now()
	for _, it := range chosen {
		if it.State == structs.ItemRunning {
			d.workers[it.Process].send(wire.Order{Kill: new(it.attempt())})
		}
		if !it.State.Ended() {
			d.end(it, structs.ItemCancelled, "cancelled by "+call.User, now)
			response.Cancelled++
		}
	}
	d.dispatch(now)
	d.mutex.Unlock()

	if err != nil {
		return response, err
	}
	return response, d.sync(ctx)
}

func (d *dispatcher) choose(request *structs.CancelItemsRequest) (chosen []*item, _ error) {
	for _, id := range request.IDs {
		it, err := d.find(id)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, it)
	}
	if len(chosen) > 0 {
		return chosen, nil
	}

	if _, err := d.findBatch(request.Batch); err != nil && !request.All {
		return nil, err
	}
	d.items.Scan(func(_ int, it *item) bool {
		if !it.State.Ended() && (request.All || it.Batch == request.Batch) {
			chosen = append(chosen, it)
		}
		return true
	})
	return chosen, nil
}
