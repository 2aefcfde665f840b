package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/structs"
)

// groupOf reads one letter for each task: P is the primary, H the primary in a
// handover, r a replica in step, b one that is behind, and - a task that does not answer.
func groupOf(letters string) (nodes group) {
	primary := strconv.Itoa(strings.IndexAny(letters, "PH"))
	for task, letter := range letters {
		n := node{task: task, port: strconv.Itoa(task), info: map[string]string{"master_failover_state": "no-failover"}}
		switch letter {
		case 'H':
			n.info["role"], n.info["master_failover_state"] = "master", "waiting-for-sync"
		case 'P':
			n.info["role"] = "master"
		case 'r':
			n.info["master_port"], n.info["master_link_status"] = primary, "up"
		case '-':
			n.info = nil
		}
		nodes = append(nodes, n)
	}
	return nodes
}

func TestChoose(t *testing.T) {
	for name, test := range map[string]struct {
		nodes              string
		cause              structs.Cause
		pending, unhealthy []int
		want               string
	}{
		"a replica goes first":          {nodes: "Prr", pending: []int{0, 1, 2}, want: "1"},
		"the next waits for it":         {nodes: "Prr", pending: []int{0, 2}, unhealthy: []int{1}},
		"or for one that is behind":     {nodes: "Pbr", pending: []int{0, 2}},
		"the primary hands over":        {nodes: "Prr", pending: []int{0}, want: "heir 1"},
		"once":                          {nodes: "Hrr", pending: []int{0}},
		"and then goes":                 {nodes: "rPr", pending: []int{0}, want: "0"},
		"a primary alone stays":         {nodes: "P", pending: []int{0}},
		"an unhealthy primary stays":    {nodes: "Prr", pending: []int{0}, unhealthy: []int{0}},
		"a broken replica gets its fix": {nodes: "P-r", pending: []int{0, 1, 2}, unhealthy: []int{1}, want: "1"},
		"only Twine calls a task dead":  {nodes: "-bb", pending: []int{0}},
		"the last copies stay":          {nodes: "-bb", pending: []int{0, 1, 2}, unhealthy: []int{0, 1, 2}, want: "0"},
		"job stop takes all":            {nodes: "Prr", cause: structs.CauseStop, pending: []int{0, 1, 2}, want: "0 1 2"},
	} {
		nodes, request := groupOf(test.nodes), taskcontrol.Request{Unhealthy: test.unhealthy}
		for _, task := range test.pending {
			request.Request = append(request.Request, taskcontrol.Operation{ID: strconv.Itoa(task), Task: task, Cause: test.cause})
			nodes[task].leaving = true
		}

		answer, heir := choose(request, nodes)
		got := strings.Join(answer.Ack, " ")
		if heir != nil {
			got += fmt.Sprint("heir ", heir.task)
		}
		if got != test.want || (len(answer.Ack) < len(test.pending) && answer.Reason == "") {
			t.Errorf("%s: got %q with the reason %q, want %q", name, got, answer.Reason, test.want)
		}
	}
}
