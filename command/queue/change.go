package queue

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/twine/twine/structs"
)

// Changes lists the settings in which two specs differ.
func Changes(before, after structs.QueueSpec) (changes []structs.FieldChange) {
	old, changed := settingsOf(before), settingsOf(after)
	names := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(changed)))
	slices.Sort(names)

	for _, name := range slices.Compact(names) {
		if old[name] != changed[name] {
			changes = append(changes, structs.FieldChange{Field: name, Old: old[name], New: changed[name]})
		}
	}
	return changes
}

func settingsOf(spec structs.QueueSpec) map[string]string {
	var fields map[string]json.RawMessage
	text, _ := json.Marshal(spec) // It holds nothing that JSON cannot express.
	_ = json.Unmarshal(text, &fields)

	settings := map[string]string{}
	for name, value := range fields {
		settings[name] = string(value)
	}
	for name, size := range map[string]structs.Bytes{"worker_memory": spec.WorkerMemory, "disk": spec.Disk, "max_output": spec.MaxOutput} {
		settings[name] = strconv.Quote(size.String())
	}
	return settings
}

// CheckChange refuses a spec under which items of the queue that have not ended might fail.
func CheckChange(status structs.QueueStatus, spec structs.QueueSpec) error {
	old := status.Spec
	shrinks := spec.WorkerCPU < old.WorkerCPU || spec.WorkerMemory < old.WorkerMemory ||
		(old.MaxOpportunistic > 0 && spec.MaxOpportunistic == 0)
	if open := status.Items.Open(); shrinks && open > 0 {
		return structs.Errorf(structs.CodeConflict,
			"%d of the items of queue %s have not ended, and any that would no longer fit a worker would fail: wait for them, or give -force",
			open, spec.QueueID)
	}
	return nil
}
