package frontend

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// maxNamesakes bounds the other entitlements that one warning names.
const maxNamesakes = 3

// warnOfNamesakes warns of each new job whose name another entitlement has too: the user may have meant to update that one.
func warnOfNamesakes(changes []structs.JobChange, entitlements []*shard.Entitlement) {
	created := map[string][]string{}
	for _, change := range changes {
		if change.Outcome == structs.OutcomeCreated {
			created[change.Name] = nil
		}
	}

	for _, entitlement := range entitlements {
		note := func(name string) {
			if found, wanted := created[name]; wanted && len(found) <= maxNamesakes && entitlement.Job(name) != nil {
				created[name] = append(found, entitlement.Name)
			}
		}

		// A request and an entitlement may each have thousands of jobs, so the fewer are looked up.
		if entitlement.JobCount() < len(created) {
			for job := range entitlement.Jobs() {
				note(job.Name)
			}
			continue
		}
		for name := range created {
			note(name)
		}
	}

	for i := range changes {
		change := &changes[i]
		var others []string
		for _, entitlement := range created[change.Name] {
			if entitlement != change.Entitlement && len(others) < maxNamesakes {
				others = append(others, entitlement+"/"+change.Name)
			}
		}
		if len(others) > 0 && change.Outcome == structs.OutcomeCreated {
			change.Warnings = append(change.Warnings, fmt.Sprintf(
				"this is a new job beside %s; to bring a job from another entitlement, use `twine job move`", strings.Join(others, ", ")))
		}
	}
}

// namesakes returns a few jobs of the same name in other entitlements.
func (f *Frontend) namesakes(id structs.JobID) (others []string) {
	for _, entitlement := range slices.Concat(f.homes()...) {
		if entitlement.Name != id.Entitlement && entitlement.Job(id.Name) != nil && len(others) < maxNamesakes {
			others = append(others, entitlement.Name+"/"+id.Name)
		}
	}
	return others
}
