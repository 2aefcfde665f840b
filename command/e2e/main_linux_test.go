package e2e

import (
	"flag"
	"os"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

// clustersAtOnce is the default of -parallel. The tests mostly wait, so it need not follow the cores.
const clustersAtOnce = "10"

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", clustersAtOnce); err != nil {
		panic(err)
	}
	os.Exit(harness.Main(m.Run))
}
