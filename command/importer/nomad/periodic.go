package nomad

import (
	"regexp"
	"strings"

	"github.com/twine/twine/command/importer/draft"
)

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
