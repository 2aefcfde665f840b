package checkup

import "testing"

func TestSubjectsAreInTheOrderOfTheirNames(t *testing.T) {
	found := findings{}
	for _, name := range []string{"m6", "m1", "m5"} {
		found.add(Kinds[0], name, "")
	}
	expect(t, found, Kinds[0].Type+":m1,m5,m6")
}
