package structs_test

import (
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

func TestARequestAboutMachinesNeverSelectsAllByAccident(t *testing.T) {
	one := []string{"a"}
	for phrase, request := range map[string]structs.DrainMachinesRequest{
		"no machine is selected":  {},
		"names no level":          selecting(structs.MachineSelector{Topology: " / "}),
		"not a topology level":    selecting(structs.MachineSelector{Topology: "shelf=1"}),
		"but not both":            selecting(structs.MachineSelector{Names: one, Topology: "eu"}),
		"over the limit of 1000":  selecting(structs.MachineSelector{Names: make([]string, structs.MaxNamedMachines+1)}),
		"must be one line":        {CordonMachinesRequest: structs.CordonMachinesRequest{Reason: "a\nb"}},
		"or more, or no_deadline": {Deadline: new(structs.Duration(1)), NoDeadline: true},
	} {
		if err := request.Validate(); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
	if err := selecting(structs.MachineSelector{Names: one}).Validate(); err != nil {
		t.Error(err)
	}
}

func selecting(selector structs.MachineSelector) structs.DrainMachinesRequest {
	return structs.DrainMachinesRequest{CordonMachinesRequest: structs.CordonMachinesRequest{MachineSelector: selector}}
}
