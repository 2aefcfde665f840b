package e2e

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/structs"
)

func keyCommand(c *harness.Cluster, arguments ...string) *harness.Program {
	return c.Command(append([]string{"operator", "key"}, arguments...)...)
}

// keyStates returns the states of the keys of a kind, newest first.
func keyStates(c *harness.Cluster, kind structs.KeyKind) (states []structs.KeyState) {
	var keys []structs.Key
	keyCommand(c, "list", "-json").Exits(0).Decode(&keys)
	for _, key := range keys {
		if key.Kind == kind {
			states = append(states, key.State)
		}
	}
	return states
}

// storedCredentials returns what is on a member's disk.
func storedCredentials(t *testing.T, c *harness.Cluster, member *harness.Member) *peer.Credentials {
	t.Helper()

	part := "agent"
	if slices.Contains(c.Servers, member) {
		part = "server"
	}
	credentials, err := peer.BorrowCredentials(filepath.Join(member.DataDir, part))
	must(t, err)
	return credentials
}

// awaitSameKeys waits until every member has saved the founder's version of the keys, with one CA and one gossip key.
func awaitSameKeys(t *testing.T, c *harness.Cluster) {
	t.Helper()

	for _, member := range slices.Concat(c.Servers, c.Agents) {
		c.Await(member.Name+" holds only the newest keys", func() error {
			held, want := storedCredentials(t, c, member), storedCredentials(t, c, c.Servers[0]).KeysVersion()
			return harness.Expect(held.KeysVersion() == want && len(held.Authorities()) == 1 && len(held.GossipKeys()) == 1,
				"it has version %d of %d, %d CAs and %d gossip keys", held.KeysVersion(), want, len(held.Authorities()), len(held.GossipKeys()))
		})
	}
}

func awaitExpiry(t *testing.T, c *harness.Cluster, members ...*harness.Member) {
	t.Helper()

	for _, member := range members {
		end := storedCredentials(t, c, member).Leaf().NotAfter.Add(time.Second)
		c.Await(member.Name+"'s certificate has expired", func() error {
			return harness.Expect(time.Now().After(end), "it lasts until %v", end)
		})
	}
}

func checkConfigWorks(t *testing.T, text string) {
	t.Helper()

	config, err := api.ReadConfig(strings.NewReader(text))
	must(t, err)
	client, err := api.NewClient(config, api.Options{})
	must(t, err)
	defer client.Close()

	_, err = client.Identity(t.Context())
	must(t, err)
}

func TestCertificatesExpireWhileEverythingIsOff(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 2)
	before, all := spreadJob(t, c), slices.Concat(c.Servers, c.Agents)
	keyCommand(c, "rotate", "ca", "-certificate-lifetime", "10s").Exits(0)

	for _, member := range all {
		first := storedCredentials(t, c, member).Leaf()
		equal(t, "whether the certificate of "+member.Name+" is short-lived", time.Until(first.NotAfter) <= 10*time.Second, true)
		c.Await(member.Name+" has been renewed while it runs", func() error {
			return harness.Expect(storedCredentials(t, c, member).Leaf().NotAfter.After(first.NotAfter), "it has the same certificate")
		})
	}

	for _, member := range all {
		member.Kill()
	}
	awaitExpiry(t, c, all...)
	for _, member := range all {
		member.Start()
	}

	c.AwaitWhole()
	c.Twine("job", "logs", "web")
	before.checkTakesOrders(t)
}

func TestCertificatesExpireBeforeASnapshotIsRestored(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	before := spreadJob(t, c)
	keyCommand(c, "rotate", "ca", "-certificate-lifetime", "10s").Exits(0)
	keyCommand(c, "retire", "ca", "-force").Exits(0)
	c.Twine("operator", "snapshot", "save", "backup.snap")

	// The snapshot has no record of the second machine.
	c.Grow(0, 1)
	restored := destroyServers(c)
	awaitExpiry(t, c, c.Agents...)
	c.Twine("operator", "snapshot", "restore", "backup.snap", "-data-dir", restored.DataDir)
	restored.Start().Says("server is ready")

	c.AwaitWhole()
	awaitSameKeys(t, c)
	c.Twine("operator", "resume", "-yes")
	before.checkUndisturbed(t)
	keyCommand(c, "retire", "agent-token").Exits(0).Says("Retired")
}

func TestTheCAIsRotatedUnderRunningTasksAndOldClients(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	oldAdmin, agent := c.ReadFile(c.Config), c.Agents[0]

	// By default, a template that changes restarts its task. The agent's restart below renders it again.
	const template = `template "ca" { text = "{{ api.CA }}" }`
	const script = `cat $TWINE_CONFIG > $SHARED/config; ` + idle
	c.RunJobs(job(c, "caller", script, tasks(1), quickly, `api_identity { role = "viewer" }`, template)).Exits(0)
	before := takeSnapshot(t, c, "caller")

	keyCommand(c, "rotate", "ca").Exits(0).Says("still depend", "agent-token")
	equalLists(t, "the CAs", keyStates(c, structs.KeyCA), []structs.KeyState{structs.KeyActive, structs.KeyOld})
	checkRefused(t, keyCommand(c, "retire", "ca"), "nothing was retired", "agent-token", "server-token")

	// A token that pins the old CA still joins, until it is retired.
	oldToken := c.WriteFile("old.token", c.ReadFile("agent.token"))
	c.Grow(0, 1)
	for kind, file := range map[string]string{"agent-token": "agent.token", "server-token": "server.token"} {
		c.WriteFile(file, keyCommand(c, "rotate", kind).Exits(0).Stdout())
		keyCommand(c, "retire", kind).Exits(0).Says("Retired")
	}
	keyCommand(c, "retire", "ca").Exits(0).Says("Retired", "key trust")
	awaitSameKeys(t, c)

	late := c.NewAgent("late")
	late.TokenFile = oldToken
	checkRefused(t, late.Start(), "retired")
	c.Grow(1, 1)

	// A member needs no token, so it starts with one from before the rotation.
	agent.Kill()
	agent.TokenFile = oldToken
	agent.Start().Says("connected to the cluster")

	checkConfigWorks(t, oldAdmin)
	checkConfigWorks(t, c.ReadFile(filepath.Join(c.Shared, "config")))

	keyCommand(c, "trust").Exits(0).Says("1 CA")
	var old, trusting, founders api.Config
	for text, config := range map[string]*api.Config{
		oldAdmin: &old, c.ReadFile(c.Config) + " ": &trusting, c.ReadFile(filepath.Join(c.Servers[0].DataDir, "admin.json")): &founders,
	} {
		must(t, json.Unmarshal([]byte(text), config))
	}
	equal(t, "whether admin.json still trusts the old CA", strings.Contains(trusting.CA, old.CA), false)
	equal(t, "the CA in the founder's admin.json", founders.CA, trusting.CA)

	c.Twine("events", "-type", "key").Says("is now the active one", "was retired")
	c.Throughout(4*time.Second, "the task is as it was", before.sameProcesses)
	before.checkUndisturbed(t)
}

func TestMembersThatWereAwayWhileKeysWereRetiredComeBack(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 2)
	c.Dial(c.Servers...)
	c.RunJobs(job(c, "web", idle, tasks(1), quickly)).Exits(0)
	before := takeSnapshot(t, c, "web")

	// Root's leader dies with a key staged, and stays away with the machine that has no task.
	server := c.RootLeader()
	agent := c.Agents[slices.IndexFunc(c.Agents, func(agent *harness.Member) bool { return len(agent.Tasks()) == 0 })]
	agent.Kill()
	keyCommand(c, "rotate", "gossip", "-detach").Exits(0)
	equalLists(t, "the gossip keys", keyStates(c, structs.KeyGossip), []structs.KeyState{structs.KeyStaged, structs.KeyActive})
	server.Kill()

	keyCommand(c, "rotate", "ca").Exits(0)
	keyCommand(c, "rotate", "secret").Exits(0)
	c.WriteFile("agent.token", keyCommand(c, "rotate", "agent-token").Exits(0).Stdout())
	c.Await("the gossip key is active", func() error {
		return harness.Expect(keyStates(c, structs.KeyGossip)[0] == structs.KeyActive, "it is not")
	})

	checkRefused(t, keyCommand(c, "retire", "gossip"), "server "+server.Name+" (away)", "machine "+agent.Name+" (away)")
	for _, kind := range []string{"ca", "gossip", "secret"} {
		checkRefused(t, keyCommand(c, "retire", kind), "server "+server.Name+" (away)")
		keyCommand(c, "retire", kind, "-force").Exits(0)
	}

	// At a new address, the server can be found only by gossip. The agent starts with a token that pins a CA it never saw.
	server.Address = harness.RandomAddress()
	server.Start()
	agent.Start()
	c.AwaitWhole()
	awaitSameKeys(t, c)
	c.Await("the server has the new key of the secrets", func() error {
		return harness.Expect(server.Metrics()["twine_secret_key_present"] == 1, "it lacks it")
	})

	// Its vote counts again.
	c.Servers[slices.IndexFunc(c.Servers, func(other *harness.Member) bool { return other != server })].Kill()
	before.checkTakesOrders(t)
}

func TestSecretsAreSealedAgainWithNoNewVersion(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 1, 1)
	put := func(name, value string) *harness.Program {
		return c.Piped(strings.NewReader(value), "secret", "put", name).Exits(0)
	}
	const script, uses = `echo "$TWINE_JOB $KEY" >> $SHARED/seen; ` + idle, `secret_env = { KEY = "key" }`

	put("key", "first-value")
	c.RunJobs(job(c, "web", script, tasks(1), quickly, uses)).Exits(0)
	put("key", "second-value")
	c.RunJobs(job(c, "everywhere", script, quickly, uses, `type = "system"`, `scope = "fleet"`)).Exits(0)
	processes, listed := c.Tasks(), c.Twine("secret", "list", "-json").Stdout()

	server, keyFile := c.Servers[0], filepath.Join(c.Servers[0].DataDir, "server", "secrets.key")
	oldKey := c.ReadFile(keyFile)
	keyCommand(c, "rotate", "secret").Exits(0)
	keyCommand(c, "retire", "secret").Exits(0).Says("Retired")
	equalLists(t, "the keys", keyStates(c, structs.KeySecret), []structs.KeyState{structs.KeyActive})

	// The server would erase the old key in a minute.
	server.Kill()
	c.WriteFile(keyFile, strings.Replace(c.ReadFile(keyFile), oldKey, "", 1))
	server.Start()
	c.AwaitWhole()

	put("key", "second-value")
	equal(t, "the secrets", c.Twine("secret", "list", "-json").Stdout(), listed)
	equalLists(t, "the tasks' processes", c.Tasks(), processes)

	// A new machine gets the fleet jobs' copy, and a revert the version before.
	c.Grow(0, 1)
	c.Twine("job", "revert", "web", "-version", "1")
	c.Await("each has been given its value", func() error {
		seen := slices.Sorted(slices.Values(sharedLines(c, "seen")))
		want := []string{"everywhere second-value", "everywhere second-value", "web first-value", "web first-value", "web second-value"}
		return harness.Expect(slices.Equal(seen, want), "they saw %q", seen)
	})
}

func TestARemovedMachineIsLockedOutAndStopsItsTasks(t *testing.T) {
	t.Parallel()

	for _, expired := range []bool{false, true} {
		t.Run(fmt.Sprint("expired=", expired), func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			c.AddServer("-allow-simulated")
			c.Grow(0, 1)
			agent := c.Agents[0]
			if expired {
				keyCommand(c, "rotate", "ca", "-certificate-lifetime", "10s").Exits(0)
			}
			c.RunJobs(job(c, "web", idle, tasks(1), quickly)).Exits(0)
			processes := agent.Tasks()

			agent.Kill()
			c.AwaitMachine(agent, structs.MachineDown)
			c.Twine("machine", "remove", agent.Name)
			if expired {
				awaitExpiry(t, c, agent)
			}
			last := storedCredentials(t, c, agent).Leaf()

			equal(t, "whether the task has gone on", harness.AnyAlive(processes), true)
			agent.Start().Says("was removed from the cluster")
			c.AwaitGone(processes...)
			agent.Kill()

			checkOpensNothing(t, c, storedCredentials(t, c, agent), last)
		})
	}
}

// checkOpensNothing tries a removed machine's credentials, even as those of a simulated fleet, which needs no record.
func checkOpensNothing(t *testing.T, c *harness.Cluster, credentials *peer.Credentials, last *x509.Certificate) {
	t.Helper()

	conn, err := (&peer.Dialer{Credentials: credentials}).Dial(t.Context(), c.Servers[0].Address, peer.ProtocolStream, "")
	if err == nil {
		defer conn.Close()
		must(t, conn.Send(peer.AgentMessage{Hello: &peer.Hello{Machine: credentials.Identity().ID, SimulatedFleet: true}}, harness.Patience))
	}
	for err == nil {
		var message peer.ServerMessage
		if err = conn.Receive(&message, harness.Patience); message.Refusal != nil {
			err = message.Refusal
		}
		equal(t, "whether it is let in", message.Welcome != nil || message.Renewal != nil, false)
	}

	equal(t, "the refusal", structs.CodeOf(err), structs.CodeForbidden)
	equal(t, "whether it has the same certificate", credentials.Leaf().Equal(last), true)
}

func TestARemovedServerIsLockedOutAndGetsNoKeys(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, 3, 1)
	removed, host := c.Servers[2], c.Servers[0].Address

	removed.Kill()
	dialer := &peer.Dialer{Credentials: storedCredentials(t, c, removed)}
	version := dialer.Credentials.KeysVersion()
	c.Twine("server", "remove", removed.Name)

	// First its certificate is good, and then it has lapsed.
	for _, next := range [][]string{{"rotate", "ca"}, {"retire", "ca", "-force"}} {
		keyCommand(c, next...).Exits(0)
		for _, protocol := range []peer.Protocol{peer.ProtocolRaft, peer.ProtocolRPC, peer.ProtocolRenew} {
			_, err := dialer.Dial(t.Context(), host, protocol, "")
			equal(t, "the refusal of "+string(protocol), structs.CodeOf(err), structs.CodeForbidden)
		}
	}

	equal(t, "the version of its keys", dialer.Credentials.KeysVersion(), version)
	checkRefused(t, removed.Start(), "was removed")

	// The retired CA's key is still on its disk, and no certificate signed with that passes for a member's.
	for member, protocol := range map[*harness.Member]peer.Protocol{c.Servers[1]: peer.ProtocolRPC, c.Agents[0]: peer.ProtocolStream} {
		other, err := peer.OpenCredentials("")
		must(t, err)
		granted, err := auth.GrantServer(dialer.Credentials, storedCredentials(t, c, member).Identity(), other.PublicKey(), nil, time.Now())
		must(t, err)
		must(t, other.Install(granted))

		_, err = (&peer.Dialer{Credentials: other}).Dial(t.Context(), host, protocol, "")
		if !strings.Contains(fmt.Sprint(err), "refused the connection") {
			t.Errorf("as %s it got %v", member.Name, err)
		}
		equal(t, "the version of its keys", other.KeysVersion(), version)
	}
}
