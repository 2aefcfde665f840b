package nomad

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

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
	u.out.Settings.One("restart").Set("attempts", draft.Bare(firstOf("attempts", blocks...))).Set("delay", delay).Set("max_delay", delay)

	for _, block := range blocks {
		// With "fail" a task went on to be placed anew, as Twine's does.
		if mode := block.Fixed("mode"); mode == "delay" && u.out.Type == structs.JobService && !u.out.HasVolumes() {
			u.out.Note(block.LineOf("mode"), "a task that has used up its attempts now moves to another machine: raise attempts to keep it longer")
		}
	}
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
	if len(blocks) == 0 {
		return
	}

	switch parallel := firstOf("max_parallel", blocks...); parallel {
	case "0":
		u.out.Settings.One("disruption").Set("max_unavailable", `"100%"`)
	case "1":
	default:
		u.out.Settings.One("disruption").Set("max_unavailable", draft.Bare(parallel))
	}

	update := u.out.Settings.One("update")
	update.Set("min_healthy", draft.Quote(firstOf("min_healthy_time", blocks...)))
	update.Set("deadline", draft.Quote(firstOf("healthy_deadline", blocks...)))
	update.Set("auto_revert", draft.Bare(firstOf("auto_revert", blocks...)))

	canary, promote := firstOf("canary", blocks...), firstOf("auto_promote", blocks...)
	if canary == "" || canary == "0" {
		return
	}
	if !draft.IsPlain(canary) && promote != "" {
		promote = draft.Refer(draft.Expression, operand(string(draft.Bare(promote)))+" && "+operand(string(draft.Bare(canary)))+" > 0")
	}
	update.Set("canary", draft.Bare(canary)).Set("auto_promote", draft.Bare(promote))
	u.out.Note(blocks[0].LineOf("canary"),
		"a canary replaces a task, and serves at once: to start it beside the old ones, add start_first = true")
}

// beyondCron matches the last day, the nearest weekday and the nth weekday, which Twine's cron lines lack.
var beyondCron = regexp.MustCompile(`(?i)#|(^|[\s,\d])(L|W|LW)($|[\s,])`)

func (u *unit) translatePeriodic() {
	periodic := u.block.Get("periodic")
	lines := append(periodic.Texts("cron"), periodic.Texts("crons")...)
	if len(lines) == 0 {
		return
	}

	schedule := u.out.Settings.One("schedule").Set("cron", draft.Quote(u.cronLine(periodic.Line, lines[0])))
	schedule.Set("time_zone", draft.Quote(periodic.Text("time_zone")))
	for _, more := range lines[1:] {
		u.out.Note(periodic.Line, "the cron line %s is left out, since a job has one: copy the job for it", more)
	}

	if !periodic.Flag("prohibit_overlap") {
		schedule.Set("overlap", `"queue"`)
		u.out.Note(periodic.Line, `launches never run side by side, so a tick now waits for the last launch: see overlap for the other choices`)
	}
	if periodic.Has("enabled") && !periodic.Flag("enabled") {
		u.out.Note(periodic.LineOf("enabled"), "the schedule is on once the job is run: twine job stop turns it off")
	}
}

// cronLine takes off the year, which is the sixth field in Nomad, and the seventh if there are seconds.
func (u *unit) cronLine(line int, text string) string {
	settled := draft.Settle(text)
	fields := strings.Fields(settled)
	if beyondCron.MatchString(settled) {
		asked := u.file.Ask(draft.Expression, u.out.Name+"-cron", "a cron line with no L, W or #, in the place of "+settled)
		u.out.Note(line, "a cron line has no L, W or #: set %s to a wider one, and have the command check the date", draft.Variable(asked))
		return asked
	}
	if len(fields) < 6 {
		return text
	}

	if year := fields[len(fields)-1]; year != "*" || text != settled {
		u.out.Note(line, "the cron line %s is written out, without its year: stop the job when that is over", text)
	}
	return strings.Join(fields[:len(fields)-1], " ")
}
