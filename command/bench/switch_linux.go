package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/command/e2e/harness"
	"github.com/twine/twine/structs"
)

// maxSwitches bounds the jobs that are timed with a switch, since each must end before the next.
const maxSwitches = 50

// timeSwitches has two entitlements with different sysctls take one machine in turn. It returns
// how long after its submission each job's task had started, and had read its own profile's value.
func timeSwitches(t *trial, jobs int) (times []time.Duration) {
	c := harness.Start(t, 1, 0)
	hostRoot, fifo := filepath.Join(c.Shared, "host"), filepath.Join(c.Shared, "started")
	sysctl := filepath.Join(hostRoot, "proc/sys/net/core/somaxconn")
	t.check(os.MkdirAll(filepath.Dir(sysctl), 0o755))
	t.check(os.WriteFile(sysctl, []byte("4096\n"), 0o644))

	c.AddAgent("-host-root", hostRoot)
	c.AwaitWhole()
	client, written := c.Client(), readFIFO(t, fifo)
	teams := []string{"1024", "8192"}
	for _, value := range teams {
		applyTeam(t, client, value)
	}

	for i := range warmUpJobs + jobs {
		job := smallJob("job-"+strconv.Itoa(i), 1, "/bin/sh", "-c", `read value < "$1"; echo $TWINE_JOB $value > "$0"`, fifo, sysctl)
		job.Entitlement, job.Type = teams[i%2], structs.JobBatch

		began := time.Now()
		t.submit(client, job)
		if took := awaitSign(t, written, fmt.Sprint(job.Name, " ", job.Entitlement)).Sub(began); i >= warmUpJobs {
			times = append(times, took)
		}

		c.Await("the machine to be free", func() error {
			machines, err := client.AllMachines(t.Context(), structs.MachineQuery{})
			return harness.Expect(err == nil && machines[0].Entitlement == "", "got %+v, %v", machines, err)
		})
	}
	return times
}

// applyTeam makes an entitlement and its profile, both named after the value that it gives the sysctl.
func applyTeam(t *trial, client *api.Client, value string) {
	profile := structs.Profile{Name: value, HostSettings: structs.HostSettings{Sysctl: map[string]string{"net.core.somaxconn": value}}}
	_, err := client.ApplyProfiles(t.Context(), structs.ApplyProfilesRequest{Profiles: []structs.Profile{profile}}, api.WriteOptions{})
	t.check(err)

	team := structs.Entitlement{Name: value, Profile: value, IdleTimeout: new(structs.Duration(0))}
	_, err = client.ApplyEntitlements(t.Context(),
		structs.ApplyEntitlementsRequest{Entitlements: []structs.Entitlement{team}}, api.WriteOptions{})
	t.check(err)
}
