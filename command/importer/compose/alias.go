package compose

import (
	"regexp"
	"slices"
	"strings"
)

// hostVariable matches the name of a variable whose value may be a host's name alone.
var hostVariable = regexp.MustCompile(`(?i)HOST|SERVER|ADDR`)

// translateAliases has the other services call this one by its job's name, where they used its container's or its host name.
func (s *service) translateAliases() {
	for _, key := range []string{"container_name", "hostname"} {
		switch alias := s.block.Peek(key).Value; {
		case alias == s.out.Name:
			s.block.Drop(key)
		case alias != "" && !slices.ContainsFunc(s.services, func(other *service) bool { return other.name() == alias }):
			for _, other := range s.services {
				if other != s && s.file.Afford(len(alias)) {
					other.renameHost(alias, s.out.Name)
				}
			}
		}
	}
}

// renameHost changes only what must be a host, since a database or a user often has the same name.
func (s *service) renameHost(old, now string) {
	if !strings.Contains(s.texts(), old) {
		return
	}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(old, ""))
	inURL := regexp.MustCompile(`(//|@)` + quoted + `($|/|:\d+(?:$|[/?,;\s]))`)
	withPort := regexp.MustCompile(`(^|[\s=,(])` + quoted + `(:\d{1,5}(?:$|[\s/,)]))`)
	rename := func(text string) string {
		return withPort.ReplaceAllString(inURL.ReplaceAllString(text, "${1}"+now+"${2}"), "${1}"+now+"${2}")
	}

	main := &s.out.Main
	for _, words := range [][]string{main.Command, main.Args} {
		for i := range words {
			words[i] = rename(words[i])
		}
	}
	for _, name := range main.Env.Keys() {
		value, _ := main.Env.Get(name)
		if value == old && hostVariable.MatchString(name) {
			value = now
		}
		main.Env.Set(name, rename(value))
	}
}
