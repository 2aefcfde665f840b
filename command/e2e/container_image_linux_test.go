package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/twine/twine/agent/image/imagetest"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

func (d *dock) push(t *testing.T, tagged, release string) (image string, top v1.Hash) {
	layer := imagetest.Layer(t, []imagetest.Entry{imagetest.File("release", release)})
	top, err := layer.Digest()
	must(t, err)
	image, _ = d.registry.Push(tagged, imagetest.Image(t, v1.Config{}, d.base, layer))
	return image, top
}

func TestABadImageGivesItsCause(t *testing.T) {
	t.Parallel()
	d := startDock(t, 1)
	refused := func(name, image string, phrases ...string) {
		t.Helper()
		d.RunJobs(contained(name, image, "true", once)).Exits(1).Says(phrases...)
		d.Twine("job", "status", name).Says(phrases...)
	}

	refused("missing", d.registry.Host+"/late:1", "has no such image or tag", "on machine agent1")
	d.Twine("job", "explain", "missing").Says("Waiting for its image")
	d.push(t, "late:1", "at last")
	d.AwaitJob("missing", "runs once the image is there", func(status structs.JobStatus) bool { return status.Succeeded == 1 })

	foreign, _ := d.registry.Push("foreign:1", imagetest.ImageFor(t, "s390x", v1.Config{}, d.base))
	refused("foreign", foreign, "built for linux/s390x")

	damaged, top := d.push(t, "damaged:1", "sound")
	d.registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if strings.HasSuffix(request.URL.Path, top.String()) {
			w.(http.Flusher).Flush()
			_, _ = w.Write(imagetest.Tar(t, imagetest.File("release", "planted")))
			return true
		}
		return false
	})
	refused("damaged", damaged, "layer 2 is damaged")

	// The tag may have moved, so a refusal does not pass for no change. The task goes on.
	service := contained("service", d.busybox, idle, quickly)
	d.RunJobs(service).Exits(0)
	before := d.Job("service").Tasks[0]
	must(t, os.RemoveAll(filepath.Join(d.Home, ".docker")))
	refused("stranger", d.busybox, "needs a login", d.Home+"/.docker/config.json has none")
	d.RunJobs(service).Exits(1).Says("needs a login", "the servers keep trying")

	d.registry.LogIn(d.Home)
	after := d.AwaitJob("service", "goes on", func(status structs.JobStatus) bool { return status.Rollout.State == structs.RolloutComplete })
	equal(t, "the task's pid", after.Tasks[0].PID, before.PID)
}

func TestAnImageThatFillsTheDiskGivesThatCause(t *testing.T) {
	t.Parallel()
	d := startDock(t, 0)
	agent := d.NewAgent("small", "-health-interval", "0s")
	agent.MountDisk(8)
	d.Add(agent)

	image, _ := d.push(t, "large:1", strings.Repeat("x", 16<<20))
	d.RunJobs(contained("large", image, "true", once)).Exits(1).Says("the disk of", "is full")
	d.RunJobs(job(d.Cluster, "small", "true", once)).Exits(0)
}

func TestNoTaskStopsUntilItsMachineHasTheNewImage(t *testing.T) {
	t.Parallel()
	d := startDock(t, 1)
	step := `before_rollout { command = ["cat", "/release"] }`
	image, _ := d.push(t, "app:1", "first")
	file := contained("app", image, "cat /release; echo; "+idle, quickly, step)
	d.RunJobs(file).Exits(0)
	old := d.Job("app").Tasks[0]

	_, top := d.push(t, "app:1", "second")
	answer := make(chan int)
	d.registry.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.HasSuffix(request.URL.Path, top.String()) {
			return false
		}
		select {
		case status := <-answer:
			if status != 0 {
				w.WriteHeader(status)
			}
			return status != 0
		case <-request.Context().Done():
			return true
		}
	})

	update := d.RunJobs(file).Says("pulling " + image)
	answer <- http.StatusNotFound
	update.Exits(1).Says("has lost a part of it")
	if now := d.Job("app").Tasks[0]; now.PID != old.PID || !now.Healthy {
		t.Fatalf("the task is %+v, and was %+v", now, old)
	}

	// The tag moves on, and the version stays with what it was pinned to.
	close(answer)
	d.push(t, "app:1", "third")
	d.AwaitJob("app", "is updated", func(status structs.JobStatus) bool { return status.Rollout.State == structs.RolloutComplete })
	d.Twine("job", "logs", "app").Says("second")
	d.Twine("job", "logs", structs.StepJobName("app")).Says("second")
}

func TestAMachineWithoutRuncIsNotChosen(t *testing.T) {
	t.Parallel()
	d := startDock(t, 0)
	bare := d.AddAgent("-runc", "/bin/false")
	d.AwaitMachine(bare, structs.MachineReady)

	d.RunJobs(contained("app", d.busybox, idle, quickly), "-detach").Exits(0)
	d.Twine("job", "explain", "app").Says("install runc")

	able := d.AddAgent("-cni-dir", d.Shared)
	equal(t, "the machine", d.AwaitJob("app", "is healthy", allHealthy).Tasks[0].Machine, able.Name)
	d.RunJobs(contained("mapped", d.busybox, idle, `port "http" { to = 80 }`), "-detach").Exits(0)
	d.Twine("job", "explain", "mapped").Says("install containernetworking-plugins")

	d.RunJobs(fmt.Sprintf("job \"all\" {\nimage = %q\nargs = [\"sleep\", \"3600\"]\ntype = \"system\"\nscope = \"fleet\"\n%s\n}", d.busybox,
		`require = ["name == 'agent2'"]`), "-detach").Exits(0)
	d.Await("the fleet job runs", func() error { return harness.Expect(d.Job("all").Healthy == 1, "%+v", d.Job("all")) })
}
