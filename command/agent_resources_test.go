package command

import (
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

func TestAgentOffersWhatItIsTold(t *testing.T) {
	file := writeAgentFile(t, "agent.hcl", `
gpu      = ["T4=1", "A100=2"]
resource = { licence = 5, fpga = 2 }
type     = "gen5"
`)
	devices := []structs.GPUDevice{{Number: 0, Model: "T4"}, {Number: 1, Model: "A100"}, {Number: 2, Model: "A100"}}

	for _, arguments := range [][]string{
		strings.Fields("-dev -gpu T4=1 -gpu A100=2 -resource licence=5 -resource fpga=2 -type gen5"),
		{"-dev", "-config", file},
	} {
		got, err := agentOptionsOf(arguments...)
		if err != nil || !slices.Equal(got.gpus, devices) || got.custom != "fpga=2,licence=5" || got.machineType != "gen5" {
			t.Errorf("%q: got %+v, %v", arguments, got, err)
		}
	}

	if got, err := agentOptionsOf("-dev", "-gpu", "none"); err != nil || got.gpus == nil || len(got.gpus) > 0 {
		t.Errorf("-gpu none: got %+v, %v", got, err)
	}
}

func TestAgentRefusesBadOffers(t *testing.T) {
	unordered := writeAgentFile(t, "agent.hcl", `gpu = { T4 = 1, A100 = 2 }`)

	for line, want := range map[string]string{
		"-dev -gpu 8":                      "neither MODEL=COUNT",
		"-dev -gpu A100=0.5":               "neither MODEL=COUNT",
		"-dev -gpu A100=100 -gpu T4=29":    "at most 128",
		"-dev -gpu A100*=1":                "GPU model",
		"-dev -gpu none -gpu T4=1":         "cannot go with",
		"-dev -gpu T4=1 -gpu none":         "cannot go with",
		"-dev -config " + unordered:        "write a list",
		"-dev -resource fpga":              "not NAME=AMOUNT",
		"-dev -resource fpga=-1":           "from 0 to",
		"-dev -resource gpu=1":             "is built in",
		"-dev -resource a=1 -resource a=2": "two amounts",
		"-dev -type a/b":                   "machine type name",
		"-server -gpu T4=1":                "without -run-tasks",
	} {
		if _, err := agentOptionsOf(strings.Fields(line)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}
