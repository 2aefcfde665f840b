package e2e

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func dig(agent *harness.Member, arguments ...string) string {
	command := []string{"dig", "-r", "@" + agent.Address, "-p", strconv.Itoa(structs.DNSPort)}
	return agent.Run(append(command, arguments...)...).Exits(0).Stdout()
}

func awaitAnswer(c *harness.Cluster, agent *harness.Member, name, kind string, want ...string) {
	slices.Sort(want)
	c.Await("DNS has the "+kind+" records of "+name, func() error {
		got := slices.Sorted(slices.Values(lines(dig(agent, "+short", name, kind))))
		return harness.Expect(slices.Equal(got, want), "it has %d, not %d: %.200q", len(got), len(want), strings.Join(got, " "))
	})
}

// startUpstream returns the address of a server that gives every name the same address.
func startUpstream(t *testing.T) string {
	conn, err := net.ListenPacket("udp", harness.RandomAddress()+":0")
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })

	go func() {
		_ = dns.ActivateAndServe(nil, conn, dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			answer := new(dns.Msg).SetReply(query)
			if record, _ := dns.NewRR(query.Question[0].Name + " A 192.0.2.7"); query.Question[0].Qtype == dns.TypeA {
				answer.Answer = []dns.RR{record}
			}
			_ = w.WriteMsg(answer)
		}))
	}()
	return conn.LocalAddr().String()
}

func TestDigGetsAThousandTasksAlsoWithNoServer(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "dig", "bind9-dnsutils")

	c := harness.New(t)
	server := c.AddServer("-allow-simulated")
	agent := c.AddAgent("-dns-upstream", startUpstream(t), "-label", "real=yes")
	c.AwaitWhole()
	c.Command("sim", "fleet", "-join", server.Address, "-token-file", "agent.token", "-machines", "50", "-label", "real=no")

	c.RunJobs(job(c, "big", idle, tasks(1000), `require = ["labels.real == 'no'"]`, `port "http" {}`, `port "admin" {}`, quickly)).Exits(0)
	c.RunJobs(job(c, "db", idle, `require = ["labels.real == 'yes'"]`, `port "sql" { static = 15433 }`, quickly,
		`check {
			command = ["/bin/sh", "-c", "test ! -e $SHARED/sick"]
			interval = "100ms"
		}`)).Exits(0)

	big := c.Job("big").Tasks
	records := func(port string) (all []string) {
		for _, task := range big {
			all = append(all, fmt.Sprintf("1 1 %d %d.big.default.twine.", task.Ports[port], task.Index))
		}
		return all
	}
	check := func() {
		awaitAnswer(c, agent, "big.default.twine", "SRV", records("http")...)
		awaitAnswer(c, agent, "_admin._tcp.BIG.default.twine", "SRV", records("admin")...)
		awaitAnswer(c, agent, "big.default.twine", "A", big[0].Address)
		awaitAnswer(c, agent, "999.big.default.twine", "SRV", records("http")[999])
		awaitAnswer(c, agent, "0.db.default.twine", "A", agent.Address)
		awaitAnswer(c, agent, "example.test", "A", "192.0.2.7")
	}
	check()

	for query, want := range map[string]string{
		"1000.big.default.twine A": "NXDOMAIN", "none.default.twine A": "NXDOMAIN", "x.big.default.twine A": "NXDOMAIN",
		"big.default.twine AAAA": "NOERROR", "default.twine A": "NOERROR",
	} {
		if answer := dig(agent, strings.Fields(query)...); !strings.Contains(answer, want) || !strings.Contains(answer, "ANSWER: 0") {
			t.Errorf("%s is not an empty %s:\n%s", query, want, answer)
		}
	}
	equal(t, "the jobs that the agent follows", server.Metrics()["twine_service_watches"], 3)

	awaitAnswer(c, agent, "db.default.twine", "SRV", "1 1 15433 0.db.default.twine.")
	c.WriteFile(c.Shared+"/sick", "")
	awaitAnswer(c, agent, "db.default.twine", "A")

	server.Kill()
	check()
	agent.Stop()
	agent.Start().Says("the agent has started")
	check()
	if answer := dig(agent, "other.default.twine"); !strings.Contains(answer, "SERVFAIL") {
		t.Errorf("a job that was never asked for gives\n%s", answer)
	}
}

func TestAContainerHasDNSSecretsTemplatesAndAVolume(t *testing.T) {
	t.Parallel()
	d := startDock(t, 0)
	agent := d.AddAgent("-dns-upstream", startUpstream(t))
	d.AwaitWhole()
	d.WriteFile(d.Home+"/.docker/config.json", "{}")

	const script = `echo "$KEY $(cat /etc/app/key) $(cat conf/db)" | tr a-z A-Z; echo run >> /data/runs; wc -l < /data/runs
		nslookup -type=a db; nslookup -type=a example.test; id -u`
	file := contained("app", d.busybox, "cd $TWINE_TASK_DIR; "+script, once, `user = "1234"`, `registry_login = "hub"`,
		`secret_env = { KEY = "key" }`, `secret_files = { "/etc/app/key" = "key" }`, `volume "data" { path = "/data" }`,
		`template "conf/db" { text = "{{len (service \"db\")}} tasks" }`, `container { read_only = true }`)

	d.RunJobs(job(d.Cluster, "db", idle, quickly)).Exits(0)
	putSecret(d.Cluster, "key", "a-container-secret").Exits(0)
	d.RunJobs(file).Exits(1).Says("there is no secret hub")
	putSecret(d.Cluster, "hub", "nobody:wrong").Exits(1).Says("refused the login in secret hub")
	putSecret(d.Cluster, "hub", imagetest.User+":"+imagetest.Password).Exits(0)
	d.RunJobs(file).Exits(0)
	d.Twine("job", "restart", "app")

	d.Twine("job", "logs", "app").Says(
		"A-CONTAINER-SECRET A-CONTAINER-SECRET 1 TASKS\n2\n", "db.default.twine\nAddress: "+agent.Address, "192.0.2.7", "1234")

	d.RunJobs(contained("held", d.busybox, idle, `registry_login = "hub"`, `secret_env = { KEY = "key" }`, quickly)).Exits(0)
	d.Twine("job", "exec", "held", "--", "sh", "-c", "echo $KEY | tr a-z A-Z").Says("A-CONTAINER-SECRET")
	checkNowhere(t, d.Cluster, "a-container-secret")
	checkNowhere(t, d.Cluster, imagetest.Password)
}
