package frontend

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/fleetjob"
	"github.com/twine/twine/structs"
)

// home says where a job is stored: in its entitlement's shard, or with the fleet jobs in root's group.
type home struct {
	entitlement string
	fleet       bool
}

func homeOf(job structs.Job) home { return home{job.Entitlement, job.Scope == structs.ScopeFleet} }

func groupByHome(jobs []structs.Job) map[home][]structs.Job {
	grouped := map[home][]structs.Job{}
	for _, job := range jobs {
		grouped[homeOf(job)] = append(grouped[homeOf(job)], job)
	}
	return grouped
}

// homes returns, in the order of their names, each entitlement's states: its shard's, and that of its fleet jobs if any.
func (f *Frontend) homes() (byEntitlement [][]*shard.Entitlement) {
	all := slices.AppendSeq(f.entitlements(), fleetjob.Members(f.Replicas.Fleet.Store.State()))
	slices.SortStableFunc(all, func(a, b *shard.Entitlement) int { return cmp.Compare(a.Name, b.Name) })

	for i, entitlement := range all {
		if i == 0 || all[i-1].Name != entitlement.Name {
			byEntitlement = append(byEntitlement, nil)
		}
		last := &byEntitlement[len(byEntitlement)-1]
		*last = append(*last, entitlement)
	}
	return byEntitlement
}

// withFleetJobs returns the homes of one entitlement.
func withFleetJobs(fleet *shard.State, e *shard.Entitlement) []*shard.Entitlement {
	if member := fleet.Entitlement(e.Name); member != nil {
		return []*shard.Entitlement{e, member}
	}
	return []*shard.Entitlement{e}
}

// jobsAfter yields, in order, the jobs of one entitlement's homes whose names come after name.
func jobsAfter(homes []*shard.Entitlement, name string) iter.Seq2[*shard.Entitlement, *shard.Job] {
	return func(yield func(*shard.Entitlement, *shard.Job) bool) {
		// The few fleet jobs are merged into the shard's.
		last := homes[len(homes)-1]
		var few []*shard.Job
		if len(homes) > 1 {
			for _, job := range last.JobsAfter(name) {
				few = append(few, job)
			}
		}

		for _, job := range homes[0].JobsAfter(name) {
			for ; len(few) > 0 && few[0].Name < job.Name; few = few[1:] {
				if !yield(last, few[0]) {
					return
				}
			}
			if !yield(homes[0], job) {
				return
			}
		}
		for _, job := range few {
			if !yield(last, job) {
				return
			}
		}
	}
}

// poolOf returns root's state, from which an entitlement takes machines, or nil for the fleet jobs, which take none.
func (f *Frontend) poolOf(entitlement *shard.Entitlement) *root.State {
	if entitlement.Owner.Name == shard.Everyone {
		return nil
	}
	return f.Replicas.Root.Store.State()
}

// routeSubmit returns the log for jobs of one home, unless it shows already that they would be refused.
func (f *Frontend) routeSubmit(ctx context.Context, at home, by structs.Role, jobs []structs.Job) (fsm.Log, error) {
	if at.fleet {
		return f.routeFleetSubmit(ctx, at.entitlement, jobs)
	}

	_, err := f.route(ctx, at.entitlement, func(e *shard.Entitlement) error {
		return cmp.Or(e.CheckPermission(by, jobs...), e.CheckSubmit(jobs))
	})
	if err != nil {
		return nil, err
	}
	f.catchUpWithFleetJobs(ctx, at.entitlement)
	return f.Replicas.Home(at.entitlement), checkScopes(f.Replicas.Fleet.Store, jobs)
}

// checkScopes refuses jobs whose names are taken in the store that is not their home.
func checkScopes(other *shard.Store, jobs []structs.Job) error {
	for _, job := range jobs {
		if _, taken := other.State().Job(job.ID()); taken != nil {
			return structs.Errorf(structs.CodeConflict,
				"job %s exists with another scope, which cannot change: delete it first, or choose another name", job.ID())
		}
	}
	return nil
}
