package root_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

func creating(name string, role structs.Role, scope ...string) *root.CreateToken {
	return &root.CreateToken{Request: structs.CreateTokenRequest{Name: name, Role: role, Scope: scope},
		Minted: root.Minted{Hash: name}, By: "admin"}
}

func revoking(name string) *root.RevokeTokens {
	return &root.RevokeTokens{Request: structs.RevokeTokensRequest{Name: name}, By: "admin"}
}

func configuring(rules ...structs.OIDCRule) *root.ConfigureOIDC {
	provider := structs.OIDCProvider{Issuer: "https://id.example.com", ClientID: "twine"}
	return &root.ConfigureOIDC{OIDC: new(structs.OIDC{OIDCProvider: provider, Rules: rules}.WithDefaults()), By: "admin"}
}

func signingIn(user, proof string, groups ...string) *root.SignIn {
	claims := root.Claims{Trust: root.TrustOf(configuring().OIDC), User: user, Groups: groups, Proof: proof}
	return &root.SignIn{Claims: claims, Minted: root.Minted{Hash: proof}}
}

// accessHistory is the part of the stored fixtures that is about API tokens.
func accessHistory() []root.Command {
	limited := creating("ci", structs.RoleDeployer, "default")
	limited.Request.Limits = structs.TokenLimits{Rate: 5, Streams: 2, Body: structs.MiB}
	return []root.Command{
		limited, creating("guest", structs.RoleViewer), revoking("guest"),
		configuring(structs.OIDCRule{Group: "dev", Role: structs.RoleDeployer, Scope: structs.Scope{"default"}}),
		signingIn("dev@example.com", "proof", "dev"),
	}
}

func stateOfToken(log *fsmtest.Log[root.State], hash string) structs.TokenState {
	if token := log.State().Token(hash, root.UseAPI); token != nil {
		return token.Describe(log.Now).State
	}
	return "gone"
}

func wantCodeOf(t *testing.T, log *fsmtest.Log[root.State], command root.Command, code structs.Code, text string) {
	t.Helper()
	if err := log.Try(fsm.Origin{}, command, nil); structs.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("%s: got %v, want %s with %q", command.Kind(), err, code, text)
	}
}

func TestATokenExpiresAndIsThenCollected(t *testing.T) {
	log := founded(t)
	log.Do(creating("ci", structs.RoleDeployer), nil)
	wantCodeOf(t, log, creating("ci", structs.RoleViewer), structs.CodeConflict, "there is a token named ci")
	wantCodeOf(t, log, creating("x", structs.RoleViewer, "nowhere"), structs.CodeNotFound, `entitlement "nowhere" does not exist`)

	for i, step := range []struct {
		pass time.Duration
		want structs.TokenState
	}{{structs.DefaultTokenTTL.Std() - time.Minute, "active"}, {2 * time.Minute, "expired"}, {time.Hour, "gone"}} {
		log.Pass(step.pass)
		if log.Do(creating(fmt.Sprint("other", i), structs.RoleViewer), nil); stateOfToken(log, "ci") != step.want {
			t.Errorf("it is %s, not %s", stateOfToken(log, "ci"), step.want)
		}
	}
	if log.State().Token("h", root.UseJoinMachine) == nil {
		t.Error("a join token was collected")
	}
}

func TestARepeatedCreationGivesTheFirstToken(t *testing.T) {
	log, again := founded(t), creating("ci", structs.RoleDeployer)
	again.Minted.Hash = "second"

	for _, command := range []root.Command{creating("ci", structs.RoleDeployer), again} {
		var issued root.Issued
		if err := log.Try(fsm.Origin{Key: "k"}, command, &issued); err != nil || issued.Minted.Hash != "ci" {
			t.Errorf("got %+v, %v", issued, err)
		}
	}
	if stateOfToken(log, "second") != "gone" {
		t.Error("both were stored")
	}
}

func TestTheLastLastingAdminIsRevokedOnlyByForce(t *testing.T) {
	log := founded(t)
	for _, name := range []string{"one", "two"} {
		lasting := creating(name, structs.RoleAdmin)
		lasting.Request.NoExpiry = true
		log.Do(lasting, nil)
	}
	log.Do(creating("expiring", structs.RoleAdmin), nil)

	log.Do(revoking("one"), nil)
	wantCodeOf(t, log, revoking("one"), structs.CodeNotFound, "no active token")
	wantCodeOf(t, log, revoking("two"), structs.CodeConflict, "last admin token")
	wantCodeOf(t, log, revoking("agent"), structs.CodeNotFound, "no active token")
	if stateOfToken(log, "two") != structs.TokenActive {
		t.Error("a refusal revoked it")
	}

	forced := revoking("two")
	forced.Request.Force = true
	if log.Do(forced, nil); stateOfToken(log, "two") != structs.TokenRevoked {
		t.Error("force did not revoke it")
	}
}

func TestTokensAreBoundedButAnAdminCanAlwaysBeRecovered(t *testing.T) {
	found := &root.Found{Cluster: root.Cluster{ID: "c", FeatureLevel: 1}, Founder: server("z", "one", "10.0.0.1")}
	for i := range structs.MaxTokens {
		found.Tokens = append(found.Tokens, root.Token{Hash: fmt.Sprint(i), Name: fmt.Sprint(i), Use: root.UseAPI, Role: structs.RoleViewer})
	}
	log := fsmtest.NewLog(t, root.NewStore)
	log.Do(found, nil)

	wantCodeOf(t, log, creating("more", structs.RoleViewer), structs.CodeTooLarge, "the limit")
	log.Do(revoking("7"), nil)
	log.Do(creating("more", structs.RoleViewer), nil)

	for _, hash := range []string{"first", "second"} {
		recovery := creating("admin", structs.RoleAdmin)
		recovery.Replace, recovery.Minted.Hash = true, hash
		log.Do(recovery, nil)
	}
	if count := len(slices.Collect(log.State().APITokens())); count != structs.MaxTokens+1 || stateOfToken(log, "first") != "gone" {
		t.Errorf("there are %d tokens, and the replaced one is %s", count, stateOfToken(log, "first"))
	}
}

func TestNoTokenReachesALaterEntitlementOfTheSameName(t *testing.T) {
	log := founded(t)
	log.Do(applying(log, structs.Entitlement{Name: "team"}), nil)
	log.Do(creating("only", structs.RoleViewer, "team"), nil)
	log.Do(creating("both", structs.RoleViewer, "team", "default"), nil)

	log.Do(&root.RemoveEntitlement{Name: "team", Revision: log.State().Entitlement("team").Revision}, nil)
	both := log.State().Token("both", root.UseAPI).Describe(log.Now)
	if stateOfToken(log, "only") != structs.TokenRevoked || both.State != "active" || !slices.Equal(both.Scope, []string{"default"}) {
		t.Errorf("one is %s, and the other %+v", stateOfToken(log, "only"), both)
	}
}

func TestASignInGetsWhatItsGroupsHave(t *testing.T) {
	log := founded(t)
	log.Do(applying(log, structs.Entitlement{Name: "a"}, structs.Entitlement{Name: "b"}), nil)
	log.Do(configuring(
		structs.OIDCRule{Group: "staff", Role: structs.RoleViewer},
		structs.OIDCRule{Group: "a", Role: structs.RoleOperator, Scope: structs.Scope{"a", "missing"}},
		structs.OIDCRule{Group: "b", Role: structs.RoleDeployer, Scope: structs.Scope{"b"}},
		structs.OIDCRule{Group: "lost", Role: structs.RoleDeployer, Scope: structs.Scope{"missing"}},
	), nil)

	for i, c := range []struct{ groups, asks, want string }{
		{"staff", "", "viewer []"}, {"b staff", "", "deployer [b]"}, {"staff b a", "", "operator [a]"},
		{"a b", "deployer", "deployer [a b]"}, {"a staff", "viewer", "viewer []"}, {"a", "viewer", "viewer [a]"},
		{"b", "operator", "forbidden"}, {"other", "", "forbidden"}, {"", "", "forbidden"}, {"lost", "", "forbidden"},
	} {
		command, issued := signingIn("u", fmt.Sprint(i), strings.Fields(c.groups)...), root.Issued{}
		command.Role = structs.Role(c.asks)

		got := string(structs.CodeOf(log.Try(fsm.Origin{}, command, &issued)))
		if got == "" {
			got = fmt.Sprint(issued.Token.Role, " ", issued.Token.Scope)
		}
		if got != c.want {
			t.Errorf("%+v got %s", c, got)
		}
	}
}

func TestAnIDTokenSignsInOnceAndAUserOnlySoOften(t *testing.T) {
	log := founded(t)
	log.Do(configuring(structs.OIDCRule{Group: "g", Role: structs.RoleViewer}), nil)
	for i := range structs.MaxSignInsOfUser {
		log.Do(signingIn("u", fmt.Sprint(i), "g"), nil)
	}
	wantCodeOf(t, log, signingIn("u", "more", "g"), structs.CodeTooLarge, "u has 100 sign-ins")
	log.Do(signingIn("v", "v", "g"), nil)

	var names []string
	log.Do(&root.RevokeTokens{Request: structs.RevokeTokensRequest{User: "u"}}, &names)
	if len(names) != structs.MaxSignInsOfUser || stateOfToken(log, "v") != structs.TokenActive {
		t.Errorf("%d were revoked, and another user's is %s", len(names), stateOfToken(log, "v"))
	}
	wantCodeOf(t, log, signingIn("u", "3", "g"), structs.CodeUnauthenticated, "used already")

	log.Pass(2 * time.Hour)
	log.Do(signingIn("u", "more", "g"), nil)
}

func TestNewRulesEndTheSignInsThatTheyWouldRefuse(t *testing.T) {
	log, scoped := founded(t), structs.Scope{"default"}
	rule := func(group string, role structs.Role, scope structs.Scope) structs.OIDCRule {
		return structs.OIDCRule{Group: group, Role: role, Scope: scope}
	}
	groups := []string{"raised", "lowered", "narrowed", "dropped"}
	log.Do(configuring(rule("raised", "viewer", scoped), rule("lowered", "admin", nil), rule("narrowed", "viewer", nil),
		rule("dropped", "viewer", nil)), nil)
	for _, group := range groups {
		log.Do(signingIn(group, group, group), nil)
	}
	log.Do(creating("ci", structs.RoleViewer), nil)

	active := func() []string {
		return slices.DeleteFunc(append(slices.Clone(groups), "ci"), func(hash string) bool { return stateOfToken(log, hash) != "active" })
	}
	next := configuring(rule("raised", "operator", nil), rule("lowered", "operator", nil), rule("narrowed", "viewer", scoped))
	if log.Do(next, nil); !reflect.DeepEqual(active(), []string{"raised", "ci"}) {
		t.Errorf("new rules leave %v", active())
	}

	next.OIDC.Issuer = "https://other.example.com"
	if log.Do(next, nil); !reflect.DeepEqual(active(), []string{"ci"}) {
		t.Errorf("a new provider leaves %v", active())
	}
	wantCodeOf(t, log, signingIn("late", "late", "raised"), structs.CodeConflict, "has just been changed")
}

func TestNewAuthoritiesOfTheProviderEndEverySignIn(t *testing.T) {
	log, config := founded(t), configuring(structs.OIDCRule{Group: "g", Role: structs.RoleViewer})
	log.Do(config, nil)
	log.Do(signingIn("ada", "before", "g"), nil)

	config.OIDC.CA = "another authority"
	if log.Do(config, nil); stateOfToken(log, "before") == "active" {
		t.Error("a sign-in that the old authorities vouched for goes on")
	}
	wantCodeOf(t, log, signingIn("ada", "late", "g"), structs.CodeConflict, "has just been changed")

	after := signingIn("ada", "after", "g")
	after.Claims.Trust = root.TrustOf(config.OIDC)
	log.Do(after, nil)
	if log.Do(config, nil); stateOfToken(log, "after") != "active" {
		t.Error("the same authorities end a sign-in")
	}
}
