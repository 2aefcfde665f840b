package reference

import (
	"cmp"
	"strings"
)

// glossary has the keys that mean the same in every type, and so need no comment in the source.
var glossary = map[string]string{
	"name":        "Its name.",
	"entitlement": "The name of the entitlement that it belongs to.",
	"job":         "The job's name.",
	"index":       "The task's index in its job, from 0.",
	"machine":     "The machine's name.",
	"server":      "The server's name.",
	"shard":       "The shard's name.",
	"region":      "The region's name.",

	"created_at": "When it was made.",
	"updated_at": "When it last changed.",
	"started_at": "When it started.",
	"ended_at":   "When it ended.",
	"expires_at": "When it stops being valid.",

	"cpu":      "A number of cores.",
	"memory":   "A number of bytes of memory.",
	"gpu":      "A number of GPUs.",
	"power":    "A number of watts.",
	"capacity": "What is offered to tasks.",
	"reserved": "What is taken of the capacity.",
	"healthy":  "Whether it runs, and passes its checks.",
	"ports":    "The number of each named port, on its machine.",

	"warnings": "What people should know. The texts may change.",
	"dry_run":  "Asks for the answer, or the refusal, and changes nothing.",
}

// vague are the types whose comments say nothing of what a field is for.
var vague = map[string]bool{"Resources": true, "CPU": true, "GPU": true, "RRU": true, "Bytes": true, "Watts": true, "Duration": true}

// description says what a field of the API means: by its own comment, else by that of its type, else by the glossary.
func (w wording) description(key string) string {
	field := w.field(key)
	if field.doc != "" {
		return w.meaning(key)
	}

	text := glossary[key]
	if !vague[field.kind] {
		text = cmp.Or(w.wordingOf(field.kind).summary(field.kind), text)
	}
	return strings.TrimSpace(text + " " + w.meaning(key))
}
