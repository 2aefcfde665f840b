// Package images gets a version's images ready before any of its tasks starts or stops: it has an agent look up each
// tag, and the machines of the old tasks pull the digests. Servers never reach a registry.
package images

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/server/keyring"
	"github.com/twine/twine/structs"
)

const (
	// maxAsked bounds the machines that are asked about one tag, which may differ in their logins and files.
	maxAsked = 3
	// answerTimeout is how long an agent may say nothing.
	answerTimeout = 30 * time.Second
	maxNoteBytes  = 600
)

// ErrNoMachine says that no machine which could run the job answers.
var ErrNoMachine = errors.New("no machine that could run it answers")

// Caller reaches machines' agents.
type Caller interface {
	Call(ctx context.Context, machine string, call peer.Call) (*peer.Conn, error)
}

// Agents asks machines about images.
type Agents struct {
	Caller Caller
	Root   *root.Store
	// Keys and StateOf are for the jobs that have a registry_login.
	Keys    *keyring.Ring
	StateOf func(entitlement string) *shard.State
}

// loginOf returns nil for a job that has none. Its error is a Failure.
func (a *Agents) loginOf(job *structs.Job) (*peer.RegistryLogin, error) {
	if job.RegistryLogin == "" {
		return nil, nil //nolint:nilnil // Most jobs have none.
	}

	var value *shard.SecretValue
	if member := a.StateOf(job.Entitlement).Entitlement(job.Entitlement); member != nil {
		value = member.Secret(job.RegistryLogin).Value(0)
	}
	if value == nil {
		return nil, &Failure{Message: "there is no secret " + job.RegistryLogin, Refused: true}
	}

	plain, err := a.Keys.Unseal(job.Entitlement, job.RegistryLogin, value.Sealed)
	if err != nil {
		return nil, &Failure{Message: err.Error()}
	}
	return &peer.RegistryLogin{Image: job.Image, Secret: job.RegistryLogin, Value: plain}, nil
}

// Failure is an agent's reason for not having an image.
type Failure struct {
	Message string
	// Refused says that it is a plain refusal, and no outage.
	Refused bool
}

func (f *Failure) Error() string { return f.Message }

// Resolve returns the digest of one of the job's images. Its error is ErrNoMachine or a Failure.
func (a *Agents) Resolve(ctx context.Context, job *structs.Job, image string) (string, error) {
	login, err := a.loginOf(job)
	if err != nil {
		return "", err
	}

	err = ErrNoMachine
	for _, machine := range Eligible(a.Root.State(), job) {
		digest, failure := a.ask(ctx, machine, peer.ImageCall{Resolve: image, Login: login}, func(string) {})
		if failure == nil && structs.IsDigest(digest) {
			return digest, nil
		}
		if failure != nil && errors.Is(err, ErrNoMachine) {
			err = failure
		}
	}
	return "", err
}

// Eligible returns a few machines that could run the job: its entitlement's, then free ones, then others'.
// A login goes to no machine of another entitlement, and to a free one only if its own has none.
func Eligible(state *root.State, job *structs.Job) []*broker.Machine {
	owner := job.Entitlement
	if record := state.Entitlement(owner); record != nil && record.Spec.Parent != "" {
		owner = record.Spec.Parent
	}

	var programs fleet.Programs
	var ranks [3][]*broker.Machine
	for machine := range state.Machines.All() {
		rank := 2
		switch machine.Owner {
		case owner:
			rank = 0
		case "":
			rank = 1
		}
		if len(ranks[rank]) < maxAsked && (rank < 2 || job.RegistryLogin == "" || job.Scope != "") && mayPull(&programs, machine, job) {
			ranks[rank] = append(ranks[rank], machine)
		}
		if len(ranks[0]) == maxAsked {
			break
		}
	}

	if job.RegistryLogin != "" && len(ranks[0]) > 0 {
		return ranks[0]
	}
	chosen := append(append(ranks[0], ranks[1]...), ranks[2]...)
	return chosen[:min(len(chosen), maxAsked)]
}

func mayPull(programs *fleet.Programs, machine *broker.Machine, job *structs.Job) bool {
	return machine != nil && machine.Facts.Runc != "" && machine.DownSince.IsZero() && !machine.Restarting &&
		programs.Unmet(job.Require, fleet.Machine{ID: machine.ID, Name: machine.Name, Facts: machine.Facts}) < 0
}

// ask fails with ErrNoMachine if the agent does not answer.
func (a *Agents) ask(ctx context.Context, machine *broker.Machine, call peer.ImageCall, tell func(string)) (digest string, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := a.Caller.Call(ctx, machine.ID, peer.Call{Image: &call})
	if err != nil {
		return "", ErrNoMachine
	}

	signed := func(text string) string {
		return fmt.Sprintf("%s (on machine %s)", strings.ToValidUTF8(text[:min(len(text), maxNoteBytes)], ""), machine.Name)
	}
	for {
		var result peer.ImageResult
		switch err := conn.Receive(&result, answerTimeout); {
		case err != nil && call.Resolve != "":
			return "", &Failure{Message: signed("image " + call.Resolve + ": the registry has not answered in time")}
		case err != nil:
			return "", ErrNoMachine
		case result.Problem != "":
			return "", &Failure{Message: signed(result.Problem), Refused: result.Refused}
		case result.Done:
			return result.Digest, nil
		}
		tell(signed(result.Note))
	}
}
