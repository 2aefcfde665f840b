package jobspec

import "testing"

func TestFaultsInGPUsAndCustomResources(t *testing.T) {
	for fields, want := range map[string]string{
		`gpu = 2.5`:                "a share of one device",
		`gpu = "50%"`:              "gpu is a number of devices",
		`gpu_models = "T4"`:        "a list is needed",
		`gpu_models = ["T4"]`:      "say how many GPUs",
		`custom = ["fpga"]`:        "a map is needed",
		`custom = { fpga = 0.5 }`:  `"fpga": "0.5" is not a whole number`,
		`custom = { FPGA = 1 }`:    `try "fpga"`,
		`custom = { memory = 10 }`: "is built in",
	} {
		_, err := parseText(inJob("resources { "+fields+" }"), Options{})
		wantLines(t, err, want)
	}
}
