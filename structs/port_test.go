package structs

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestExpandPorts(t *testing.T) {
	for text, want := range map[string]string{
		":${port.http}/${port.http}": ":80/80",
		"$${port.http}":              "${port.http}",
		"$$${port.http}":             "$80",
		"$$ ${HOME} $${HOME} ${port": "$$ ${HOME} $${HOME} ${port",
		"${port.other}":              "${port.other}",
	} {
		if got := ExpandPorts(text, map[string]int{"http": 80}); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnyTextSurvivesAroundAPort(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"$", "{", "}", "{port.", "http", "${port.http}", " "}))

	rapid.Check(t, func(t *rapid.T) {
		before, after := strings.Join(pieces.Draw(t, "before"), ""), strings.Join(pieces.Draw(t, "after"), "")
		spec := AppendPort(EscapePorts(before), "http") + EscapePorts(after)

		if got := ExpandPorts(spec, map[string]int{"http": 80}); got != before+"80"+after {
			t.Fatalf("%q became %q", spec, got)
		}
	})
}
