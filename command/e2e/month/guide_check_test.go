package month

import "testing"

func TestStatedOutputMustBeWholeLinesInOrder(t *testing.T) {
	const output = "NAME  STATE\nm1    ready\nm2    down\n"

	for want, stated := range map[string][]string{
		"":          {"NAME STATE", "", "…", "m… down"},
		"m1 ready":  {"m2 down", "m1 ready"},
		"m2":        {"m2"},
		"m2 read. ": {"m2 read. "},
	} {
		if got, _ := missing(stated, output); got != want {
			t.Errorf("of %q, %q is missing, want %q", stated, got, want)
		}
	}
}

func TestNoBlockIsPassedOver(t *testing.T) {
	for _, guide := range []string{
		"```hcl\nserver = true\n```\n", "    twine version\n", "```console\ntwine version\n```\n", "- ```\n  ls\n  ```\n",
	} {
		if steps, err := stepsIn(guide); err == nil {
			t.Errorf("%q gives %+v", guide, steps)
		}
	}
}
