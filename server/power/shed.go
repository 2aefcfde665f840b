package power

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

const (
	// moveAfter is how long caps hold work back before a task is moved, and stopAfter how long they fail before some are stopped.
	moveAfter = time.Minute
	stopAfter = 15 * time.Second
	// shedInterval lets one round of moves or stops take effect before the next.
	shedInterval = 30 * time.Second
	maxStops     = 16

	// wishLasts is also how long a task that was stopped stays out of its domain.
	wishLasts = structs.Duration(5 * time.Minute)
)

// Shards finds the state that holds an entitlement.
type Shards func(entitlement string) *shard.State

// held returns a machine as its owner has it, or nils.
func (of Shards) held(pool *root.State, id string) (*shard.Entitlement, *shard.Machine) {
	if record := pool.Machines.Get(id); record != nil && record.Owner != "" {
		if owner := of(record.Owner).Entitlement(record.Owner); owner != nil && owner.Machine(id) != nil {
			return owner, owner.Machine(id)
		}
	}
	return nil, nil
}

// News returns the changes that no event has told of yet.
func (w *Warden) News(now time.Time) (changes []root.PowerChange) {
	for _, path := range slices.Sorted(maps.Keys(w.judged)) {
		j, told := w.judged[path], w.announced[path]
		change := root.PowerChange{Path: path, Drawn: j.Drawn, Over: lasted(j.OverSince, stopAfter, now)}
		change.Capped = !j.ShortSince.IsZero() || (told.Capped && !j.CappedSince.IsZero())

		if change.Capped != told.Capped || change.Over != told.Over {
			changes, w.announced[path] = append(changes, change), change
		}
	}
	maps.DeleteFunc(w.announced, func(path string, told root.PowerChange) bool {
		_, judged := w.judged[path]
		return !judged || (!told.Capped && !told.Over)
	})
	return changes
}

func lasted(since time.Time, span time.Duration, now time.Time) bool {
	return !since.IsZero() && now.Sub(since) >= span
}

// tenant is a task that could leave a domain.
type tenant struct {
	shard.Relocating

	owner    string
	priority int
	watts    structs.Watts
	movable  bool
	// gpus counts 1 for a task that has any. No cap reaches what they draw.
	gpus int
}

// Shed returns, by owner, the tasks that are to leave the domains which capping does not bring to rest.
func (w *Warden) Shed(now time.Time, pool *root.State, shards Shards) map[string]*shard.Relocate {
	maps.DeleteFunc(w.shedAt, func(_ string, at time.Time) bool { return now.Sub(at) >= shedInterval })
	commands := map[string]*shard.Relocate{}

	for _, path := range slices.Sorted(maps.Keys(w.judged)) {
		j := w.judged[path]
		over := lasted(j.OverSince, stopAfter, now) && w.confirmed(path, j.OverSince)
		starved := lasted(j.starvedSince, stopAfter, now) && w.confirmed(path, j.starvedSince)
		if _, rests := w.shedAt[path]; rests || (!over && !starved && !lasted(j.ShortSince, moveAfter, now)) {
			continue
		}
		w.shedAt[path] = now

		all, cause := tenantsOf(now, pool, shards, j.machines), structs.CauseOverload
		var chosen []tenant
		if over || starved {
			chosen = toStop(all, j.Drawn-capping.Calm(j.limit), over)
		}
		if len(chosen) == 0 && (over || lasted(j.ShortSince, moveAfter, now)) {
			chosen, cause = toMove(all, j.Priority, pool.Machines.Grid.Sum(path).Machines < pool.Machines.Len()), structs.CausePower
		}

		for _, t := range chosen {
			t.Relocation = shard.Relocation{Cause: cause, OutOf: path}
			commands[t.owner] = cmp.Or(commands[t.owner], &shard.Relocate{Lasts: wishLasts})
			commands[t.owner].Tasks = append(commands[t.owner].Tasks, t.Relocating)
		}
	}
	return commands
}

// confirmed reports whether every meter that adds to a domain's draw has been read since its trouble began. One reading stops no task.
func (w *Warden) confirmed(path string, began time.Time) bool {
	for metered, m := range w.meters {
		if (metered == path || slices.Contains(around(metered), path)) && m.unmetered != nil && *m.unmetered > 0 && !m.at.After(began) {
			return false
		}
	}
	return true
}

// tenantsOf has the least important first, then those with GPUs, then the one that reserves most.
// It leaves out what could start nowhere else.
func tenantsOf(now time.Time, pool *root.State, shards Shards, machines []string) (all []tenant) {
	for _, id := range machines {
		owner, machine := shards.held(pool, id)
		if machine == nil || machine.Power == nil {
			continue
		}

		for _, ref := range machine.Tasks {
			member, job := owner.Relative(ref.Entitlement), owner.JobOf(ref)
			task, spec := job.Task(ref.Index), &job.Newest().Spec
			if spec.Type == structs.JobSystem || spec.Gang || len(task.Placement.Volumes) > 0 || task.Stopping() {
				continue
			}

			wants, justMoved := &job.SpecOf(task).Resources, task.Last != nil && task.Last.Relocation.Stands(now)
			all = append(all, tenant{
				Relocating: shard.Relocating{Task: ref, Placement: task.Placement.ID}, owner: owner.Name, priority: priorityOf(member, job),
				watts:   cmp.Or(wants.Power, machine.Power.Model.Estimate(wants.CPU, wants.GPU, machine.Facts.Capacity)),
				movable: member.Movable(job, ref.Index) && !task.Placement.Relocation.Stands(now) && !justMoved,
				gpus:    int(min(wants.GPU, 1)),
			})
		}
	}
	slices.SortStableFunc(all, func(a, b tenant) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(b.gpus, a.gpus), cmp.Compare(b.watts, a.watts))
	})
	return all
}

// priorityOf puts opportunistic tasks below all others.
func priorityOf(member *shard.Entitlement, job *shard.Job) int {
	if job.Opportunistic() {
		return member.Priority(job) - structs.MaxPriority - 1
	}
	return member.Priority(job)
}

// toStop takes only work that is less important than the default. Within the limit it takes only what caps do not reach.
func toStop(all []tenant, excess structs.Watts, over bool) (chosen []tenant) {
	for _, t := range all {
		if len(chosen) == maxStops || excess <= 0 || t.priority >= structs.DefaultPriority {
			break
		}
		if over || t.gpus > 0 {
			chosen, excess = append(chosen, t), excess-t.watts
		}
	}
	return chosen
}

func toMove(all []tenant, capped int, hasOutside bool) []tenant {
	if at := slices.IndexFunc(all, func(t tenant) bool { return t.movable && t.priority <= capped }); at >= 0 && hasOutside {
		return all[at : at+1]
	}
	return nil
}
