package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/command/e2e/harness"
)

// bridgeSubnet is set aside for benchmarks. Its leases are the only part of a bridge that lies outside the namespace.
const bridgeSubnet = "198.19.0.0/16"

// startBridged returns a cluster whose agent has a network namespace of its own, and so takes its image from a file.
func startBridged(t *testing.T, build func(base v1.Layer) v1.Image) (c *harness.Cluster, agent *harness.Member, image string) {
	needContainers(t)
	harness.NeedProgram(t, "iptables", "iptables")
	harness.NeedProgram(t, "/usr/lib/cni/bridge", "containernetworking-plugins")

	c = harness.NewSeparated(t)
	c.AddServer()
	resolver := c.WriteFile("resolv.conf", "nameserver "+c.Servers[0].Address+"\n")
	agent = c.AddAgent("-bridge-subnet", bridgeSubnet, "-resolv-conf", resolver, "-cpu", "8", "-memory", "8GiB")
	c.AwaitWhole()

	// Docker and ufw leave a machine so.
	agent.Run("iptables", "-P", "FORWARD", "DROP").Exits(0)

	path := filepath.Join(c.Dir, "image.tar")
	must(t, tarball.WriteToFile(path, name.MustParseReference("app:1"), build(imagetest.Busybox(t))))
	return c, agent, "docker-archive:" + path
}

func TestAMappedPortReachesAContainerAndKeepsTheClientsAddress(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "nginx", "nginx-light")
	harness.NeedProgram(t, "curl", "curl")
	c, agent, image := startBridged(t, func(base v1.Layer) v1.Image {
		return nginxImage(t, base, imagetest.Layer(t, imagetest.Program(t, "nginx")), "mapped")
	})

	const probe = "until a=$(wget -qO- $HOSTNAME) && b=$(wget -qO- $TWINE_IP:$TWINE_HOST_PORT_HTTP); do sleep 0.2; done; echo $b to $HOSTNAME"
	c.RunJobs(fmt.Sprintf(`job "web" {
		image = %q
		count = 2
		stop_delay = "0s"
		port "http" { to = 80 }
		check {
			port = "http"
			path = "/"
		}
		check { command = ["wget", "-qO-", "http://localhost:${port.http}"] }
		sidecar "probe" {
			command = ["sh", "-c", %q]
		}
		%s
	}`, image, probe, quickly)).Exits(0)

	client := c.Servers[0]
	for _, task := range c.Job("web").Tasks {
		url := fmt.Sprintf("http://%s:%d/client", task.Address, task.Ports["http"])
		equal(t, "the client's address", client.Run("curl", "-sS", url).Exits(0).Stdout(), client.Address)
	}
	c.Command("job", "logs", "web", "-follow").Says("mapped to web-0", "mapped to web-1")

	agent.Kill()
	agent.KillSupervisor()
	agent.Start()
	c.Twine("job", "delete", "web")
	awaitNoTraces(c, agent, sharedTraces(agent)...)
}

// answerNames is a DNS server for which every name is the address that asks.
func answerNames(socket *net.UDPConn) {
	for packet := make([]byte, 512); ; {
		size, from, err := socket.ReadFromUDPAddrPort(packet)
		var message dnsmessage.Message
		if err != nil || message.Unpack(packet[:size]) != nil {
			return
		}

		if question := message.Questions[0]; question.Type == dnsmessage.TypeA {
			message.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
				Body:   &dnsmessage.AResource{A: from.Addr().As4()},
			}}
		}
		message.Response = true
		answer, _ := message.Pack()
		_, _ = socket.WriteToUDPAddrPort(answer, from)
	}
}

func TestABridgedContainerLooksUpNamesAndTakesDatagrams(t *testing.T) {
	t.Parallel()
	c, agent, image := startBridged(t, func(base v1.Layer) v1.Image { return imagetest.Image(t, v1.Config{}, base) })
	c.RunJobs(contained("web", image, idle, `port "echo" { to = 7 }`, quickly)).Exits(0)
	outside, task := c.Servers[0], c.Job("web").Tasks[0]

	// The server has no route to the bridge, so it can answer only what is masqueraded.
	go answerNames(c.ListenUDP(outside.PID, 53))
	c.Twine("job", "exec", "web", "--", "nslookup", "-type=a", "me.test").Says("Address: " + agent.Address)

	pass := func(from *net.UDPConn, target *net.UDPAddr, to *net.UDPConn) (source *net.UDPAddr) {
		c.Await("a datagram arrives", func() (err error) {
			_, _ = from.WriteToUDP([]byte("hello"), target)
			_ = to.SetReadDeadline(time.Now().Add(time.Second))
			_, source, err = to.ReadFromUDP(make([]byte, 16))
			return err
		})
		return source
	}
	client, inside := c.ListenUDP(outside.PID, 0), c.ListenUDP(task.PID, 7)
	mapped := &net.UDPAddr{IP: net.ParseIP(agent.Address), Port: task.Ports["echo"]}
	seen := pass(client, mapped, inside)
	equal(t, "the client's address", seen.IP.String(), outside.Address)
	equal(t, "the source of the answer", pass(inside, seen, client).String(), mapped.String())
}

// shared matches the machine's own interfaces, the bridge, and the chains that all of its containers use.
var shared = regexp.MustCompile(`^ip (lo|eth0@.*|twine0)$|^iptables (-P |-N CNI-[A-Z-]+$|-A CNI-HOSTPORT-(MASQ|SETMARK) |` +
	`-A CNI-FORWARD -o twine0 |` +
	`-A [A-Z-]+ -m .* -j CNI-(FORWARD|ADMIN|HOSTPORT-DNAT|HOSTPORT-MASQ)$)`)

func sharedTraces(agent *harness.Member) []string {
	return slices.DeleteFunc(agent.Traces(), func(trace string) bool { return !shared.MatchString(trace) })
}

// TWINE_E2E_STARTS=200 gives the long form.
func TestManyStartsAndStopsLeaveNothing(t *testing.T) {
	t.Parallel()
	c, agent, image := startBridged(t, func(base v1.Layer) v1.Image { return imagetest.Image(t, v1.Config{}, base) })

	const atOnce = 10
	starts := 2 * atOnce
	_, _ = fmt.Sscan(os.Getenv("TWINE_E2E_STARTS"), &starts)
	fields := []string{"count = 5", `stop_delay = "0s"`, `resources { memory = "64MiB" }`, quickly}
	file := contained("plain", image, "touch /x $TWINE_TASK_DIR/x; "+idle, fields...) +
		contained("mapped", image, "sleep 3600; true", append(fields, `port "http" { to = 80 }`)...)

	for range starts / atOnce {
		c.RunJobs(file).Exits(0)
		if running := len(agent.ContainerProcesses()); running < atOnce {
			t.Fatalf("%d processes run in containers", running)
		}
		c.Twine("job", "stop", "plain")
		c.Twine("job", "stop", "mapped")
	}
	equal(t, "how a program that ignores the signal as process 1 ends", c.Job("plain").Tasks[0].LastExit.Message, "stopped")

	c.Twine("job", "delete", "plain")
	c.Twine("job", "delete", "mapped")
	awaitNoTraces(c, agent, sharedTraces(agent)...)
	t.Logf("after %d starts the machine keeps:\n%s", starts, strings.Join(agent.Traces(), "\n"))
}
