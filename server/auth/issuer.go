package auth

import (
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

const catchUpMethod = peer.Method[struct{}, struct{}]("auth.catch_up")

// Issuer makes, lists and ends API tokens.
type Issuer struct {
	root *replica.Root
	rpc  *peer.RPC

	providers providerCache
}

// NewIssuer returns the Issuer of a replica of root.
func NewIssuer(root *replica.Root, rpc *peer.RPC) *Issuer {
	catchUpMethod.Handle(rpc, func(ctx context.Context, none struct{}) (struct{}, error) { return none, root.Sync(ctx) })
	return &Issuer{root: root, rpc: rpc}
}

// ListTokens returns a page of the API tokens, in the order of their names.
func (i *Issuer) ListTokens(ended bool, page paging.Page) (tokens []structs.Token, next string) {
	now := time.Now()
	for token := range i.root.Store.State().APITokens() {
		if described := token.Describe(now); token.Name > page.After && (ended || described.State == structs.TokenActive) {
			tokens = append(tokens, described)
		}
	}

	slices.SortFunc(tokens, func(a, b structs.Token) int { return cmp.Compare(a.Name, b.Name) })
	if len(tokens) > page.Limit {
		return tokens[:page.Limit], tokens[page.Limit-1].Name
	}
	return tokens, ""
}

// WatchTokens signals when any token, or the configuration of sign-in, may have changed.
func (i *Issuer) WatchTokens(ctx context.Context) <-chan struct{} {
	changed := make(chan struct{}, 1)
	i.root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicAPIToken}, fsm.Change{Topic: root.TopicOIDC})
	return changed
}

// CreateToken makes a token. The credential is the caller's own secret.
func (i *Issuer) CreateToken(
	ctx context.Context, key string, by structs.Identity, credential string, request structs.CreateTokenRequest,
) (structs.NewToken, error) {
	command := &root.CreateToken{Request: request, Minted: mint(credential), By: by.Token, Caller: root.Caller(by.ID)}
	created, err := i.issue(ctx, key, credential, command)
	if err == nil && request.Role.Includes(structs.RoleDeployer) {
		created.Warnings = preemptionWarnings(i.root.Store.State(), request.Scope)
	}
	return created, err
}

// preemptionWarnings tell of the one way in which a job acts on other entitlements: within a family, priority decides.
func preemptionWarnings(state *root.State, scope structs.Scope) (warnings []string) {
	for _, name := range scope {
		record := state.Entitlement(name)
		if record == nil || *record.Spec.MaxPriority < structs.MaxPriority {
			continue
		}

		head := cmp.Or(state.Entitlement(record.Spec.Parent), record)
		if slices.ContainsFunc(append([]string{head.Name}, head.Children...), func(other string) bool { return !scope.Covers(other) }) {
			warnings = append(warnings, fmt.Sprintf(
				"jobs of %s share machines with the family of %s, and can preempt any of its tasks: give %[1]s a max_priority", name, head.Name))
		}
	}
	return warnings
}

// mint makes a secret that only the holder of the credential can get back from the result.
func mint(credential string) root.Minted {
	secret, token := NewAPIToken("", "")
	return root.Minted{Hash: token.Hash, Masked: mask([]byte(secret), credential, token.Hash)}
}

// mask is its own inverse. The hash is new for each secret, so no pad is used twice.
func mask(text []byte, credential, hash string) []byte {
	pad, _ := hkdf.Key(sha256.New, []byte(credential), []byte(hash), "twine new token", len(text)) // Only a far greater length fails.
	subtle.XORBytes(pad, pad, text)
	return pad
}

// issue commits a command that makes a token. If the key has been seen, the token is that of the first time.
func (i *Issuer) issue(ctx context.Context, key, credential string, command root.Command) (structs.NewToken, error) {
	var issued root.Issued
	if err := fsm.Commit(ctx, i.root.Impatient(), fsm.Origin{Key: key}, command, &issued); err != nil {
		return structs.NewToken{}, err
	}

	secret := string(mask(issued.Minted.Masked, credential, issued.Minted.Hash))
	if hashOf(secret) != issued.Minted.Hash {
		return structs.NewToken{}, structs.Errorf(structs.CodeConflict, "this idempotency key was used by another caller: use a new one")
	}
	return structs.NewToken{Token: issued.Token, Secret: secret}, nil
}

// RevokeTokens ends tokens, and returns once every server that answers refuses them.
func (i *Issuer) RevokeTokens(
	ctx context.Context, key string, by structs.Identity, request structs.RevokeTokensRequest,
) (revocation structs.RevokeTokensResponse, _ error) {
	command := &root.RevokeTokens{Request: request, By: by.Token, Caller: root.Caller(by.ID)}
	if err := fsm.Commit(ctx, i.root.Impatient(), fsm.Origin{Key: key}, command, &revocation.Tokens); err != nil {
		return revocation, err
	}
	revocation.Unreached = i.tellServers(ctx)
	return revocation, nil
}

// tellServers has every server catch up with root, and returns the names of those that did not.
func (i *Issuer) tellServers(ctx context.Context) (unreached []string) {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()

	var mutex sync.Mutex
	var calls sync.WaitGroup
	for _, server := range i.root.Store.State().Servers() {
		calls.Go(func() {
			if _, err := catchUpMethod.Call(ctx, i.rpc, server.ID, struct{}{}); err != nil {
				mutex.Lock()
				defer mutex.Unlock()
				unreached = append(unreached, server.Name)
			}
		})
	}
	calls.Wait()
	slices.Sort(unreached)
	return unreached
}

const expiryNotice = 7 * 24 * time.Hour

var (
	tokensGauge   = prometheus.NewDesc("twine_api_tokens", "API tokens that are active, with those of sign-ins.", []string{"role"}, nil)
	expiringGauge = prometheus.NewDesc("twine_api_tokens_expiring", "Tokens that an admin made, and that expire within a week.", nil, nil)
)

// Describe implements prometheus.Collector.
func (*Issuer) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- tokensGauge
	descriptions <- expiringGauge
}

// Collect implements prometheus.Collector.
func (i *Issuer) Collect(metrics chan<- prometheus.Metric) {
	counts, expiring, now := map[structs.Role]float64{}, 0.0, time.Now()
	for stored := range i.root.Store.State().APITokens() {
		token := stored.Describe(now)
		if token.State != structs.TokenActive {
			continue
		}
		if counts[token.Role]++; token.User == "" && !token.ExpiresAt.IsZero() && token.ExpiresAt.Sub(now) < expiryNotice {
			expiring++
		}
	}

	for _, role := range structs.Roles() {
		metrics <- prometheus.MustNewConstMetric(tokensGauge, prometheus.GaugeValue, counts[role], string(role))
	}
	metrics <- prometheus.MustNewConstMetric(expiringGauge, prometheus.GaugeValue, expiring)
}
