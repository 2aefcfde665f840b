package command

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualShowsWhatSimShapesPrints(t *testing.T) {
	t.Chdir("..")
	page, err := os.ReadFile("website/docs/power-sizing.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)\n\\$ (twine sim shapes [^\n]*)\n(.*?)```").FindStringSubmatch(string(page))
	if example == nil {
		t.Fatal("the page has no example")
	}

	var out strings.Builder
	if code := Run(t.Context(), strings.Fields(example[1]), strings.NewReader(""), &out, &out); code != 0 || out.String() != example[2] {
		t.Errorf("the exit code is %d, and the output is:\n%s", code, &out)
	}
}
