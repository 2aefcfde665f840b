package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/signal"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/urfave/cli/v3"

	"github.com/twine/twine/command/datadir"
	"github.com/twine/twine/structs"
)

// member is a server, an agent or both, with all that it needs to start.
type member struct {
	options *agentOptions
	out     *console
	logger  hclog.Logger

	dir             *datadir.Dir
	name            string
	bind, advertise netip.Addr
}

func runMember(ctx context.Context, cmd *cli.Command, options *agentOptions) error {
	m := &member{options: options, out: newConsole(cmd)}

	level := hclog.Info
	if options.dev {
		level = hclog.Warn
	}
	m.logger = hclog.New(&hclog.LoggerOptions{
		Level: cmp.Or(options.logLevel, level), JSONFormat: options.logJSON, Output: m.out.err,
	})

	// Losing the reader of its output must not kill a member. An ignored signal
	// would stay ignored in its children, so this one is caught.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	if options.dev {
		return m.runDev(ctx, cmd)
	}

	ctx, stop := untilStopped(ctx)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once, which loses nothing.
	return m.runIn(ctx, options.dataDir, nil)
}

// runIn runs the member in a data dir until ctx ends or a part of it fails.
// Once a server can serve, whenReady is called beside it, unless it is nil.
func (m *member) runIn(ctx context.Context, path string, whenReady func(context.Context) error) (err error) {
	if path == "" {
		if path, err = datadir.Default(); err != nil {
			return err
		}
	}

	if m.dir, err = datadir.Open(path, m.kind(), m.options.tokenFile, m.options.configFile); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.dir.Close()) }()

	if err := m.prepare(); err != nil {
		return err
	}
	return m.dir.Explain(m.serve(ctx, m.tellSystemd(whenReady)))
}

func (m *member) kind() datadir.Kind {
	switch {
	case m.options.dev:
		return datadir.Dev
	case m.options.server:
		return datadir.Server
	}
	return datadir.Agent
}

// prepare settles what the options leave open, and refuses what would fail later or do harm.
func (m *member) prepare() (err error) {
	if err := cmp.Or(m.joinStoredHosts(), m.checkFirstStart()); err != nil {
		return err
	}
	if m.name, err = memberName(m.options.name); err != nil {
		return err
	}

	finder := addressFinder{list: listInterfaceAddresses, previous: m.dir.Address()}
	if m.bind, m.advertise, err = finder.addresses(m.options); err != nil {
		return err
	}
	if err := checkMemberPorts(m.bind, m.kind() != datadir.Agent); err != nil {
		return err
	}

	if !m.options.runsTasks() {
		m.warnOfUnusedMachine()
	}
	return m.dir.RememberAddress(finder.found)
}

// checkFirstStart refuses flags that only a member with an identity can do without.
func (m *member) checkFirstStart() error {
	joins, hasToken := len(m.options.join) > 0, m.options.tokenFile != ""

	switch {
	case !m.dir.IsNew():
		return nil
	case joins && !hasToken:
		return usageErrorf("joining needs -token-file: the %s.token from the data dir of the first server", m.kind())
	case hasToken && !joins:
		return usageErrorf("-token-file needs -join; a server without -join would found a new cluster")
	}
	return nil
}

func (m *member) warnOfUnusedMachine() {
	if len(m.options.labels) > 0 || m.options.host.root != "" {
		m.logger.Warn("-host-root and -label describe a machine that runs tasks, " +
			"so they have no effect without -run-tasks")
	}
	if m.dir.HasAgent() {
		m.logger.Warn("this server has run tasks before; without -run-tasks its machine counts as down, " +
			"and nothing stops the tasks that are still on it")
	}
}

func memberName(given string) (string, error) {
	if given != "" {
		return given, nil
	}

	name, err := os.Hostname()
	if err == nil {
		err = structs.ValidateMemberName("host", name)
	}
	if err != nil {
		return "", fmt.Errorf("%w; give this member a name with -name", err)
	}
	return name, nil
}
