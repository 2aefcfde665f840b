package queue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

func TestSmallerWorkersAreRefusedOnlyWhileItemsAreOpen(t *testing.T) {
	large, usual := structs.QueueSpec{WorkerMemory: 2 * structs.GiB}.WithDefaults(), structs.QueueSpec{}.WithDefaults()
	busy := structs.QueueStatus{Spec: large, Items: structs.ItemCounts{Running: 1}}

	if err := CheckChange(busy, usual); err == nil || !strings.Contains(err.Error(), "1 of the items") {
		t.Errorf("got %v", err)
	}
	if got := fmt.Sprint(Changes(large, usual)); got != `[{worker_memory "2GiB" "1GiB"}]` {
		t.Errorf("the changes are %s", got)
	}
	if err := CheckChange(structs.QueueStatus{Spec: large}, usual); err != nil {
		t.Errorf("with no item: %v", err)
	}
	if busy.Spec = usual; CheckChange(busy, large) != nil {
		t.Error("larger workers were refused")
	}
}
