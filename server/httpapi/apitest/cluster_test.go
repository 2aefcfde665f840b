package apitest

import (
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
)

// The client's tests of failover prove nothing unless these two faults are real, and differ.
func TestFrozenServerHangsAndKilledServerRefuses(t *testing.T) {
	cluster := Start(t, 1)
	options := api.Options{RetryFor: time.Nanosecond, HangTimeout: 300 * time.Millisecond}
	client, err := api.NewClient(cluster.Config, options)
	if err != nil {
		t.Fatal(err)
	}

	cluster.Members[0].Freeze()
	if _, err := client.Health(t.Context()); err == nil || !strings.Contains(err.Error(), "handshake timeout") {
		t.Errorf("a frozen server gave %v", err)
	}

	cluster.Members[0].Kill()
	if _, err := client.Health(t.Context()); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Errorf("a killed server gave %v", err)
	}
}
