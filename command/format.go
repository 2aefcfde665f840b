package command

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

// age says in one unit how long ago something was, or "" for no time.
func age(then, now time.Time) string {
	switch passed := max(0, now.Sub(then)); {
	case then.IsZero():
		return ""
	case passed < 2*time.Minute:
		return fmt.Sprintf("%ds", passed/time.Second)
	case passed < 2*time.Hour:
		return fmt.Sprintf("%dm", passed/time.Minute)
	case passed < 48*time.Hour:
		return fmt.Sprintf("%dh", passed/time.Hour)
	default:
		return fmt.Sprintf("%dd", passed/(24*time.Hour))
	}
}

// timestamp is the one way in which a time is shown: local, and with no space that would shift a table's columns.
func timestamp(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format(time.RFC3339)
}

// roughly rounds a measured length of time.
func roughly(length time.Duration) structs.Duration {
	if length < time.Second {
		return structs.Duration(max(0, length).Round(time.Millisecond))
	}
	return structs.Duration(length.Round(time.Second))
}

func yesNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}

// counted returns "1 task" or "2 tasks".
func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// listed returns "a", "a and b" or "a, b and c".
func listed(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// firstOf joins the first few items, and counts the rest: "a, b and 3 more", or in a table's cell "a,b,+3".
func firstOf(items []string, few int, separator string) string {
	more := len(items) - few
	switch {
	case more <= 1:
		return strings.Join(items, separator)
	case separator == ",":
		return fmt.Sprintf("%s,+%d", strings.Join(items[:few], separator), more)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:few], separator), more)
}

func percentOf[T ~int64](part, whole T) string {
	if whole == 0 {
		return ""
	}
	return fmt.Sprintf("%d%%", (100*part+whole/2)/whole)
}

// joinNumbers returns device numbers as a task sees them, such as "0,3".
func joinNumbers(numbers []int) string {
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = strconv.Itoa(number)
	}
	return strings.Join(texts, ",")
}
