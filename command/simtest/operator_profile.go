package simtest

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/profile"
	"github.com/twine/twine/structs"
)

var profileNames = []string{"fast", "lean"}

// planProfiles makes profiles, gives them to entitlements once they exist, and changes and reverts them during the storm.
func (w *world) planProfiles(storm time.Duration) {
	w.operate(&root.ApplyProfiles{Profiles: []structs.Profile{w.someProfile(profileNames[0]), w.someProfile(profileNames[1])}})
	w.on.committed.add(func(committed *entry) {
		if before, ofRoot := committed.before.(*root.State); !ofRoot || before.ProfileCount() > 0 || w.ledger.pool.ProfileCount() == 0 {
			return
		}
		for _, name := range entitlementNames {
			if terms := w.users.terms[name]; terms != nil {
				w.users.giveProfile(terms)
				w.after(w.upTo(oneOf(w, time.Millisecond, 10*time.Second)), func() { w.users.apply(name) })
			}
		}
	})

	for range w.number(0, 4) {
		name := oneOf(w, profileNames...)
		w.after(w.between(5*time.Second, storm), func() {
			if w.chance(75) {
				w.operate(&root.ApplyProfiles{Profiles: []structs.Profile{w.someProfile(name)}})
			} else {
				w.operate(&root.RevertProfile{Name: name})
			}
			w.faultSoon()
		})
	}
}

func (w *world) someProfile(name string) structs.Profile {
	spec := structs.Profile{Name: name, Update: structs.ProfileUpdate{By: "msb", MaxUnavailable: structs.Budget{Number: w.number(1, 3)}}}
	spec.Sysctl, spec.Kernel = map[string]string{"net.core.somaxconn": oneOf(w, "1", "2", "3")}, oneOf(w, "", "", "", "6.12")
	return spec
}

func (u *users) giveProfile(spec *structs.Entitlement) {
	if w := u.w; w.ledger.pool.ProfileCount() > 0 && spec.Parent == "" && w.chance(75) {
		spec.Profile, spec.Warm = oneOf(w, profileNames...), structs.Warm{Machines: oneOf(w, 0, 0, 1)}
	}
}

// startSteering is the loop around the real core of profiles, for one term.
func (s *server) startSteering(leading *life, term uint64) {
	s.startRootLoop(leading, term, profile.Topics, func(state *root.State, now time.Time) (root.Command, time.Time) {
		if step, _ := profile.Next(state, now); step != nil {
			return step, time.Time{}
		}
		return nil, time.Time{}
	})
}

// reportHost passes on what a heartbeat says of a switch.
func (s *session) reportHost(status *structs.HostStatus) {
	if record := s.server.rootStore.State().Machines.Get(s.machine.id); status != nil && record != nil {
		if report := (&root.ReportHost{Machine: record.ID, Status: *status}); report.News(record) {
			s.server.root.proposeWithin(s.life, writeTimeout, newProposal(fsm.Origin{}, report), func([]byte) {})
		}
	}
}
