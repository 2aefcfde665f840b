package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// threadsOf returns the hardware threads on which the kernel lets any process of a job run.
func threadsOf(c *harness.Cluster, name string) (threads []uint64) {
	for _, process := range slices.Concat(c.TaskProcesses(), c.Agents[0].ContainerProcesses()) {
		if status, err := process.Status(); err == nil && process.Getenv("TWINE_JOB") == name {
			threads = append(threads, status.CpusAllowedList...)
		}
	}
	slices.Sort(threads)
	return slices.Compact(threads)
}

func TestATaskHasItsExclusiveCoresToItself(t *testing.T) {
	t.Parallel()
	d := startDock(t, 0)
	c, agent := d.Cluster, d.AddAgent("-cpu", "1024")
	cores := c.AwaitMachine(agent, structs.MachineReady).Facts.ExclusiveCores
	if cores.Count == 0 {
		t.Skip("needs two physical cores, and the cpuset cgroup controller")
	}

	const family, small = "sleep 3600 & sleep 3600", "resources { memory = \"32MiB\" }"
	pinned := func(cpu int) string { return fmt.Sprintf("resources {\ncpu = %d\nexclusive = true\n}", cpu) }
	onHost := func(name, resources string) string { return job(c, name, family, quickly, resources) }
	boxed := func(name, resources string) string {
		return contained(name, d.busybox, family, quickly, `stop_timeout = "0s"`, resources)
	}

	c.RunJobs(onHost("old", small) + boxed("old-box", small)).Exits(0)
	all := threadsOf(c, "old")

	// The others must have exactly what the owner has not.
	checkSplit := func(owner string, threads int, others ...string) []uint64 {
		t.Helper()
		own := threadsOf(c, owner)
		equal(t, "the threads of "+owner, len(own), threads)
		rest := slices.DeleteFunc(slices.Clone(all), func(thread uint64) bool { return slices.Contains(own, thread) })
		for _, name := range others {
			equal(t, "the threads of "+name+" beside "+owner, fmt.Sprint(threadsOf(c, name)), fmt.Sprint(rest))
		}
		return own
	}

	c.RunJobs(onHost("owner", pinned(1))).Exits(0)
	own := checkSplit("owner", cores.Threads, "old", "old-box")
	c.Twine("job", "status", "owner").Says("1 for each task alone")
	c.Twine("job", "exec", "owner", "--", "grep", "Cpus_allowed_list", "/proc/self/status").Says("\t" + strconv.FormatUint(own[0], 10))

	// A new agent and supervisor know whose the core is.
	agent.Kill()
	agent.KillSupervisor()
	agent.Start()
	c.RunJobs(onHost("new", small) + boxed("new-box", small)).Exits(0)
	others := []string{"old", "old-box", "new", "new-box"}
	equal(t, "the owner's threads", fmt.Sprint(checkSplit("owner", cores.Threads, others...)), fmt.Sprint(own))

	everyCore := cores.Count * cores.Threads
	c.RunJobs(boxed("heir", pinned(everyCore)), "-detach").Exits(0)
	c.Twine("job", "explain", "heir").Says("has too little cpu in whole cores to give")
	c.Twine("job", "delete", "owner")
	c.AwaitJob("heir", "is healthy", func(status structs.JobStatus) bool { return status.Healthy == 1 })
	checkSplit("heir", everyCore, others...)

	c.Twine("job", "delete", "heir")
	checkSplit("heir", 0, others...)
	for _, name := range others {
		c.Twine("job", "delete", name)
	}
	awaitNoTraces(c, agent)
}
