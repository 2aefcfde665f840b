package main

import (
	"fmt"
	"testing"

	"github.com/twine/twine/api/scheduler"
)

func TestAssign(t *testing.T) {
	const stop = "op-1"
	for name, test := range map[string]struct {
		held       [][]int
		operations []string
		stopping   bool
		want       string
	}{
		"new data shards are spread":    {held: [][]int{nil, nil}, operations: []string{"", ""}, want: "[0 1 0 1]"},
		"a new task gets its share":     {held: [][]int{{0, 1, 2, 3}, nil}, operations: []string{"", ""}, want: "[1 1 0 0]"},
		"one task is emptied at a time": {held: [][]int{{0, 1}, {2}, {3}}, operations: []string{stop, stop, ""}, want: "[0 0 2 2]"},
		"none is while another stops":   {held: [][]int{{0, 1}, {2, 3}}, operations: []string{stop, ""}, stopping: true, want: "[0 0 1 1]"},
		"an emptied task stays empty":   {held: [][]int{nil, {0, 1, 2, 3}}, operations: []string{stop, stop}, stopping: true, want: "[1 1 1 1]"},
		"the last task keeps all":       {held: [][]int{{0, 1, 2, 3}}, operations: []string{stop}, want: "[0 0 0 0]"},
	} {
		var servers []*server
		for index, held := range test.held {
			servers = append(servers, &server{Task: &scheduler.Task{Operation: test.operations[index]}, held: held})
			servers[index].Index = index
		}

		var got []int
		for _, s := range assign(servers, (&manager{shards: 4}).owners(servers), test.stopping) {
			got = append(got, s.Index)
		}
		if fmt.Sprint(got) != test.want {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
}
