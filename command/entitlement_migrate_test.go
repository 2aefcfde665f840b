package command

import (
	"testing"

	"github.com/twine/twine/structs"
)

func TestEachOutcomeOfAMigrationHasItsOwnWords(t *testing.T) {
	first, second := structs.Migration{Shard: "first"}, structs.Migration{Shard: "second"}
	underway := structs.Migration{Shard: "first", To: "second", State: structs.MigrationCopying}

	for want, got := range map[string]string{
		"has moved from first, and is in shard second":                migrationOutcome(first, second, "second"),
		"is on its way to shard second":                               migrationOutcome(first, underway, "second"),
		"is in shard first already":                                   migrationOutcome(first, first, "first"),
		"stays in shard first: its migration to second is called off": migrationOutcome(underway, first, "first"),
	} {
		if got != want {
			t.Errorf("got %q, and not %q", got, want)
		}
	}
}
