package apitest

import (
	"context"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// ListQueues implements httpapi.Queues. The backend has none.
func (*Backend) ListQueues(string, paging.Page) ([]structs.QueueSummary, string, error) {
	return nil, "", nil
}

// CallQueue implements httpapi.Queues. It takes any write, and answers any read with one item that is the caller's.
func (b *Backend) CallQueue(_ context.Context, _ structs.Identity, call structs.QueueCall) (answer structs.QueueAnswer, err error) {
	answer.Item = structs.Item{ID: 1, User: call.User, State: structs.ItemWaiting, Spec: structs.ItemSpec{Command: []string{"true"}}}
	answer.Items, answer.Output.Item = []structs.Item{answer.Item}, answer.Item
	if call.Key != "" {
		err = b.accept(call.Key)
	}
	return answer, err
}
