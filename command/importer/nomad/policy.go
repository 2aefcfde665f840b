package nomad

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// inherited returns the blocks of a kind that apply to the unit's main task, the nearest first.
func (u *unit) inherited(kind string) (blocks []*tree.Node) {
	for _, owner := range u.members[0].owners() {
		if block := owner.Get(kind); block != nil {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func (u *unit) translatePolicies() {
	switch {
	case u.out.Type != structs.JobBatch:
		u.translateRestart()
		u.translateUpdate()
		u.translateScaling()
	case u.kind == structs.JobBatch:
		u.translateRetries()
		u.translatePeriodic()
	}
}

func (u *unit) translateRestart() {
	blocks := u.inherited("restart")
	delay := draft.Quote(firstOf("delay", blocks...))
	if delay == `"0s"` || delay == `"0"` {
		delay = `"1ms"`
	}
	attempts, longest := firstOf("attempts", blocks...), delay

	// With "fail" a task went on to be placed anew, as Twine's does. With "delay" it stayed, and waited out the interval.
	mode := ""
	for _, block := range blocks {
		mode = cmp.Or(mode, block.Fixed("mode"))
	}
	restart := u.out.Settings.One("restart")
	if mode == "delay" {
		attempts, longest = strconv.Itoa(structs.MaxAttempts), longer(delay, draft.Quote(firstOf("interval", blocks...)))
		restart.Comment = "It is restarted on its machine for as long as it takes."
	}
	restart.Set("attempts", draft.Bare(attempts)).Set("delay", delay).Set("max_delay", longest)
}

// longer returns first unless second is known to be the longer time.
func longer(first, second draft.Value) draft.Value {
	a, errA := time.ParseDuration(strings.Trim(string(cmp.Or(first, `"1s"`)), `"`))
	b, errB := time.ParseDuration(strings.Trim(string(second), `"`))
	if errA == nil && errB == nil && b > a {
		return second
	}
	return first
}

// translateRetries counts every run that Nomad would make, in place or elsewhere.
func (u *unit) translateRetries() {
	restarts, moves := u.inherited("restart"), u.inherited("reschedule")
	inPlace, elsewhere := firstOf("attempts", restarts...), firstOf("attempts", moves...)
	if len(moves) > 0 && moves[0].Flag("unlimited") {
		elsewhere = strconv.Itoa(structs.MaxAttempts)
	}
	if inPlace+elsewhere == "" {
		return
	}

	inPlace, elsewhere = cmp.Or(inPlace, "3"), cmp.Or(elsewhere, "1")
	first, firstErr := strconv.ParseInt(inPlace, 10, 32)
	second, secondErr := strconv.ParseInt(elsewhere, 10, 32)
	if firstErr == nil && secondErr == nil {
		u.out.Retries = strconv.FormatInt(min((first+1)*(second+1)-1, structs.MaxAttempts), 10)
		return
	}
	u.out.Retries = draft.Refer(draft.Expression,
		"("+operand(string(draft.Bare(inPlace)))+" + 1) * ("+operand(string(draft.Bare(elsewhere)))+" + 1) - 1")
}

func (u *unit) translateUpdate() {
	blocks := u.inherited("update")
	switch parallel := u.pace("max_parallel", blocks); parallel {
	case "0":
		u.out.Settings.One("disruption").Set("max_unavailable", `"100%"`)
	case "1":
	default:
		u.out.Settings.One("disruption").Set("max_unavailable", draft.Bare(parallel))
	}

	update := u.out.Settings.One("update")
	healthy := u.pace("min_healthy_time", blocks)

	// Nomad heeds stagger only in a system job.
	if stagger := firstOf("stagger", blocks...); u.out.Type == structs.JobSystem {
		healthy = cmp.Or(healthy, stagger)
	}
	update.Set("min_healthy", draft.Quote(healthy)).Set("deadline", draft.Quote(u.pace("healthy_deadline", blocks)))
	update.Set("auto_revert", draft.Bare(firstOf("auto_revert", blocks...)))

	canary, promote := firstOf("canary", blocks...), firstOf("auto_promote", blocks...)
	if canary == "" || canary == "0" {
		return
	}
	if !draft.IsPlain(canary) && promote != "" {
		promote = draft.Refer(draft.Expression, operand(string(draft.Bare(promote)))+" && "+operand(string(draft.Bare(canary)))+" > 0")
	}
	update.Set("canary", draft.Bare(canary)).Set("auto_promote", draft.Bare(promote))
	if u.out.Type == structs.JobService && !u.out.HasVolumes() {
		update.Set("start_first", "true")
	} else {
		u.out.Note(blocks[0].LineOf("canary"), "a canary replaces a task, since this job cannot start one beside it: allow for the gap")
	}
}

// pace returns a setting of the update blocks, or else of migrate, since Twine paces drains and updates alike.
// One of migrate's that differs stays unread.
func (u *unit) pace(key string, updates []*tree.Node) string {
	value := firstOf(key, updates...)
	for _, migrate := range u.inherited("migrate") {
		if value == "" || value == migrate.Peek(key).Value {
			value = migrate.Text(key)
		}
	}
	return value
}
