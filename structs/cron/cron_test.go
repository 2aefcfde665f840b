package cron_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/cron"
)

func parse(t *testing.T, text, zone string) *cron.Line {
	t.Helper()
	line, err := cron.Parse(&structs.Schedule{Cron: text, TimeZone: zone})
	if err != nil {
		t.Fatal(err)
	}
	return line
}

func TestTicksAroundAChangeOfTheClocks(t *testing.T) {
	const layout = "2006-01-02 15:04"
	for _, test := range []struct{ name, line, zone, from, want string }{
		{"a time that is skipped", "30 2 * * *", "Europe/Berlin", "2027-03-27 00:00", "27 01:30, 28 01:00, 29 00:30"},
		{"two that are skipped are one", "15,45 2 * * *", "Europe/Berlin", "2027-03-28 00:00", "28 01:00, 29 00:15"},
		{"a time that comes twice", "30 2 * * *", "Europe/Berlin", "2027-10-30 00:00", "30 00:30, 31 00:30, 01 01:30"},
		{"from within the second", "30 2 * * *", "Europe/Berlin", "2027-10-31 01:10", "01 01:30"},
		{"the hour after", "0 3 * * *", "Europe/Berlin", "2027-10-30 00:00", "30 01:00, 31 02:00, 01 02:00"},
		{"hourly in spring", "30 * * * *", "Europe/Berlin", "2027-03-28 00:00", "28 00:30, 28 01:30, 28 02:30"},
		{"hourly in autumn", "@hourly", "America/New_York", "2027-11-07 04:30", "07 05:00, 07 06:00, 07 07:00"},
		{"no midnight", "@daily", "America/Santiago", "2027-09-04 00:00", "04 04:00, 05 04:00, 06 03:00"},
		{"half an hour", "45 1 * * *", "Australia/Lord_Howe", "2027-04-03 00:00", "03 14:45, 04 15:15"},
		{"Sunday as 7", "0 0 * * 6-7", "UTC", "2027-01-01 00:00", "02 00:00, 03 00:00, 09 00:00"},
		{"the end of a leap year", "30 2 * * *", "Europe/Berlin", "2040-12-30 02:00", "31 01:30, 01 01:30"},
		{"across it", "0 12 2 1 *", "America/New_York", "2040-06-01 00:00", "02 17:00"},
		{"a leap day", "0 0 29 2 *", "Europe/Berlin", "2028-03-01 00:00", "28 23:00"},
	} {
		line := parse(t, test.line, test.zone)
		at, _ := time.Parse(layout, test.from)

		var got []string
		for range strings.Split(test.want, ",") {
			at = line.Next(at)
			got = append(got, at.UTC().Format("02 15:04"))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %v, want %s", test.name, got, test.want)
		}
	}
}

func TestADailyLineTicksOnceOnEachDayOfAYear(t *testing.T) {
	for _, zone := range []string{"Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca"} {
		place, _ := time.LoadLocation(zone)
		for _, text := range []string{"0 0 * * *", "30 1 * * *", "0 2 * * *", "30 2 * * *", "0 3 * * *", "30 23 * * *"} {
			line, at := parse(t, text, zone), time.Date(2026, 12, 31, 23, 59, 0, 0, place)
			for day := 1; day <= 365; day++ {
				if at = line.Next(at); at.In(place).YearDay() != day {
					t.Fatalf("%s in %s: tick %d is at %v", text, zone, day, at.In(place))
				}
			}
		}
	}
}

func TestTheLatestTickOfALongGap(t *testing.T) {
	now := time.Date(2030, 6, 1, 12, 0, 0, 5, time.UTC)
	if got := parse(t, "* * * * * *", "UTC").Latest(now.AddDate(-20, 0, 0), now); !got.Equal(now.Truncate(time.Second)) {
		t.Errorf("got %v", got)
	}
	if got := parse(t, "@yearly", "UTC").Latest(now.AddDate(0, -1, 0), now); !got.IsZero() {
		t.Errorf("got %v", got)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"0 0 L * *": "has only numbers", "0 0 30 2 *": "can never fire", "0 0 31 4,6 *": "can never fire", ", * * * *": "can never fire",
		"": "write MINUTE", "TZ=UTC": "time_zone", "@every 1s": "write MINUTE", "* * *": "is not MINUTE", "61 * * * *": "is not MINUTE",
	} {
		if _, err := cron.Parse(&structs.Schedule{Cron: text, TimeZone: "UTC"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for _, zone := range []string{"Local", "localtime", "Mars/Olympus", "../etc/passwd"} {
		if _, err := cron.Parse(&structs.Schedule{Cron: "@daily", TimeZone: zone}); err == nil {
			t.Errorf("%q was taken", zone)
		}
	}
}
