package profile

import (
	"context"
	"maps"
	"testing"

	"github.com/twine/twine/structs"
)

// card is a network interface in memory. As in the kernel, tso is on only while sg is too.
type card struct {
	nic

	asked map[string]string
}

func (r *rig) withOnlyACard() card {
	c := card{nic{r.machine}, map[string]string{"eth0 sg": on, "eth0 tso": on}}
	r.kinds = []kind{c}
	return c
}

func (c card) read(_ context.Context, key string) (string, error) {
	return onOff(c.asked[key] == on && c.asked["eth0 sg"] == on), nil
}

func (c card) apply(_ context.Context, key, state string) error {
	c.asked[key] = state
	return nil
}

func (c card) undo(ctx context.Context, key, state string) error { return c.apply(ctx, key, state) }

var noOffloads = structs.HostSettings{NICs: []structs.NICSettings{{Name: "eth0", Offloads: map[string]bool{"sg": false, "tso": false}}}}

func TestAKeyThatRestsOnAnotherGoesBackAfterIt(t *testing.T) {
	r := newRig(t)
	c := r.withOnlyACard()
	own := maps.Clone(c.asked)

	r.switchTo(noOffloads)
	r.switchTo(structs.HostSettings{})
	if !maps.Equal(c.asked, own) {
		t.Errorf("the card has %v", c.asked)
	}
}

// The only kind is in memory, so nothing could be changed even if the guard failed.
func TestDevDoesNotApplyWhatAnAgentWithAHostRootHasStored(t *testing.T) {
	r := newRig(t)
	c := r.withOnlyACard()
	r.switchTo(noOffloads)
	r.GiveBack(t.Context())

	r.machine.Root, r.machine.Ephemeral = "/", true
	r.resume(t.Context())
	r.expectFailed("the agent runs in -dev, with no -host-root", nil)
	if c.asked["eth0 sg"] != on {
		t.Errorf("the card has %v", c.asked)
	}
}
