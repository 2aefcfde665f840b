package auth

import (
	"cmp"
	"context"
	"crypto"
	"net/netip"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/ca"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

const (
	maxVersionBytes = 100
	// vacantAfter is how long a machine must be down before its name may move to another address.
	vacantAfter = 10 * time.Minute
)

// JoinUses maps each role to the use of the tokens that grant it.
var JoinUses = map[peer.Role]root.TokenUse{peer.RoleServer: root.UseJoinServer, peer.RoleMachine: root.UseJoinMachine}

// Enroller makes callers members of the cluster.
type Enroller struct {
	Tokens   *Tokens
	Replicas *replica.Set
	Liveness *liveness.Service
	// AllowSimulated lets simulated fleets join.
	AllowSimulated bool
	Logger         hclog.Logger
}

// Join answers a request that came over the network, and so must hold a join token.
func (e *Enroller) Join(ctx context.Context, request peer.JoinRequest, from netip.Addr) peer.JoinResponse {
	if err := e.checkToken(ctx, request); err != nil {
		e.Logger.Debug("refused a join", "from", from, "reason", err)
		return peer.JoinResponse{Error: structs.AsError(err)}
	}
	return e.enroll(ctx, request, from.String())
}

func (e *Enroller) checkToken(ctx context.Context, request peer.JoinRequest) error {
	token, err := peer.ParseJoinToken(request.Token)
	if err != nil {
		return err
	}

	_, err = e.Tokens.find(ctx, token.Hash(), JoinUses[request.Role], structs.Errorf(structs.CodeUnauthenticated,
		"the cluster does not know this join token, or has retired it: copy it again from the founding server's data dir, "+
			"or make one with `twine operator key rotate`"))
	return err
}

// Enroll answers a request from this server's own process, which needs no token.
func (e *Enroller) Enroll(ctx context.Context, request peer.JoinRequest) peer.JoinResponse {
	return e.enroll(ctx, request, request.Address)
}

func (e *Enroller) enroll(ctx context.Context, request peer.JoinRequest, from string) peer.JoinResponse {
	id, err := e.register(ctx, request, from)
	if err != nil {
		return peer.JoinResponse{Error: structs.AsError(err)}
	}

	e.Logger.Info("a member joined", "role", request.Role, "name", request.Name, "address", request.Address)
	state := e.Replicas.Root.Store.State()
	return Credentials(state.Cluster, id, request, state.ServerHosts())
}

func (e *Enroller) register(ctx context.Context, request peer.JoinRequest, from string) (id string, err error) {
	key, err := ca.RequestKey(request.CSR)
	if err != nil {
		return "", err
	}
	// A shard that is down must not keep a server from joining.
	if slices.Contains(e.Replicas.SyncAll(ctx), root.Group) {
		return "", structs.Errorf(structs.CodeUnavailable, "the servers have no leader")
	}
	if e.Replicas.Root.Store.State().Cluster == nil {
		return "", replica.ErrStarting
	}
	// The token was first checked against a copy of root that may have been from before it was retired.
	if request.Token != "" {
		if err := e.checkToken(ctx, request); err != nil {
			return "", err
		}
	}

	var command root.Command
	switch {
	case request.Role == peer.RoleServer:
		id = peer.MemberID(key)
		command, err = serverCommand(id, request)
	case request.SimulatedFleet:
		return peer.MemberID(key), CheckSimulated(e.AllowSimulated) // Its stream registers its machines.
	default:
		id, command, err = e.machineCommand(ctx, key, request, from)
	}
	if err != nil {
		return "", err
	}
	return id, fsm.Commit(ctx, e.Replicas.Root, fsm.Origin{}, command, nil)
}

func serverCommand(id string, request peer.JoinRequest) (root.Command, error) {
	server := root.Server{
		ID:           id,
		Name:         request.Name,
		Address:      request.Address,
		Version:      request.Version[:min(len(request.Version), maxVersionBytes)],
		FeatureLevel: request.FeatureLevel,
	}
	err := cmp.Or(structs.ValidateMemberName("server", request.Name), broker.ValidateAddress(request.Address))
	return &root.JoinServer{Server: server}, err
}

func (e *Enroller) machineCommand(
	ctx context.Context, key crypto.PublicKey, request peer.JoinRequest, from string,
) (string, root.Command, error) {
	command := &root.RegisterMachine{
		ID:          peer.MemberID(key),
		KeyID:       peer.KeyID(key),
		Description: broker.Description{Name: request.Name, Address: request.Address, Facts: request.Facts},
	}
	if err := command.Description.Validate(); err != nil {
		return "", nil, err
	}

	machines := &e.Replicas.Root.Store.State().Machines
	if old := cmp.Or(machines.Named(request.Name), machines.Get(command.ID)); old != nil {
		if old.KeyID != command.KeyID {
			if err := e.checkVacant(ctx, old, from); err != nil {
				return "", nil, err
			}
		}
		command.ID, command.Revision = old.ID, old.Revision
	}
	return command.ID, command, nil
}

// checkVacant says whether a new key may take over a machine's name, as after a
// reinstall. From the machine's own address it is enough that the old agent is silent.
// From elsewhere the caller may be a mere namesake, which must not profit from a blip.
func (e *Enroller) checkVacant(ctx context.Context, old *broker.Machine, from string) error {
	standing := e.Replicas.Standing(old)
	vacant := standing.Down() && time.Since(standing.DownSince()) > vacantAfter
	if !vacant && old.Address == from {
		present, err := e.Liveness.Present(ctx, old)
		if err != nil {
			return err
		}
		if vacant = !present; present {
			return structs.Errorf(structs.CodeConflict,
				"the former agent of machine %s was heard a moment ago: this one takes its place once it is silent", old.Name)
		}
	}

	if !vacant || old.Simulated() {
		return broker.NameTaken(old)
	}
	return nil
}

// CheckSimulated refuses a simulated fleet on a server that does not allow one.
func CheckSimulated(allowed bool) error {
	if !allowed {
		return structs.Errorf(structs.CodeForbidden, "this server takes no simulated machines: start it with -allow-simulated")
	}
	return nil
}

// Credentials signs the request's key as the member with the id.
func Credentials(cluster *root.Cluster, id string, request peer.JoinRequest, servers []string) peer.JoinResponse {
	key, err := ca.RequestKey(request.CSR)
	if err != nil {
		return peer.JoinResponse{Error: structs.AsError(err)}
	}
	var hosts []string
	if request.Role == peer.RoleServer {
		hosts = []string{request.Address, request.Name}
	}

	response, err := Grant(cluster, peer.Identity{Cluster: cluster.ID, Role: request.Role, ID: id}, key, hosts, time.Now())
	if err != nil {
		return peer.JoinResponse{Error: structs.AsError(err)}
	}
	response.Servers = servers
	return response
}
