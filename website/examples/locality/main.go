// Locality is an application scheduler that puts each task beside its data. A job names its data set in the
// variable DATASET, and task N reads block N of it. A machine's label "data.DATASET" lists the blocks that it holds.
package main

import (
	"context"
	"flag"
	"log"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/scheduler"
	"github.com/twine/twine/structs"
)

func main() {
	entitlement := flag.String("entitlement", "default", "the entitlement whose jobs it places")
	patience := flag.Duration("patience", 10*time.Second, "how long a task waits for each step further from its data")
	flag.Parse()

	config, err := api.ConfigFromEnvironment()
	check(err)
	client, err := api.NewClient(config, api.Options{})
	check(err)

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	policy := &policy{patience: *patience}
	check(scheduler.Run(ctx, client, scheduler.Config{Entitlement: *entitlement, Name: "locality"}, policy.decide))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// policy is delay scheduling: room beside the data often comes free soon, so a task waits a while before it takes less.
type policy struct {
	patience time.Duration
	since    map[structs.TaskID]time.Time
}

func (p *policy) decide(ctx context.Context, round *scheduler.Round) error {
	before := p.since
	p.since = map[structs.TaskID]time.Time{}

	for task := range round.Waiting() {
		id := structs.TaskID{Job: task.Job.Name, Index: task.Index}
		if p.since[id] = before[id]; p.since[id].IsZero() {
			p.since[id] = time.Now()
		}
		if machine := p.choose(round, task, time.Since(p.since[id])); machine != nil {
			round.Place(task, machine)
		}
	}

	result, err := round.Commit(ctx)
	for _, conflict := range result.Conflicts {
		log.Printf("task %d of %s on %s: %s", conflict.Index, conflict.Job, conflict.Machine, conflict.Message)
	}
	return err
}

// choose returns the emptiest of the nearest machines that have room, or nil if the task should wait.
func (p *policy) choose(round *scheduler.Round, task scheduler.Waiting, waited time.Duration) *scheduler.Machine {
	holds := func(machine *scheduler.Machine) bool {
		return slices.Contains(strings.Fields(machine.Facts.Labels["data."+task.Spec.Env["DATASET"]]), strconv.Itoa(task.Index))
	}
	racks := map[structs.Topology]bool{}
	for _, machine := range round.Machines() {
		if holds(machine) {
			racks[machine.Facts.Topology] = true
		}
	}
	inRack := func(machine *scheduler.Machine) bool { return racks[machine.Facts.Topology] }
	anywhere := func(*scheduler.Machine) bool { return true }

	for step, near := range []func(*scheduler.Machine) bool{holds, inRack, anywhere} {
		if len(racks) > 0 && waited < time.Duration(step)*p.patience {
			break
		}

		var best *scheduler.Machine
		for _, machine := range round.Machines() {
			if near(machine) && round.Fits(task, machine) && (best == nil || round.Free(machine).CPU > round.Free(best).CPU) {
				best = machine
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
}
