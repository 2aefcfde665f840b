package replica

import (
	"context"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// leaderTimeout bounds a call to a leader, which may be hung.
const leaderTimeout = 2 * time.Second

// AskLeader calls a method on the group's leader. It fails at once if this server knows of none.
func AskLeader[Request, Response any](
	ctx context.Context, rpc *peer.RPC, group Group, method peer.Method[Request, Response], request Request,
) (none Response, _ error) {
	leader := group.Leader()
	if leader == "" {
		return none, group.blame(structs.Errorf(structs.CodeUnavailable, "the servers have no leader"))
	}

	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	return method.Call(ctx, rpc, leader, request)
}
