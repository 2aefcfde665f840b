package profile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// boot is a kernel and its command line.
type boot struct {
	release string
	// arguments are the kernel's, and forInit are those from a "--" on.
	arguments, forInit []string
}

// fallBack makes a kernel that panics reset the machine, whose boot loader then starts its own.
const fallBack = "panic=10"

var (
	bootWord = regexp.MustCompile(`(?:[^\s"]|"[^"]*")+`)
	number   = regexp.MustCompile(`\d+`)
)

// parseBoot leaves out what a boot loader adds to say where it found the files.
func parseBoot(text string) boot {
	release, line, _ := strings.Cut(text, " ")
	parsed := boot{release: release, arguments: bootWord.FindAllString(line, -1)}
	if i := slices.Index(parsed.arguments, "--"); i >= 0 {
		parsed.arguments, parsed.forInit = parsed.arguments[:i:i], parsed.arguments[i:]
	}
	parsed.arguments = without(parsed.arguments, "BOOT_IMAGE", "initrd")
	return parsed
}

func (b boot) commandLine() string { return strings.Join(slices.Concat(b.arguments, b.forInit), " ") }

func (b boot) String() string { return strings.TrimSpace(b.release + " " + b.commandLine()) }

// with returns the boot of another release, with arguments in place of those of the same names.
func (b boot) with(release string, arguments []string) boot {
	next := boot{release: release, arguments: append(without(b.arguments, arguments...), arguments...), forInit: b.forInit}
	if sameBoot(next.String(), b.String()) {
		return b
	}
	if len(without(next.arguments, fallBack)) == len(next.arguments) {
		next.arguments = append(next.arguments, fallBack)
	}
	return next
}

// without returns the arguments whose names none of the others has.
func without(arguments []string, others ...string) []string {
	name := func(argument string) string {
		name, _, _ := strings.Cut(argument, "=")
		return strings.ReplaceAll(name, "-", "_") // The kernel takes either.
	}
	return slices.DeleteFunc(slices.Clone(arguments), func(argument string) bool {
		return slices.ContainsFunc(others, func(other string) bool { return name(other) == name(argument) })
	})
}

// sameBoot ignores repeats, since a kernel with a built-in command line adds that again at each boot.
func sameBoot(a, b string) bool {
	words := func(parsed boot) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(parsed.arguments, parsed.forInit))))
	}
	first, second := parseBoot(a), parseBoot(b)
	return first.release == second.release && slices.Equal(words(first), words(second))
}

// compareReleases orders by the numbers in each, so that 6.12 is after 6.9.
func compareReleases(a, b string) int {
	return cmp.Or(slices.CompareFunc(number.FindAllString(a, -1), number.FindAllString(b, -1), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	}), cmp.Compare(a, b))
}
