package structs

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestResourcesAreAVector(t *testing.T) {
	a := Resources{CPU: 1, GPU: 250, Custom: "fpga=1,licence=2"}
	b := Resources{Memory: 2, GPU: 500, Custom: "asic=3,licence=2"}

	sum := a.Add(b)
	if sum != (Resources{1, 2, 750, "asic=3,fpga=1,licence=4"}) || sum != b.Add(a) || sum.Sub(b) != a {
		t.Errorf("the sum is %v, and less one part %v", sum, sum.Sub(b))
	}

	for _, test := range []struct {
		used, limit Resources
		want        string
	}{
		{a, sum, ""},
		{Resources{GPU: 751}, sum, "gpu"},
		{Resources{Custom: "fpga=2,licence=5"}, sum, "custom.fpga"},
		{Resources{Custom: "disk=1"}, sum, "custom.disk"},
		{Resources{}, Resources{}.Sub(Resources{Custom: "fpga=1"}), "custom.fpga"},
	} {
		if got := test.used.Exceeds(test.limit); got != test.want {
			t.Errorf("%v against %v: got %q, want %q", test.used, test.limit, got, test.want)
		}
	}

	var read Resources
	text, _ := json.Marshal(sum)
	if err := json.Unmarshal(text, &read); err != nil || read != sum ||
		string(text) != `{"cpu":0.001,"memory":2,"gpu":0.75,"custom":{"asic":3,"fpga":1,"licence":4}}` {
		t.Errorf("%s reads back as %v, %v", text, read, err)
	}
}

func TestResourcesWithNoCustomOnesAllocateNothing(t *testing.T) {
	used, short := Resources{CPU: 1, Memory: 1, GPU: 1}, ""
	if count := testing.AllocsPerRun(10, func() { short = used.Add(used).Sub(used).Exceeds(used) }); count > 0 || short != "" {
		t.Errorf("%v allocations, and %q is short", count, short)
	}
}

func TestGPUsAndCustomResourcesOfAJobAreChecked(t *testing.T) {
	for fields, want := range map[string]string{
		`"resources":{"gpu":8,"gpu_models":["RTX 4090","A100*"],"custom":{"a":0}}`: "",
		`"env":{"CUDA_VISIBLE_DEVICES":""}`:                                        "",
		`"resources":{"gpu":1.5}`:                                                  "resources.gpu",
		`"resources":{"gpu":129}`:                                                  "resources.gpu",
		`"resources":{"gpu_models":["T4"]}`:                                        "resources.gpu",
		`"resources":{"gpu":1,"gpu_models":["*"]}`:                                 "resources.gpu_models",
		`"resources":{"gpu":1,"gpu_models":["T4|A100"]}`:                           "resources.gpu_models",
		`"resources":{"custom":{"gpu":1}}`:                                         "resources.custom",
		`"resources":{"custom":{"a":-1}}`:                                          "resources.custom",
		`"env":{"CUDA_VISIBLE_DEVICES":"0"}`:                                       "env.CUDA_VISIBLE_DEVICES",
		`"resources":{"gpu":1},"env":{"CUDA_DEVICE_ORDER":"FIRST"}`:                "env.CUDA_DEVICE_ORDER",
	} {
		job := jobWith(t, fields).WithDefaults()

		var got []string
		for _, problem := range job.Problems() {
			got = append(got, problem.Field)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want a problem with %q", fields, job.Problems(), want)
		}
	}

	for _, text := range []string{`{"gpu":"250m"}`, `{"gpu":0.0001}`, `{"custom":{"a=1,b":1}}`, `{"custom":{"a":0.5}}`} {
		if json.Unmarshal([]byte(text), new(TaskResources)) == nil {
			t.Errorf("%s was read", text)
		}
	}
}

func TestGPUsAndCustomResourcesOfAMachineAreChecked(t *testing.T) {
	one := Resources{GPU: WholeGPU}
	for _, test := range []struct {
		facts Facts
		want  string
	}{
		{Facts{Capacity: one}, "lists 0 devices"},
		{Facts{Capacity: one, GPUs: []GPUDevice{{Number: -1, Model: "T4"}}}, "numbers must rise"},
		{Facts{Capacity: one, GPUs: []GPUDevice{{Number: MaxGPUs, Model: "T4"}}}, "numbers must rise"},
		{Facts{Capacity: one, GPUs: []GPUDevice{{Model: "\x1b[2J"}}}, "GPU model"},
		{Facts{Capacity: Resources{Custom: "b=1,a=1"}}, "in the order of the names"},
		{Facts{Capacity: Resources{Custom: "a=x"}}, "is not NAME=AMOUNT"},
		{Facts{Type: "gen 5"}, "machine type name"},
		{Facts{Warnings: []string{"\x1b[2J"}}, "cannot be printed"},
	} {
		test.facts.Topology = Topology{"r", "d", "m", "row", "rack"}
		if err := test.facts.Validate(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, want %q", test.facts, err, test.want)
		}
	}
}
