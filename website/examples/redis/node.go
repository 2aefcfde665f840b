package main

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const redisTimeout = time.Second

// node is a task that may have a process, with what its Redis says of itself.
type node struct {
	task       int
	host, port string
	// leaving says that it is to be stopped.
	leaving bool
	// info has the fields of INFO replication. It is nil if there was no answer.
	info map[string]string
}

func (n node) do(ctx context.Context, command string, arguments ...any) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()

	connection, err := redis.DialContext(ctx, "tcp", net.JoinHostPort(n.host, n.port),
		redis.DialPassword(os.Getenv("REDISCLI_AUTH")), redis.DialReadTimeout(redisTimeout))
	if err != nil {
		return "", err
	}
	defer func() { _ = connection.Close() }()
	return redis.String(redis.DoContext(connection, ctx, command, arguments...))
}

func (n node) ask(ctx context.Context) map[string]string {
	text, err := n.do(ctx, "INFO", "replication")
	if err != nil {
		return nil
	}

	info := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	return info
}

func (n node) silent() bool  { return n.info == nil }
func (n node) primary() bool { return n.info["role"] == "master" }

func (n node) handingOver() bool {
	return !n.silent() && n.info["master_failover_state"] != "no-failover"
}

func (n node) follows(other node) bool {
	return n.info["master_host"] == other.host && n.info["master_port"] == other.port
}

func (n node) inStepWith(other node) bool {
	return n.follows(other) && n.info["master_link_status"] == "up"
}

func (n node) offset() int64 {
	offset, _ := strconv.ParseInt(n.info["master_repl_offset"], 10, 64) // One that says nothing has nothing.
	return offset
}

// group is all the nodes of the job.
type group []node

func (g group) primary() (node, bool) {
	if i := slices.IndexFunc(g, node.primary); i >= 0 {
		return g[i], true
	}
	return node{}, false
}

// survey reads the job's status and not its endpoints, since a new task is not healthy until it has been given a role.
func survey(ctx context.Context, twine *api.Client, job structs.JobID) (nodes group, _ error) {
	status, meta, err := twine.JobStatus(ctx, job, api.ReadOptions{})
	if err != nil {
		return nil, err
	}
	if meta.Stale {
		return nil, errors.New("the servers have no leader, so their list of tasks may lack the primary")
	}

	for _, task := range status.Tasks {
		port, placed := task.Ports["redis"]
		if placed && task.State != structs.TaskFailed {
			n := node{task: task.Index, host: task.Address, port: strconv.Itoa(port), leaving: task.Operation != nil}
			n.info = n.ask(ctx)
			nodes = append(nodes, n)
		}
	}
	return nodes, nil
}
