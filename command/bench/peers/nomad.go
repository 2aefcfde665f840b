//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/command/bench/contest"
)

// nomadConfig keeps a server from calling anything but its fellows. The Consul client polls even
// with all its uses off, so it is given a socket that does not exist. The machines send no heartbeats.
const nomadConfig = `
name      = "server%[1]d"
bind_addr = "127.0.0.%[1]d"
data_dir  = "%[2]s/server%[1]d"
log_level = "WARN"

disable_update_check        = true
disable_anonymous_signature = true

advertise { http = "127.0.0.%[1]d", rpc = "127.0.0.%[1]d", serf = "127.0.0.%[1]d" }
vault { enabled = false }
consul {
  address          = "unix://%[2]s/no-consul.sock"
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
server {
  enabled          = true
  bootstrap_expect = %[3]d
  heartbeat_grace  = "1h"
  server_join { retry_join = ["127.0.0.1"], retry_interval = "200ms" }
}
plugin "docker" { config { endpoint = "unix://%[2]s/no-docker.sock" } }
`

type object = map[string]any

// nomad is the API of the server that leads.
type nomad struct {
	host   string
	client *http.Client
}

func runNomad(started *processes, work contest.Work) (result contest.Result, _ error) {
	n, err := startNomad(started, work.Servers)
	if err != nil {
		return result, err
	}
	if err := registerNomadNodes(n.host, work.Machines); err != nil {
		return result, err
	}

	began := time.Now()
	err = contest.Parallel(work.Jobs, contest.Submitters, func(number int) error { return n.submit(contest.JobName(number), work.Tasks) })
	if err == nil {
		err = n.awaitPlaced(work)
	}
	result.Placed = time.Since(began)

	peaks, unread := started.peaks()
	if err := errors.Join(err, unread); err != nil {
		return result, err
	}
	samples, err := contest.Sample(work.Samples, n.place)
	result.PeakBytes, result.Latency = slices.Max(peaks), contest.Percentile(samples, 50)
	return result, errors.Join(err, n.check(work))
}

func startNomad(started *processes, servers int) (*nomad, error) {
	for number := 1; number <= servers; number++ {
		file := fmt.Sprintf("server%d.hcl", number)
		if err := started.write(file, fmt.Sprintf(nomadConfig, number, started.dir, servers)); err != nil {
			return nil, err
		}
		if err := started.start("nomad", "agent", "-config="+file); err != nil {
			return nil, err
		}
	}

	n := &nomad{host: "127.0.0.1", client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: contest.Submitters}}}
	return n, contest.Until(50*time.Millisecond, func() (bool, error) {
		var leader string
		if n.call(http.MethodGet, "status/leader", nil, &leader) != nil || leader == "" {
			return false, nil //nolint:nilerr // It is still starting.
		}
		n.host, _, _ = strings.Cut(leader, ":")
		return true, nil
	})
}

func (n *nomad) call(method, path string, body, into any) error {
	_, err := n.exchange(method, path, body, into)
	return err
}

func (n *nomad) exchange(method, path string, body, into any) (http.Header, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(method, "http://"+n.host+":4646/v1/"+path, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	response, err := n.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()

	if text, err = io.ReadAll(response.Body); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", path, response.Status, text)
	}
	return response.Header, json.Unmarshal(text, into)
}

func (n *nomad) submit(name string, count int) error {
	task := object{
		"Name": "task", "Driver": "raw_exec", "Config": object{"command": "/bin/true"},
		"Resources": object{"CPU": contest.TaskMillicores, "MemoryMB": contest.TaskMiB},
	}
	group := object{"Name": "group", "Count": count, "Update": object{"MaxParallel": 0}, "Tasks": []object{task}}
	job := object{"ID": name, "Type": "service", "Datacenters": []string{"dc1"}, "TaskGroups": []object{group}}
	return n.call(http.MethodPut, "jobs", object{"Job": job}, &struct{}{})
}

// awaitPlaced reads only the page of the list that has the first job which lacks a placement.
func (n *nomad) awaitPlaced(work contest.Work) error {
	next := 0
	return contest.Until(contest.ListPause, func() (bool, error) {
		for next < work.Jobs {
			var jobs []struct {
				ID         string
				JobSummary struct {
					Summary map[string]struct{ Starting int }
				}
			}
			path := fmt.Sprintf("jobs?per_page=%d&next_token=default.%s", contest.ListPage, contest.JobName(next))
			if err := n.call(http.MethodGet, path, nil, &jobs); err != nil || len(jobs) == 0 {
				return false, err
			}

			for _, job := range jobs {
				if job.ID != contest.JobName(next) || job.JobSummary.Summary["group"].Starting < work.Tasks {
					return false, nil
				}
				next++
			}
		}
		return true, nil
	})
}

// machinesOf returns where the job's tasks are to run.
func (n *nomad) machinesOf(job string) (machines []string, _ error) {
	var allocations []struct{ NodeName, DesiredStatus string }
	err := n.call(http.MethodGet, "job/"+job+"/allocations", nil, &allocations)
	for _, allocation := range allocations {
		if allocation.DesiredStatus == "run" {
			machines = append(machines, allocation.NodeName)
		}
	}
	return machines, err
}

func (n *nomad) place(name string) error {
	if err := n.submit(name, 1); err != nil {
		return err
	}

	// The answer's index is that of the last change to any allocation, so a query from there blocks until the next.
	index := "0"
	return contest.Until(0, func() (bool, error) {
		var allocations []struct{}
		header, err := n.exchange(http.MethodGet, "job/"+name+"/allocations?index="+index, nil, &allocations)
		index = header.Get("X-Nomad-Index")
		return len(allocations) > 0, err
	})
}

func (n *nomad) check(work contest.Work) (err error) {
	placements := map[string][]string{}
	for number := range work.Jobs {
		if placements[contest.JobName(number)], err = n.machinesOf(contest.JobName(number)); err != nil {
			return err
		}
	}
	return checkPlacements(work, placements)
}
