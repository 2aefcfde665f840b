package main

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// ballastMiB gives the image a size beside which a container's own files can be told apart.
const ballastMiB = 32

const containerMethod = `
The image is busybox and a file of %d MiB, from a registry on loopback that needs a login. One server, one agent, the
host's network. Disk: what du finds in the agent's data dir, with so many containers running. Times: %d jobs of one task
for each way of naming the cached image, one at a time, from just before the API call until the task's shell has written to
a FIFO, and until task.started reaches a client. A tag is looked up in the registry each time. Earlier jobs keep running.
Runc is %s.
`

func defineContainers(flags *flag.FlagSet) measurement {
	jobs := count(flags, "jobs", 100, maxJobs, "how many jobs to time for each way of naming the image")
	containers := count(flags, "containers", 100, maxTasks, "how many containers to find the disk cost of")
	return func(t *trial, out io.Writer) { measureContainers(t, *jobs, *containers, out) }
}

func measureContainers(t *trial, jobs, containers int, out io.Writer) {
	c, registry := harness.Start(t, 1, 0), imagetest.NewRegistry(t)
	registry.LogIn(c.Home)
	agent := c.AddAgent("-cpu", "16", "-memory", "64GiB")
	facts := c.AwaitMachine(agent, structs.MachineReady).Facts
	if facts.Runc == "" {
		t.Fatalf("containers need root and runc")
	}
	ballast := imagetest.Layer(t, []imagetest.Entry{imagetest.File("ballast", strings.Repeat("x", ballastMiB*mebibyte))})
	tag, digest := registry.Push("bench:1", imagetest.Image(t, v1.Config{}, imagetest.Busybox(t), ballast))

	var rows table
	rows.add("CONTAINERS", "DISK")
	for _, count := range []int{1, containers} {
		t.submit(c.Client(), smallContainers("many", count, tag, "sleep", "3600"))
		c.AwaitJob("many", "runs", func(status structs.JobStatus) bool { return status.Running == count })
		rows.add(fmt.Sprint(count), fmt.Sprintf("%.1f MiB", diskUse(t, agent.DataDir)/mebibyte))
	}
	c.Twine("job", "delete", "many")

	rows.add()
	rows.add("IMAGE", "FROM SUBMIT TO", "P50", "P90", "P99")
	fifo := filepath.Join(c.Shared, "started")
	written, started := readFIFO(t, fifo), followStarts(t, c.Client())
	for _, way := range [][2]string{{"tag", tag}, {"digest", tag + "@" + digest}} {
		var times startTimes
		for i := range jobs {
			job := smallContainers(fmt.Sprintf("%s-%d", way[0], i), 1, way[1], "sh", "-c", "echo $TWINE_JOB > /started; exec sleep 3600")
			job.Container.Mounts = []structs.Mount{{Path: "/started", Source: fifo}}
			time.Sleep(leastPause + rand.N(mostPause-leastPause))

			began := time.Now()
			t.submit(c.Client(), job)
			times.process = append(times.process, awaitSign(t, written, job.Name).Sub(began))
			times.announced = append(times.announced, awaitSign(t, started, job.Name).Sub(began))
		}
		rows.add(append([]string{"by " + way[0], "process running"}, percentiles(times.process)...)...)
		rows.add(append([]string{"by " + way[0], "running in the API"}, percentiles(times.announced)...)...)
	}

	rows.print(t, out, containerMethod, ballastMiB, jobs, facts.Runc)
}

func smallContainers(name string, count int, image string, command ...string) structs.Job {
	job := smallJob(name, count, command...)
	job.Image, job.Resources.Memory = image, 32*structs.MiB
	return job
}
