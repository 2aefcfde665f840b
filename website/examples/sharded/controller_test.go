package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

// The experiment of the Twine paper, on the real scheduler, gate and caller. Agents, the network and time are simulated.
func TestAThousandTasksAreUpdatedWhileAnMSBFails(t *testing.T) {
	const tasks, shards, msbs, round = 1000, 15_000, 20, time.Minute

	for name, groupSize := range map[string]int{"in groups of 10": 10, "anywhere": tasks} {
		t.Run(name, func(t *testing.T) {
			w, layout := pooltest.New(t), newLayout(tasks, shards, groupSize)
			for i := range 1100 {
				w.Join(fmt.Sprintf("east/dc1/msb%d", i%msbs), fmt.Sprintf("m%d", i))
			}
			w.Controller = func(call *taskcontrol.Call) *taskcontrol.Outcome {
				answer, err := controller{layout}.decide(t.Context(), *call.Request)
				return &taskcontrol.Outcome{Answer: answer, Err: err}
			}

			job := pooltest.Service("store", tasks, 4)
			job.TaskControl = &structs.TaskControl{URL: "http://controller", MaxDelay: structs.Duration(24 * time.Hour)}
			w.Run(job)

			// A task takes one round to come back, so each round is one restart's worth of time.
			job.Command, w.Slow["store"] = []string{"v2"}, true
			w.Committed = func(plan *shard.Plan) { checkStops(t, w, layout, plan) }
			w.Submit(job)

			rounds := 0
			for ; w.Job("store").Rollout.State != structs.RolloutComplete && rounds < tasks; rounds++ {
				w.Wait(round / 2)
				if rounds == 3 {
					failMSB(w, msbs)
				}
				w.Wait(round / 2)
				w.ExitStopping("store")
			}

			t.Logf("%d rounds", rounds)
			if rounds >= tasks/10 {
				t.Errorf("the update took %d rounds, where one task at a time takes %d", rounds, tasks)
			}
		})
	}
}

func failMSB(w *pooltest.World, msbs int) {
	var verdicts []fsm.Verdict
	for i := 0; i < 1100; i += msbs {
		verdicts = append(verdicts, fsm.Verdict{Machine: fmt.Sprintf("m%d", i), Down: true})
	}
	w.Root.Do(&root.JudgeMachines{Verdicts: verdicts}, nil)
	w.Shard.Do(&shard.JudgeMachines{Verdicts: verdicts}, nil)
}

// checkStops fails if a stop that has just begun leaves a data shard with fewer than two replicas.
func checkStops(t *testing.T, w *pooltest.World, layout *layout, plan *shard.Plan) {
	job := w.Job("store")
	for _, steps := range plan.Jobs {
		if len(steps.Start) == 0 {
			continue
		}

		serving := map[int]int{}
		for index, task := range job.Tasks() {
			for _, held := range layout.shardsOf(index) {
				if task.Healthy() {
					serving[held]++
				}
			}
		}
		for _, stop := range steps.Start {
			for _, held := range layout.shardsOf(stop.Index) {
				if serving[held] < replicas-1 {
					t.Fatalf("stopping task %d leaves data shard %d with %d replicas", stop.Index, held, serving[held])
				}
			}
		}
	}
}
