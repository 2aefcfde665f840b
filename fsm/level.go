package fsm

import "fmt"

// FeatureLevel is the newest set of commands and stored formats that this build
// understands. A cluster runs at one replicated level, and writes nothing that a
// server at that level cannot read.
const FeatureLevel = 1

// baseLevel is what is needed to read the entries and snapshots that this build writes.
// It is not the build's own level: a newer server must go on writing what older ones read.
const baseLevel = 1

func checkLevel(what string, level int) error {
	if level > FeatureLevel {
		return fmt.Errorf("%s needs feature level %d, and this build supports %d: run a newer Twine",
			what, level, FeatureLevel)
	}
	return nil
}
