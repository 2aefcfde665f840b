package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// dock is a cluster whose agents have a login to a registry.
type dock struct {
	*harness.Cluster

	registry *imagetest.Registry
	base     v1.Layer
	// busybox is an image with no command.
	busybox string
}

func needContainers(t *testing.T) {
	harness.NeedRoot(t, "run containers")
	harness.NeedProgram(t, "runc", "runc")
	harness.NeedProgram(t, "busybox", "busybox-static")
}

func startDock(t *testing.T, agents int) *dock {
	needContainers(t)
	d := &dock{Cluster: harness.Start(t, 1, agents), registry: imagetest.NewRegistry(t), base: imagetest.Busybox(t)}
	d.registry.LogIn(d.Home)
	d.busybox, _ = d.registry.Push("busybox:1", imagetest.Image(t, v1.Config{}, d.base))
	return d
}

// contained returns a job that runs a shell script in an image.
func contained(name, image, script string, fields ...string) string {
	return fmt.Sprintf("job %q {\nimage = %q\ncommand = [\"sh\", \"-c\", %q]\n%s\n}\n", name, image, script, strings.Join(fields, "\n"))
}

const once = "type = \"batch\"\nretries = 0"

// nginxImage is laid out as the official one: an entrypoint that writes the configuration, and SIGQUIT to stop.
func nginxImage(t *testing.T, base, nginx v1.Layer, page string) v1.Image {
	const entrypoint = `#!/bin/sh
echo "daemon off; pid /tmp/pid; user nobody nogroup; error_log /dev/stderr notice; events {} http { access_log /dev/stdout;
server { listen $TWINE_PORT_HTTP; root $PWD; location /client { return 200 \$remote_addr; } } }" > /tmp/nginx.conf
exec "$@"
`
	site := imagetest.Layer(t, []imagetest.Entry{
		imagetest.File("start", entrypoint), imagetest.File("srv/index.html", page),
		imagetest.Dir("var/lib/nginx", 0o755), imagetest.Dir("var/log/nginx", 0o755),
	})
	config := v1.Config{
		Entrypoint: []string{"/start"}, Cmd: []string{"nginx", "-c", "/tmp/nginx.conf"}, WorkingDir: "/srv", StopSignal: "SIGQUIT",
	}
	return imagetest.Image(t, config, base, nginx, site)
}

func pageOf(t *testing.T, task structs.TaskStatus) string {
	t.Helper()
	response, err := http.Get("http://" + net.JoinHostPort(task.Address, strconv.Itoa(task.Ports["http"])))
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	return string(page)
}

func awaitNoTraces(c *harness.Cluster, agent *harness.Member, allowed ...string) {
	c.Await("nothing is left on "+agent.Name, func() error {
		left := slices.DeleteFunc(agent.Traces(), func(trace string) bool { return slices.Contains(allowed, trace) })
		return harness.Expect(len(left)+len(agent.ContainerProcesses()) == 0, "it has %q and %v", left, agent.ContainerProcesses())
	})
}

func TestAnImageIsRunReachedUpdatedEnteredAndStopped(t *testing.T) {
	t.Parallel()
	harness.NeedProgram(t, "nginx", "nginx-light")
	d := startDock(t, 1)
	nginx, agent := imagetest.Layer(t, imagetest.Program(t, "nginx")), d.Agents[0]
	image, first := d.registry.Push("web:latest", nginxImage(t, d.base, nginx, "one"))
	t.Logf("cgroups are %s", d.AwaitMachine(agent, structs.MachineReady).Facts.Cgroups)

	// The second check and the controller pass only inside the container.
	file := fmt.Sprintf(`job "web" {
		image = %q
		stop_delay = "0s"
		port "http" {}
		check {
			port = "http"
			path = "/"
			timeout = "20s"
		}
		check {
			command = ["sh", "-c", "test -f index.html && grep -q nginx /proc/1/comm"]
			timeout = "20s"
		}
		task_control {
			command = ["test", "-x", "/start"]
			timeout = "20s"
		}
		%s
	}`, image, quickly)
	d.RunJobs(file).Exits(0)
	before := d.Job("web")
	equal(t, "the page", pageOf(t, before.Tasks[0]), "one")
	equal(t, "the digest", before.Spec.ImageDigests[image], first)
	d.RunJobs(file).Exits(0).Says("unchanged")

	processes := agent.ContainerProcesses()
	agent.Kill()
	agent.KillSupervisor()
	equal(t, "the page with no agent and no supervisor", pageOf(t, before.Tasks[0]), "one")
	agent.Start().Says("the agent has started")
	d.Await("the log has gone on", func() error {
		return harness.Expect(strings.Count(d.Twine("job", "logs", "web").Stdout(), "Go-http-client") >= 2, "not yet")
	})
	if after := d.AwaitJob("web", "is healthy", allHealthy).Tasks[0]; after.PID != before.Tasks[0].PID || after.Run != before.Tasks[0].Run {
		t.Fatalf("the task is %+v, and was %+v", after, before.Tasks[0])
	}

	const look = `echo $(cat /proc/1/comm index.html); cmp /proc/self/cgroup /proc/1/cgroup`
	equal(t, "what a command in it sees", d.Command(inWeb(look+" && exit 7")...).Exits(7).Stdout(), "nginx one\n")
	d.Piped(strings.NewReader("tty; exit 5\n"), "job", "exec", "web", "-tty").Exits(5).Says("/dev/pts/0")

	_, second := d.registry.Push("web:latest", nginxImage(t, d.base, nginx, "two"))
	d.Twine("job", "plan", d.WriteFile("web.hcl", file)).Says(second[:20])
	d.RunJobs(file).Exits(0)
	equal(t, "the page after the tag has moved", pageOf(t, d.Job("web").Tasks[0]), "two")
	d.AwaitGone(processes...)

	d.registry.Close()
	d.RunJobs(file).Exits(0).Says("unchanged", "keeps the digest", "cannot be reached")
	d.Twine("job", "revert", "web")
	equal(t, "the page from the cache", pageOf(t, d.Job("web").Tasks[0]), "one")

	follower := d.Command("job", "logs", "web", "-follow").Says("start worker process")
	d.Twine("job", "stop", "web")
	follower.Says("gracefully shutting down")
	d.Twine("job", "delete", "web")
	awaitNoTraces(d.Cluster, agent)
}

func TestAContainerThatRunsOutOfMemoryIsReportedSo(t *testing.T) {
	t.Parallel()
	d := startDock(t, 1)

	// Only a child is killed by the kernel, and the first process would go on.
	d.RunJobs(contained("greedy", d.busybox, "tail /dev/zero; sleep 3600", once, `resources { memory = "48MiB" }`)).
		Exits(1).Says("ran out of memory (limit 48MiB)")
	equal(t, "the cause", d.Job("greedy").Tasks[0].LastExit.Cause, structs.ExitOutOfMemory)

	d.Twine("job", "delete", "greedy")
	awaitNoTraces(d.Cluster, d.Agents[0])
}

func TestAContainerIsConfinedAndHasWhatItAsksFor(t *testing.T) {
	t.Parallel()
	d := startDock(t, 0)
	d.WriteFile("cdi/gpu.json", `{"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": [
		{"name": "1", "containerEdits": {"env": ["CARD=second"], "deviceNodes": [{"path": "/dev/nvidia1", "hostPath": "/dev/zero"}]}}]}`)
	d.AddAgent("-cdi-dir", d.Dir+"/cdi", "-gpu", "T4=1", "-gpu", "L4=1", "-memory", "8GiB")
	d.WriteFile("shared/note", "from the host")

	top := imagetest.Layer(t, []imagetest.Entry{
		imagetest.File("bin/.wh.vi", ""), imagetest.Dir("home/app", 0o755), imagetest.File("tmp/unlisted", ""),
	})
	config := v1.Config{
		User: "app", Env: []string{"A=image", "B=image"}, WorkingDir: "/home/app",
		Entrypoint: []string{"echo", "hello"}, Cmd: []string{"all"},
	}
	app, _ := d.registry.Push("app:1", imagetest.Image(t, config, d.base, top, d.base, top))

	const status = "grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status | tr -d '\\t'"
	cases := map[string]struct {
		job  string
		says []string
	}{
		"cmd":  {fmt.Sprintf("job \"cmd\" {\nimage = %q\n%s\n}\n", app, once), []string{"hello all"}},
		"args": {fmt.Sprintf("job \"args\" {\nimage = %q\nargs = [\"you\"]\n%s\n}\n", app, once), []string{"hello you"}},
		"config": {
			contained("config", app, "echo $A $B $HOME $PWD $(id -G) pid $$ >/dev/stdout; touch $TWINE_TASK_DIR/x /tmp/x && ! test -e /bin/vi",
				once, `env = { B = "job" }`),
			[]string{"image job /home/app /home/app 1000 50 pid 1"},
		},
		"safe": {
			contained("safe", d.busybox, status+"; mount -t tmpfs x /tmp || unshare -U true || echo refused; grep -c localhost /etc/hosts && "+
				"cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; ! test -e /dev/kmsg -o -e "+d.Shared, once),
			[]string{"CapEff:00000000a00405fb", "NoNewPrivs:1", "Seccomp:2", "refused", "268435456"},
		},
		"options": {
			contained("options", d.busybox, "cat /in/note; echo; touch /x /in/x; touch /out/made /work/x && ulimit -n; "+
				"df -k /dev/shm /work; ls /dev/kmsg; "+
				status+"; echo pid $$ | grep -v 'pid 1$'", once, fmt.Sprintf(`container {
				read_only = true
				host_pid = true
				shm_size = "12MiB"
				ulimits = { nofile = 777, memlock = -1 }
				capabilities = ["NET_RAW"]
				devices = ["/dev/kmsg"]
				tmpfs "/work" { size = "3MiB" }
				mount "/out" { source = %q }
				mount "/in" {
					source = %[1]q
					read_only = true
				}
			}`, d.Shared)),
			[]string{"from the host", "/x: Read-only", "/in/x: Read-only", "777", "12288", "3072", "\n/dev/kmsg", "CapEff:00000000a00425fb"},
		},
		"privileged": {
			contained("privileged", d.busybox, status+"; mount -t tmpfs x /tmp && test -c /dev/kmsg", once, "container { privileged = true }"),
			[]string{"NoNewPrivs:0"},
		},
		"gpu": {
			contained("gpu", d.busybox, "test -c /dev/nvidia1 && echo $CARD $TWINE_GPUS $CUDA_VISIBLE_DEVICES",
				once, "resources {\ngpu = 1\ngpu_models = [\"L4\"]\n}"),
			[]string{"second 1 0"},
		},
		"identity": {contained("identity", app, "twine job list", once, "api_identity {}"), []string{"identity"}},
	}

	var file string
	for _, c := range cases {
		file += c.job
	}
	d.RunJobs(file).Exits(0)
	for name, c := range cases {
		d.Twine("job", "logs", name).Says(c.says...)
	}
	d.Twine("job", "status", "cmd").Says(app)

	d.RunJobs(contained("card", d.busybox, "true", once, "resources {\ngpu = 1\ngpu_models = [\"T4\"]\n}")).
		Exits(1).Says("nvidia.com/gpu=0", "nvidia-ctk")
	d.RunJobs(contained("most", d.busybox, "true", once, "container { ulimits = { nofile = -1 } }")).Exits(0)
	d.RunJobs(contained("more", d.busybox, "true", once, "container { ulimits = { nofile = 2147483647 } }")).
		Exits(1).Says("for nofile, and the most that this machine's agent can give is")
	d.RunJobs(contained("file", d.busybox, "true", once, "container {\nmount \"/etc\" { source = \""+d.Shared+"/note\" }\n}")).
		Exits(1).Says("cannot be mounted at the image's directory /etc")
	d.RunJobs(contained("who", d.busybox, "true", once, `user = "nemo"`)).Exits(1).Says(`the image has no user "nemo"`)
	d.RunJobs(strings.Replace(contained("what", d.busybox, "true", once), `"sh"`, `"bash"`, 1)).
		Exits(1).Says("bash: the image has no such program")
}

func TestALeasedContainerDiesWithItsSupervisor(t *testing.T) {
	t.Parallel()
	d := startDock(t, 1)
	d.RunJobs(contained("only", d.busybox, "setsid sleep 3600 & "+idle, `lease = "30s"`, quickly)).Exits(0)

	agent := d.Agents[0]
	processes := agent.ContainerProcesses()
	if len(processes) < 2 {
		t.Fatalf("the container has the processes %v", processes)
	}
	agent.Kill()
	agent.KillSupervisor()
	d.AwaitGone(processes...)

	agent.Start()
	d.AwaitJob("only", "runs again", func(status structs.JobStatus) bool { return allHealthy(status) && status.Tasks[0].Run.Attempt > 0 })
	d.Twine("job", "delete", "only")
	awaitNoTraces(d.Cluster, agent)
}
