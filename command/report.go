package command

import "github.com/twine/twine/structs"

const dryRunNote = "This was a dry run: nothing was changed."

// fewApplied is how many things of one kind get a line each even if no field of theirs changes.
const fewApplied = 20

func reportApplied(out *console, noun string, all []structs.Applied, changes map[string][]structs.FieldChange) {
	outcomes := map[structs.Outcome]int{}
	for _, applied := range all {
		outcomes[applied.Outcome]++
		if len(all) <= fewApplied || len(changes[applied.Name]) > 0 {
			out.say("%s %s: %s", noun, applied.Name, applied.Outcome)
			printChanges(out, changes[applied.Name])
		}
	}

	if len(all) > fewApplied {
		out.say("%s: %d created, %d updated, %d unchanged", counted(len(all), noun),
			outcomes[structs.OutcomeCreated], outcomes[structs.OutcomeUpdated], outcomes[structs.OutcomeUnchanged])
	}
}

func printChanges(out *console, changes []structs.FieldChange) {
	for _, change := range changes {
		switch {
		case change.Old == "":
			out.say("  + %s = %s", change.Field, change.New)
		case change.New == "":
			out.say("  - %s = %s", change.Field, change.Old)
		default:
			out.say("  ~ %s = %s -> %s", change.Field, change.Old, change.New)
		}
	}
}

// reportDeleted says that a thing of the kind was deleted, unless that ended in an error.
func reportDeleted(out *console, kind, name string, err error) error {
	if err != nil {
		return err
	}
	out.say("Deleted %s %s.", kind, name)
	return out.printJSONIfAsked(map[string]string{"name": name})
}
