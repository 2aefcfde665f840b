package command

import (
	"maps"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// addAbilities says what a host profile can change on a machine. The reason for each thing that it cannot is in the JSON.
func addAbilities(fields *table, abilities structs.HostAbilities) {
	if abilities.Refusal != "" {
		fields.add("Can change", "nothing: "+abilities.Refusal)
		return
	}

	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(abilities.Can)) {
		if abilities.Cannot[kind] == "" {
			kinds = append(kinds, kind)
		}
	}
	fields.addIf("Can change", strings.Join(kinds, ", "))
	fields.addIf("Cannot change", strings.Join(slices.Sorted(maps.Keys(abilities.Cannot)), ", "))
}
