package server_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/structs"
)

func TestARetiredCALearnsNothingOfAMachineWithoutItsKey(t *testing.T) {
	c, ctx := newCluster(t, 1), t.Context()
	client, kept, removed := c.client(0), c.joinMachine("kept"), c.joinMachine("removed")

	signer, impostors := must(peer.BorrowCredentials(filepath.Join(c.configs[0].DataDir, "server")))(t), []*machine{}
	for _, model := range []*machine{kept, removed} {
		credentials := must(peer.OpenCredentials(""))(t)
		granted := must(auth.GrantServer(signer, model.credentials.Identity(), credentials.PublicKey(), nil, time.Now()))(t)
		impostors = append(impostors, &machine{t: t, credentials: must(credentials, credentials.Install(granted))(t)})
	}

	eventually(t, "the machine is removed", func() bool {
		return failure(client.RemoveMachines(ctx,
			structs.RemoveMachinesRequest{MachineSelector: structs.MachineSelector{Names: []string{"removed"}}}, api.WriteOptions{})) == nil
	})
	must(client.RotateKey(ctx, structs.KeyCA, structs.RotateKeyRequest{}, api.WriteOptions{}))(t)
	eventually(t, "the old CA is retired", func() bool {
		return failure(client.RetireKeys(ctx, structs.KeyCA, structs.RetireKeysRequest{Force: true}, api.WriteOptions{})) == nil
	})

	var dismissal *peer.Dismissal
	eventually(t, "the removed machine is dismissed at the door", func() bool {
		conn, err := removed.dial(c.host(0), peer.ProtocolStream)
		if err == nil {
			_ = conn.Close()
		}
		return errors.As(err, &dismissal)
	})

	for _, impostor := range impostors {
		_, err := impostor.dial(c.host(0), peer.ProtocolStream)
		if errors.As(err, &dismissal) || structs.CodeOf(err) != structs.CodeNotFound || !strings.Contains(err.Error(), "no record") {
			t.Errorf("an impostor is told %v", err)
		}
	}
}
