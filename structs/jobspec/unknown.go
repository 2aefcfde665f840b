package jobspec

import (
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// foreignFields says what takes the place of fields that users of Nomad or Docker write from habit.
var foreignFields = map[string]string{
	"entrypoint":              "use command, which replaces the image's entrypoint and arguments",
	"cap_add":                 "use capabilities, in a container block",
	"container.cap_add":       "use capabilities",
	"workdir":                 "use work_dir",
	"working_dir":             "use work_dir",
	"kill_signal":             "use stop_signal",
	"kill_timeout":            "use stop_timeout",
	"shutdown_delay":          "use stop_delay",
	"check.check_restart":     "use restart_after and start_grace",
	"check.protocol":          "tls = true makes an HTTPS check",
	"check.type":              "a port and a path make an HTTP check, a port alone a TCP check; see also tls, grpc and command",
	"update.healthy_deadline": "use deadline",
	"update.max_parallel":     "disruption { max_unavailable = N } sets how many tasks are replaced at once",
	"update.min_healthy_time": "use min_healthy",
}

// unknownField refuses a name that is not known in a block within b's own, which has no name.
func (b *blockReader) unknownField(block, name string, known []string) error {
	if hint, found := foreignFields[strings.TrimPrefix(block+"."+name, ".")]; found && b.noun == "job" {
		return invalid("unknown field %s; %s", quote(name), hint)
	}

	for _, f := range b.outline() {
		if f.name == name {
			return invalid("%s is a field of the %s itself, not of its %s block", quote(name), b.noun, block)
		}
	}
	for _, f := range b.outline() {
		if f.open == nil {
			continue
		}
		if _, inner := f.open(nil); slices.ContainsFunc(inner, func(f field) bool { return f.name == name }) {
			return invalid("%s is a field of the %s block; move it there", quote(name), f.name)
		}
	}
	return structs.UnknownField(name, known)
}
