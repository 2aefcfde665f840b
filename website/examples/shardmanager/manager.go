package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twine/twine/api/scheduler"
	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/structs"
)

const (
	callTimeout = 5 * time.Second
	askAgain    = structs.Duration(time.Second)
)

// manager stores nothing: each round asks the tasks what they hold.
type manager struct {
	job     structs.JobID
	shards  int
	overlap time.Duration

	mutex sync.Mutex
	// addresses has where each data shard is served, and empty the operations whose tasks hold none and will be given none.
	addresses []string
	empty     map[string]bool
	// serving has the indexes of the tasks that have answered.
	serving map[int]bool
	// fence is that of the registration that all this is of.
	fence uint64
}

func (m *manager) decide(ctx context.Context, round *scheduler.Round) error {
	if m.fence != round.Fence {
		m.fence = round.Fence
		context.AfterFunc(ctx, m.forget)
	}
	if err := m.place(ctx, round); err != nil {
		return err
	}

	servers, stopping := m.survey(ctx, round)
	owners := m.owners(servers)
	wanted := assign(servers, owners, stopping)
	m.publish(owners, servers, wanted)

	// A data shard is added before it is published, and dropped only once clients have had time to follow.
	for shard, target := range wanted {
		if target != nil && target != owners[shard] && target.call(ctx, round.Fence, "add-shard/"+strconv.Itoa(shard)) {
			owners[shard] = target
		}
	}
	m.publish(owners, servers, wanted)
	m.dropStrays(ctx, round.Fence, servers, owners)
	m.publish(owners, servers, wanted)
	return nil
}

// place puts each task on the machine that has the fewest, so that the loss of one takes few data shards.
func (m *manager) place(ctx context.Context, round *scheduler.Round) error {
	tasksOn := map[string]int{}
	for _, task := range round.TasksOf(m.job) {
		tasksOn[task.Machine]++
	}

	for task := range round.Waiting() {
		var best *scheduler.Machine
		for _, machine := range round.Machines() {
			if round.Fits(task, machine) && (best == nil || tasksOn[machine.Name] < tasksOn[best.Name]) {
				best = machine
			}
		}
		if best != nil {
			round.Place(task, best)
			tasksOn[best.Name]++
		}
	}

	_, err := round.Commit(ctx)
	return err
}

// survey returns the tasks that serve, and whether any is stopping.
func (m *manager) survey(ctx context.Context, round *scheduler.Round) (servers []*server, stopping bool) {
	for _, task := range round.TasksOf(m.job) {
		stopping = stopping || task.State == structs.TaskStopping

		if machine := round.Machine(task.Machine); task.Healthy && machine != nil {
			s := &server{Task: task, address: net.JoinHostPort(machine.Address, strconv.Itoa(task.Ports["http"]))}
			if s.call(ctx, round.Fence, "list-shards") {
				servers = append(servers, s)
			}
		}
	}
	return servers, stopping
}

// owners returns a holder of each data shard, or nil. Of several, that is the one which clients know.
func (m *manager) owners(servers []*server) []*server {
	owners := make([]*server, m.shards)
	for _, s := range servers {
		for _, shard := range s.held {
			if shard >= 0 && shard < m.shards && (owners[shard] == nil || (m.addresses != nil && m.addresses[shard] == s.address)) {
				owners[shard] = s
			}
		}
	}
	return owners
}

func (m *manager) dropStrays(ctx context.Context, fence uint64, servers, owners []*server) {
	grace := sync.OnceFunc(func() { time.Sleep(m.overlap) })
	for _, s := range servers {
		for _, shard := range slices.Clone(s.held) {
			if shard < 0 || shard >= m.shards || owners[shard] != s {
				grace()
				s.call(ctx, fence, "drop-shard/"+strconv.Itoa(shard))
			}
		}
	}
}

// call reports whether the task has answered, and if so takes its word for what it holds.
func (s *server) call(ctx context.Context, fence uint64, path string) bool {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	err := func() error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://%s/%s?fence=%d", s.address, path, fence), nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()

		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("it answers %s", response.Status)
		}
		return json.NewDecoder(response.Body).Decode(&s.held)
	}()

	if err != nil {
		log.Printf("%s of task %d: %v", path, s.Index, err)
	}
	return err == nil
}

func (m *manager) publish(owners, servers, wanted []*server) {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	m.addresses, m.empty, m.serving = make([]string, m.shards), map[string]bool{}, map[int]bool{}
	for shard, owner := range owners {
		if owner != nil {
			m.addresses[shard] = owner.address
		}
	}
	for _, s := range servers {
		m.serving[s.Index], m.empty[s.Operation] = true, len(s.held) == 0 && !slices.Contains(wanted, s)
	}
}

// forget keeps a manager that has been replaced from answering by what it knew.
func (m *manager) forget() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.addresses, m.empty, m.serving = nil, nil, nil
}

// serveMap answers with the address of each data shard, which is empty while it has none.
func (m *manager) serveMap(w http.ResponseWriter, _ *http.Request) {
	m.mutex.Lock()
	addresses := m.addresses
	m.mutex.Unlock()

	if addresses == nil {
		http.Error(w, "this manager is not active", http.StatusServiceUnavailable)
		return
	}
	_ = json.NewEncoder(w).Encode(addresses)
}

// approve is the controller. It lets a task stop once it has been emptied, and any when the whole job is stopped.
// One that has failed or is lost serves nothing, and its data shards have been given to others.
func (m *manager) approve(_ context.Context, request taskcontrol.Request) (answer taskcontrol.Answer, _ error) {
	if request.Job != m.job.String() {
		return answer, fmt.Errorf("this manages only job %s", m.job)
	}

	m.mutex.Lock()
	defer m.mutex.Unlock()

	for _, operation := range request.Request {
		down := m.serving != nil && !m.serving[operation.Task] && slices.Contains(request.Unhealthy, operation.Task)
		if m.empty[operation.ID] || down || operation.Cause == structs.CauseStop {
			answer.Ack = append(answer.Ack, operation.ID)
		}
	}
	if held := len(request.Request) - len(answer.Ack); held > 0 {
		answer.Reason, answer.RetryAfter = fmt.Sprintf("%d tasks still hold data shards", held), askAgain
	}
	return answer, nil
}
