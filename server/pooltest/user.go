package pooltest

import (
	"fmt"
	"strings"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Join adds machines of 4 cores and 16GiB at a place in the topology. A machine's id is its name.
func (w *World) Join(topology string, names ...string) {
	w.JoinAs(topology, func(*structs.Facts) {}, names...)
}

// JoinAs is Join for machines whose facts differ.
func (w *World) JoinAs(topology string, differ func(*structs.Facts), names ...string) {
	w.T.Helper()
	place, err := structs.ParseTopology(topology)
	if err != nil {
		w.T.Fatal(err)
	}

	for _, name := range names {
		facts := structs.Facts{Topology: place, Capacity: structs.Resources{CPU: 4 * structs.Core, Memory: 16 * structs.GiB}}
		facts.VolumeSpace = 100 * structs.GiB
		differ(&facts)
		w.Root.Do(&root.RegisterMachine{ID: name, Description: broker.Description{Name: name, Address: "127.0.0.1", Facts: facts}}, nil)
	}
}

// Machines returns an entitlement that is promised so many machines anywhere.
func Machines(name string, machines int) structs.Entitlement {
	return structs.Entitlement{Name: name, Quotas: []structs.Quota{{Machines: &machines}}}
}

// Cores returns an entitlement that is promised so many cores anywhere.
func Cores(name string, cores int) structs.Entitlement {
	return structs.Entitlement{Name: name, Quotas: []structs.Quota{{CPU: new(structs.CPU(cores) * structs.Core)}}}
}

// Applying returns the command that applies entitlements with their defaults.
func (w *World) Applying(specs ...structs.Entitlement) *root.ApplyEntitlements {
	command := &root.ApplyEntitlements{Basis: w.Root.State().Promises}
	for _, spec := range specs {
		command.Entitlements = append(command.Entitlements, spec.WithDefaults())
	}
	return command
}

// Apply applies entitlements, and settles.
func (w *World) Apply(specs ...structs.Entitlement) {
	w.T.Helper()
	w.Root.Do(w.Applying(specs...), nil)
	w.Settle()
}

// ID reads "NAME" or "ENTITLEMENT/NAME".
func ID(name string) structs.JobID {
	id, _ := structs.ParseJobID(name, "") // A test's wrong name shows as a job that does not exist.
	return id
}

func refOf(name string, index int) structs.TaskID {
	return structs.TaskID{Entitlement: ID(name).Entitlement, Job: ID(name).Name, Index: index}
}

// Service returns a service of so many tasks, each of so many cores.
func Service(name string, count, cores int) structs.Job {
	job := structs.Job{Name: ID(name).Name, Entitlement: ID(name).Entitlement, Count: &count}
	job.Command, job.Resources.CPU = []string{"v1"}, structs.CPU(cores)*structs.Core
	return job
}

// Batch is Service for a batch job.
func Batch(name string, count, cores int) structs.Job {
	job := Service(name, count, cores)
	job.Type = structs.JobBatch
	return job
}

// Submit submits a job with its defaults. A moment passes first, so that jobs differ in age.
func (w *World) Submit(job structs.Job) {
	w.T.Helper()
	w.Wait(time.Millisecond)
	w.Shard.Do(&shard.SubmitJobs{Entitlement: job.Entitlement, Jobs: []structs.Job{job.WithDefaults()}}, nil)
}

// Run submits a job, and waits for as long as it takes tasks to be placed by any means and to become available.
func (w *World) Run(job structs.Job) {
	w.T.Helper()
	w.Submit(job)
	w.Wait(4 * time.Second)
}

// Scale sets a job's size, and settles.
func (w *World) Scale(name string, count int) {
	w.T.Helper()
	w.Shard.Do(&shard.ScaleJob{Job: ID(name), Count: count}, nil)
	w.Settle()
}

// Finish ends tasks with an exit code, and settles.
func (w *World) Finish(name string, code int, indexes ...int) {
	w.T.Helper()
	run := shard.Run{State: structs.TaskSucceeded, Exit: &structs.Exit{Cause: structs.ExitByItself, Code: &code, Time: w.Shard.Now}}
	for _, index := range indexes {
		w.Shard.Do(&shard.RecordReports{Reports: []shard.Report{reportOf(refOf(name, index), w.Job(name).Task(index), run)}}, nil)
	}
	w.Settle()
}

// Judge declares a machine that is held down or up, and settles.
func (w *World) Judge(machine string, down bool) {
	w.T.Helper()
	w.Shard.Do(&shard.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: machine, Down: down}}}, nil)
	w.Settle()
}

// Job returns a job as it is now, or nil.
func (w *World) Job(name string) *shard.Job {
	_, job := w.Shard.State().Job(ID(name))
	return job
}

// ExpectPlaced compares how many tasks of a job are placed.
func (w *World) ExpectPlaced(name string, want int) {
	w.T.Helper()
	if got := w.Job(name).Tally.Placed; got != want {
		w.T.Fatalf("%s has %d tasks placed, want %d: %s", name, got, want, w)
	}
}

// Expect compares what String returns.
func (w *World) Expect(want string) {
	w.T.Helper()
	if got := w.String(); got != want {
		w.T.Fatalf("\ngot  %s\nwant %s", got, want)
	}
}

// String shows each machine as "NAME:OWNER[JOB JOB]". A "?" marks a loan or a borrowed task, ">NEXT" a recall, and "!" an operation.
func (w *World) String() string {
	var machines []string
	for record := range w.Root.State().Machines.All() {
		text := record.Name + ":" + record.Owner + mark(record.Loan, "?")
		if record.Recall != nil {
			text += ">" + record.Recall.For
		}

		if owner, held := w.Shard.State().Machine(record.ID); held != nil {
			var tasks []string
			for _, ref := range held.Tasks {
				task := owner.JobOf(ref).Task(ref.Index)
				tasks = append(tasks, ref.Job+mark(task.Placement.Borrowed, "?")+mark(task.Operation != nil, "!"))
			}
			text += fmt.Sprint(tasks)
		}
		machines = append(machines, text)
	}
	return strings.Join(machines, " ")
}

func mark(set bool, sign string) string {
	if set {
		return sign
	}
	return ""
}
