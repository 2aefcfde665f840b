package compattest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/command"
)

func TestTheCommandsAndFlagsAreKept(t *testing.T) {
	root, err := command.Describe(t.Context())
	must(t, err)
	checkRecord(t, "commands", commandFacts(root))
}

func TestChangesOfCommandsAreToldApart(t *testing.T) {
	describe := func(arguments, form, meaning string) facts {
		flags := []command.FlagManual{{Form: form, Meaning: meaning}}
		return commandFacts(command.Manual{Name: "twine run", Synopsis: "twine run [FLAGS] " + arguments, Flags: flags})
	}
	before := describe("FILE", "-wait TIME", "Wait (default: 5s)")

	checkChange(t, "an optional argument", before, describe("FILE [NAME]", "-wait TIME", "Wait (default: 5s)"), false)
	checkChange(t, "a short form", before, describe("FILE", "-wait, -w TIME", "Wait (default: 5s)"), false)
	checkChange(t, "a needed argument", before, describe("FILE NAME", "-wait TIME", "Wait (default: 5s)"), true)
	checkChange(t, "another name", before, describe("FILE", "-timeout TIME", "Wait (default: 5s)"), true)
	checkChange(t, "a flag with no value", before, describe("FILE", "-wait", "Wait (default: 5s)"), true)
	checkChange(t, "another default", before, describe("FILE", "-wait TIME", "Wait (default: 9s)"), true)
}

var (
	flagName     = regexp.MustCompile(`(?:^|, )(-[\w-]+)`)
	flagDefault  = regexp.MustCompile(`\(default: ([^ ,)]+)\)$`) // One of several words is prose.
	notValues    = []string{"all", "any", "learned", "none"}
	argumentForm = regexp.MustCompile(`\[[^]]*]\S*|\S+`)
)

func commandFacts(manual command.Manual) (found facts) {
	found.add("%s is a command", manual.Name)
	if len(manual.Commands) == 0 {
		found = append(found, argumentFacts(manual)...)
	}

	for _, flag := range manual.Flags {
		kind := "a switch"
		if flagName.ReplaceAllString(flag.Form, "") != "" {
			kind = "a flag with a value"
		}
		for _, name := range flagName.FindAllStringSubmatch(flag.Form, -1) {
			found.add("%s %s is %s", manual.Name, name[1], kind)
			if value := flagDefault.FindStringSubmatch(flag.Meaning); value != nil && !slices.Contains(notValues, value[1]) {
				found.add("%s %s is %s by default", manual.Name, name[1], value[1])
			}
		}
	}

	for _, child := range manual.Commands {
		found = append(found, commandFacts(child)...)
	}
	return found
}

func argumentFacts(manual command.Manual) (found facts) {
	needed := 0
	arguments := strings.NewReplacer(manual.Name, "", "[FLAGS]", "", "[--]", "", "-- ", "").Replace(manual.Synopsis)

	for i, argument := range argumentForm.FindAllString(arguments, -1) {
		found.add("%s takes argument %d", manual.Name, i+1)
		if strings.Contains(argument, "...") {
			found.add("%s takes argument %d many times", manual.Name, i+1)
		}
		if !strings.HasPrefix(argument, "[") {
			needed++
		}
	}
	found.add("%s needs exactly %d", manual.Name, needed)
	return found
}
