package server_test

import (
	"strconv"
	"testing"

	"github.com/twine/twine/api"
)

func TestTheAgentThatLivesHasTheLastWordOnItsFacts(t *testing.T) {
	c := newCluster(t, 3)
	living := c.joinMachine("m")
	predecessor, client := *living, c.client(0)

	awaitVersion := func(version string) {
		t.Helper()
		eventually(t, "the machine has the version "+strconv.Quote(version), func() bool {
			status, _, err := client.MachineStatus(t.Context(), "m", api.ReadOptions{})
			return err == nil && status.Facts.Version == version
		})
	}

	living.connect(c.host(1))
	living.awaitTasks(0)

	predecessor.hello.Facts.Version = "old"
	predecessor.connect(c.host(2))
	awaitVersion("old")

	_ = predecessor.conn.Close()
	awaitVersion(living.hello.Facts.Version)
}
