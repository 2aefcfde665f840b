// Package cron says when a schedule's ticks are. It reads no clock, and knows nothing of what a tick does.
package cron

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A server may have no zone files.

	robfig "github.com/robfig/cron/v3"

	"github.com/twine/twine/structs"
)

const maxLineBytes = 1024

var (
	parser = robfig.NewParser(
		robfig.SecondOptional | robfig.Minute | robfig.Hour | robfig.Dom | robfig.Month | robfig.Dow | robfig.Descriptor)

	// The library knows Sunday only as 0.
	toSeven = regexp.MustCompile(`^(\w+)-7$`)

	// zones has each that has been loaded, by its name.
	zones sync.Map
)

// Line is a cron line in its time zone.
type Line struct {
	// wall matches what a clock on the wall shows, given as a time in UTC.
	wall *robfig.SpecSchedule
	zone *time.Location
	// fixed says that it names its hours. It then ticks once on the days on which a wall time comes twice, or not at all.
	fixed bool
}

// Parse reads a schedule that has its defaults. Its error is a *structs.Error.
func Parse(schedule *structs.Schedule) (*Line, error) {
	zone, err := loadZone(schedule.TimeZone)
	if err != nil {
		return nil, refuse("time_zone", schedule.TimeZone, `, which is not the name of a time zone, such as "Europe/Berlin"`)
	}

	text, fields := schedule.Cron, strings.Fields(schedule.Cron)
	if len(text) > maxLineBytes || strings.Contains(text, "=") || strings.Contains(text, "@every") || len(fields) == 0 {
		return nil, refuse("cron", text, `; write MINUTE HOUR DAY MONTH WEEKDAY, such as "0 3 * * *", and give the zone as time_zone`)
	}
	fields[len(fields)-1] = withoutSeven(fields[len(fields)-1])

	parsed, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		why := strconv.Quote(err.Error())
		if strings.Contains(why, "strconv") {
			why = `a field has only numbers, names such as MON, "*", ",", "-" and "/"`
		}
		return nil, refuse("cron", text, ", which is not MINUTE HOUR DAY MONTH WEEKDAY: "+why)
	}
	wall, _ := parsed.(*robfig.SpecSchedule)
	wall.Location = time.UTC

	// Any five years have every date. The library would try each of their seconds for a field that is empty.
	empty := wall.Second == 0 || wall.Minute == 0 || wall.Hour == 0
	if empty || wall.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, refuse("cron", text, ", which can never fire")
	}

	fixed := fields[0] != "@hourly"
	if len(fields) > 1 {
		fixed = !strings.ContainsAny(fields[len(fields)-4], "*?")
	}
	return &Line{wall: wall, zone: zone, fixed: fixed}, nil
}

func refuse(field, text, why string) error {
	field = "schedule." + field
	return &structs.Error{Code: structs.CodeInvalid, Field: field, Message: fmt.Sprintf("%s is %.80q%s", field, text, why)}
}

func loadZone(name string) (*time.Location, error) {
	if known, found := zones.Load(name); found {
		zone, _ := known.(*time.Location)
		return zone, nil
	}
	if strings.HasPrefix(strings.ToLower(name), "local") || strings.Contains(name, ".") || strings.Contains(name, "//") {
		return nil, fmt.Errorf("%q may differ from server to server", name)
	}

	zone, err := time.LoadLocation(name)
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}

func withoutSeven(weekdays string) string {
	parts := strings.Split(weekdays, ",")
	for i, part := range parts {
		if parts[i] = toSeven.ReplaceAllString(part, "$1-6,0"); part == "7" {
			parts[i] = "0"
		}
	}
	return strings.Join(parts, ",")
}

// Next returns the first tick that is later than after, or the zero time if there is none for years.
func (l *Line) Next(after time.Time) time.Time {
	// Each round is a stretch of time in which the zone's offset stays the same.
	for after = after.Truncate(time.Second); ; {
		start, end := after.Add(time.Second).In(l.zone).ZoneBounds()
		offset := l.offsetAt(after.Add(time.Second))
		if !end.IsZero() && !end.After(after.Add(time.Second)) {
			end = after.Add(time.Hour) // Past a zone's last listed change, Go ends a leap year a day early.
		}

		if l.fixed && !start.IsZero() {
			before := l.offsetAt(start.Add(-time.Second))
			if skipped := l.nextAt(before, start.Add(-time.Second)); after.Before(start) && !skipped.IsZero() &&
				skipped.Before(start.Add(offset-before)) {
				return start.UTC()
			}
			if repeatedUntil := start.Add(before - offset - time.Second); after.Before(repeatedUntil) {
				after = repeatedUntil
			}
		}

		if next := l.nextAt(offset, after); next.IsZero() || end.IsZero() || next.Before(end) {
			return next
		}
		after = end.Add(-time.Second)
	}
}

func (l *Line) offsetAt(at time.Time) time.Duration {
	_, seconds := at.In(l.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// nextAt is Next in a zone that has only the one offset.
func (l *Line) nextAt(offset time.Duration, after time.Time) time.Time {
	next := l.wall.Next(after.UTC().Add(offset))
	if next.IsZero() {
		return next
	}
	return next.Add(-offset)
}

// Latest returns the last tick that is later than after and not later than now, or the zero time.
// It looks back from now, so that a long gap costs no more than a short one.
func (l *Line) Latest(after, now time.Time) (latest time.Time) {
	for back, whole := time.Second, false; latest.IsZero() && !whole; back *= 2 {
		from := now.Add(-back)
		if whole = !from.After(after) || back > 10*structs.MaxDuration.Std(); whole {
			from = after
		}
		for tick := l.Next(from); !tick.IsZero() && !tick.After(now); tick = l.Next(tick) {
			latest = tick
		}
	}
	return latest
}
