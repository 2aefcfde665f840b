package structs

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var started = map[string]string{"TWINE_PORT_HTTP": "80", "TWINE_IP": "${port.http}", "TWINE_VOLUME_MY_DATA": "/data"}

func TestExpandReferences(t *testing.T) {
	for text, want := range map[string]string{
		":${port.http}/${port.http}":   ":80/80",
		"$${port.http}":                "${port.http}",
		"$$${port.http}":               "$80",
		"$$ ${HOME} $${HOME} ${port":   "$$ ${HOME} $${HOME} ${port",
		"${task.ip} ${volume.my-data}": "${port.http} /data",
		"${port.other}":                "${port.other}",
	} {
		if got, whole := ExpandReferences(text, started); got != want || whole == strings.Contains(text, "other") {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnyTextSurvivesAroundAPort(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"$", "{", "}", "{port.", "http", "${port.http}", "{task.ip}", " "}))

	rapid.Check(t, func(t *rapid.T) {
		before, after := strings.Join(pieces.Draw(t, "before"), ""), strings.Join(pieces.Draw(t, "after"), "")
		spec := AppendReference(EscapeReferences(before), "port.http") + EscapeReferences(after)

		if got, _ := ExpandReferences(spec, started); got != before+"80"+after {
			t.Fatalf("%q became %q", spec, got)
		}
	})
}
