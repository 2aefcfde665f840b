package jobspec

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/twine/twine/structs"
)

func profileFields(profile *structs.Profile) []field {
	return append(settingFields(&profile.HostSettings), block("update", &profile.Update, profileUpdateFields))
}

func profileUpdateFields(update *structs.ProfileUpdate) []field {
	return []field{attribute("by", &update.By, nonZero(text)), attribute("max_unavailable", &update.MaxUnavailable, budget)}
}

func warmFields(warm *structs.Warm) []field {
	return []field{attribute("machines", &warm.Machines, wholeNumber), attribute("predict", &warm.Predict, boolean)}
}

func (r *reader) readProfile(block *hcl.Block) (profile structs.Profile, identity string) {
	b := r.newBlockReader(block, func() []field { return profileFields(&structs.Profile{}) })
	profile.Name = b.name
	b.readBody(block.Body, "", "", profileFields(&profile))

	if !r.stopped() {
		b.refuseAll(new(profile.WithDefaults()).Problems())
	}
	return profile, b.name
}
