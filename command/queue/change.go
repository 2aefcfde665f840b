package queue

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// Changes lists the settings in which two specs differ, each as "NAME: OLD -> NEW".
func Changes(before, after structs.QueueSpec) (changes []string) {
	old, changed := settingsOf(before), settingsOf(after)
	names := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(changed)))
	slices.Sort(names)

	for _, name := range slices.Compact(names) {
		if old[name] != changed[name] {
			changes = append(changes, fmt.Sprintf("%s: %s -> %s", name, orNone(old[name]), orNone(changed[name])))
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
		settings[name] = strings.Trim(string(value), `"`)
	}
	settings["worker_memory"], settings["disk"] = spec.WorkerMemory.String(), spec.Disk.String()
	settings["max_output"] = spec.MaxOutput.String()
	return settings
}

func orNone(setting string) string {
	if setting == "" {
		return "none"
	}
	return setting
}

// CheckChange refuses a spec under which items of the queue that have not ended might fail.
func CheckChange(status structs.QueueStatus, spec structs.QueueSpec) error {
	old := status.Spec
	shrinks := spec.WorkerCPU < old.WorkerCPU || spec.WorkerMemory < old.WorkerMemory ||
		(old.MaxOpportunistic > 0 && spec.MaxOpportunistic == 0)
	if open := status.Items.Open(); shrinks && open > 0 {
		return structs.Errorf(structs.CodeConflict,
			"%d items of queue %s have not ended, and any that would no longer fit a worker would fail (%s): wait for them, or add -force",
			open, spec.QueueID, strings.Join(Changes(old, spec), ", "))
	}
	return nil
}
