package simtest

import (
	"fmt"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// entitlementNames are all that users make, each parent before its child. The owners fall in both lanes.
var entitlementNames = []string{structs.DefaultEntitlement, "ads", "search", "video", "interns", "ranking"}

var parents = map[string]string{"interns": structs.DefaultEntitlement, "ranking": "search"}

var (
	regions      = []string{"north", "south"}
	machineTypes = []string{"gen4", "gen5"}
)

// planEntitlements makes some entitlements at the start, and changes them during the storm. It returns their names.
func (u *users) planEntitlements(storm time.Duration) []string {
	w, names := u.w, []string{structs.DefaultEntitlement}
	for _, name := range entitlementNames[1:] {
		if parent := parents[name]; w.chance(50) && (parent == "" || u.terms[parent] != nil || parent == names[0]) {
			names, u.terms[name] = append(names, name), u.nextTerms(name)
		}
	}
	u.terms[names[0]] = u.nextTerms(names[0])
	u.apply(names...)
	if w.chance(7) {
		w.after(time.Second, u.planGangQueue)
	}

	for range w.number(0, 5) {
		name := oneOf(w, names...)
		w.after(w.between(3*time.Second, storm), func() { u.changeEntitlement(name) })
	}

	// Some make an entitlement again the moment that it has gone.
	w.on.committed.add(func(committed *entry) {
		if removal, ok := committed.command.(*root.RemoveEntitlement); ok && w.chance(30) {
			w.after(0, func() { u.revive(removal.Name) })
		}
	})
	return names
}

func (u *users) changeEntitlement(name string) {
	switch w := u.w; {
	case w.chance(70) || name == structs.DefaultEntitlement:
		u.terms[name] = u.nextTerms(name)
		u.apply(name)
	default:
		u.retire(name)
		if w.chance(60) {
			w.after(w.upTo(15*time.Second), func() { u.revive(name) })
		}
	}
	u.w.faultSoon()
}

// apply sends entitlements as they are written now. It confirms both overbooking and shrinking, so the fleet is not consulted.
func (u *users) apply(names ...string) {
	var command root.ApplyEntitlements
	for _, name := range names {
		spec := u.terms[name].WithDefaults()
		if err := spec.Validate(); err != nil {
			panic(fmt.Errorf("a simulated user wrote a bad entitlement: %w", err))
		}
		command.Entitlements = append(command.Entitlements, spec)
	}
	if u.w.chance(40) {
		command.MachineTypes = []structs.MachineType{{Name: "gen5", RRU: oneOf[structs.RRU](u.w, 1500, 2000)}}
	}
	u.begin(&write{apply: &command})
}

// retire deletes an entitlement's jobs and children, and asks a few times for its own deletion, which is refused while any is left.
func (u *users) retire(name string) {
	for _, child := range entitlementNames {
		if parents[child] == name && u.terms[child] != nil {
			u.retire(child)
		}
	}
	for _, id := range u.jobs {
		if id.Entitlement == name {
			u.send(name, &shard.StopJob{Job: id, Delete: true})
		}
	}

	for range 3 {
		u.w.after(u.w.upTo(8*time.Second), func() {
			if !u.w.trouble.healed {
				u.send(name, &shard.CloseEntitlement{Entitlement: name})
			}
		})
	}
}

// revive makes an entitlement again, with its jobs, whether or not the old one has gone.
func (u *users) revive(name string) {
	if u.w.trouble.healed {
		return
	}

	u.terms[name] = u.nextTerms(name)
	u.apply(name)
	for _, id := range u.jobs {
		if id.Entitlement == name {
			u.w.after(u.w.upTo(time.Second), func() { u.submit(id) })
		}
	}
}

func (u *users) nextTerms(name string) *structs.Entitlement {
	w := u.w
	spec := &structs.Entitlement{Name: name, Parent: parents[name], Policy: oneOf(w, "", "", "pack", "spread")}
	spec.RecallDeadline = new(oneOf(w, seconds(0, 3, 10, 30)...))
	if spec.Parent == "" {
		spec.IdleTimeout = new(oneOf(w, seconds(0, 2, 10, 25)...))
	}
	u.giveProfile(spec)
	u.withReclaim(spec)
	if w.chance(15) {
		spec.Datacenters = []string{oneOf(w, "east", "west", "north/east")}
	}
	if w.chance(5) {
		spec.MaxPriority = new(50)
	}

	// Others take from an entitlement that has no quota, and default mostly has none.
	if w.chance(15) || name == structs.DefaultEntitlement && w.chance(85) {
		return spec
	}
	for _, place := range oneOf(w, anywhere, anywhere, anywhere, inOneRegion, inEachRegion, ofOneType, byType) {
		spec.Quotas = append(spec.Quotas, u.withSize(place, spec.Parent != ""))
	}
	if spec.Parent == "" && spec.Policy == "spread" {
		spec.SpareMachines = 1
	}
	return spec
}

// The places that the quotas of one entitlement may be for.
var (
	anywhere     = []structs.Quota{{}}
	inOneRegion  = []structs.Quota{{Region: "north"}}
	inEachRegion = []structs.Quota{{Region: "north"}, {Region: "south"}}
	ofOneType    = []structs.Quota{{Type: "gen5"}}
	byType       = []structs.Quota{{}, {Type: "gen5"}}
)

func (u *users) withSize(quota structs.Quota, child bool) structs.Quota {
	w := u.w
	switch roll := w.number(1, 100); {
	case child:
	case roll <= 50:
		quota.Machines = new(oneOf(w, 0, 1, 1, 2, 2, 3, 4))
	case roll <= 65:
		quota.RRU = new(oneOf[structs.RRU](w, 1000, 2000, 3500))
	}

	if quota.Size() == "" || w.chance(20) {
		quota.CPU = new(structs.Core / 2 * oneOf[structs.CPU](w, 1, 2, 4, 8))
		if w.chance(25) {
			quota.Memory = new(structs.GiB * oneOf[structs.Bytes](w, 1, 4))
		}
	}
	if w.chance(15) {
		quota.GPU = new(structs.WholeGPU * oneOf[structs.GPU](w, 0, 1, 2))
	}
	return quota
}

// withStanding says how a job stands against others.
func (u *users) withStanding(file structs.Job) structs.Job {
	w := u.w
	file.Priority = new(oneOf(w, 10, 50, 50, 90))
	if file.Type != structs.JobSystem {
		file.Borrow, file.Gang = w.chance(30), w.chance(20) || file.Type == structs.JobBatch && w.chance(30)
		file.Update.StartFirst = file.Update.StartFirst && !file.Gang
	}
	return file
}
