package jobspec

import "testing"

func TestAnAutoscaleOrRightsizeBlockThatCannotWorkIsRefused(t *testing.T) {
	const cpu = "autoscale {\nmax = 3\ncpu = 0.5\n"
	for lines, want := range map[string]string{
		cpu + "min = 5\n}":                                              "autoscale.min is 5, which is above autoscale.max, 3",
		cpu + "min = -1\n}":                                             "autoscale.min is -1",
		cpu + "min = 0\n}":                                              "nothing would measure the load",
		cpu + "memory = 80\n}":                                          "autoscale.memory is 80; it is a share of the request",
		cpu + "memory = -0.5\n}":                                        "autoscale.memory is -0.5",
		cpu + "memory = 0\n}":                                           "cannot be zero",
		cpu + "memory = \"NaN\"\n}":                                     "is not a number",
		cpu + "}\ncount = 4":                                            "count is 4, and autoscale allows from 1 to 3",
		cpu + "}\ntype = \"batch\"":                                     "applies only to service jobs",
		cpu + "shrink_after = \"1s\"\n}":                                "autoscale.shrink_after is 1s",
		cpu + "metric \"a b\" { target = 1 }\n}":                        "a metric's name",
		cpu + "metric \"cpu\" { target = 1 }\n}":                        "as is that of another target",
		cpu + "metric \"m\" { target = -1 }\n}":                         "target is -1",
		cpu + "metric \"m\" {}\n}":                                      "target is missing",
		cpu + "metric \"m\" {\ntarget = 1\nport = \"web\"\n}\n}":        "the job has no such port",
		cpu + "metric \"m\" {\ntarget = 1\npath = \"/m\"\n}\n}":         "port is missing",
		cpu + "}\nrightsize { min_cpu = 0.1 }":                          "leaves cpu alone",
		"autoscale {\nmax = 2\ncpu = 1\n}\nresources { cpu_max = 0.1 }": "no task could pass",
		"autoscale { cpu = 0.5 }":                                       "autoscale.max is missing",
		"autoscale { max = 3 }":                                         "has no target",
		"rightsize { min_memory = \"1GiB\" }":                           "above resources.memory, 256MiB",
	} {
		_, err := parseText("job \"a\" {\ncommand = [\"x\"]\n"+lines+"\n}", Options{})
		wantLines(t, err, want)
	}
}
