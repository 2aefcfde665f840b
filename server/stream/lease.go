package stream

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/twine/twine/api/peer"
)

// renewLeases answers a request on the side, since heartbeats must not wait for a quorum.
// It drops one that comes while another is under way: the agent asks again.
func (s *session) renewLeases(ctx context.Context, request *peer.LeaseRequest) error {
	if err := s.speaksFor(request.Machine); err != nil || s.renewing.Swap(true) {
		return err
	}

	go func() {
		defer s.renewing.Store(false)

		holder := sha256.Sum256([]byte(s.conn.KeyID() + "/" + request.BootID))
		if placements := s.Leases.Renew(ctx, request.Machine, hex.EncodeToString(holder[:12])); len(placements) > 0 {
			grant := &peer.LeaseGrant{Machine: request.Machine, AskedAt: request.AskedAt, Placements: placements}
			_ = s.send(peer.ServerMessage{Lease: grant}) // A stream that is broken ends by itself.
		}
	}()
	return nil
}
