package logs

import (
	"cmp"

	"github.com/twine/twine/structs"
)

// head is the next line of a cursor.
type head struct {
	line   structs.LogLine
	cursor *cursor
	// order settles ties, so that equal logs give equal answers.
	order int
}

// headHeap is a heap.Interface with the oldest line first.
type headHeap []head

func (h headHeap) Len() int      { return len(h) }
func (h headHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *headHeap) Push(x any)   { *h = append(*h, x.(head)) }

func (h headHeap) Less(i, j int) bool {
	return cmp.Or(h[i].line.Time.Compare(h[j].line.Time), cmp.Compare(h[i].order, h[j].order)) < 0
}

func (h *headHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
