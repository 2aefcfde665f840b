package command

import (
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

func addTraits(fields *table, status *structs.JobStatus, now time.Time) {
	if resources := status.Spec.Resources; resources.Exclusive {
		fields.add("Cores", resources.CPU.String()+" for each task alone")
	}
	for _, trait := range status.Traits {
		fields.add("Trait", describeTrait(trait, now))
	}
}

func describeTrait(trait structs.JobTrait, now time.Time) string {
	if !trait.Inferred {
		return trait.Trait.Words() + " (declared)"
	}
	return trait.Trait.Words() + " (inferred " + age(trait.Since, now) + " ago: " + trait.Reason + ")"
}

// printTraits ends an explanation with the job's traits, and the neighbours that its task would better not have.
func printTraits(out *console, explanation *structs.JobExplanation) error {
	if len(explanation.Traits) == 0 {
		return nil
	}

	out.say("")
	for _, trait := range explanation.Traits {
		out.say("The job is %s.", describeTrait(trait, time.Now()))
	}

	task := explanation.Task
	if task == nil {
		return nil
	}
	if len(task.Neighbours) == 0 {
		out.say("No other job on %s interferes with it.", task.Machine)
		return nil
	}

	neighbours := newTable("NEIGHBOUR", "TASKS-THERE", "CONTENDS-FOR")
	for _, neighbour := range task.Neighbours {
		var over []string
		for _, resource := range neighbour.Over {
			over = append(over, string(resource))
		}
		neighbours.add(neighbour.JobID, neighbour.Tasks, strings.Join(over, ", "))
	}
	out.say("")
	return out.printTable(neighbours)
}
