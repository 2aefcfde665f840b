package command

import (
	"context"
	"errors"

	"github.com/twine/twine/agent"
	"github.com/twine/twine/structs"
)

// serve runs the member's parts. An end of ctx is no failure.
func (m *member) serve(ctx context.Context, whenReady func(context.Context) error) error {
	if !m.options.server && !m.options.dev {
		return unlessStopped(ctx, m.runAgent(ctx))
	}

	return structs.Unsupported("-server")
}

// unlessStopped drops an error that only says that ctx has ended.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil &&
		(errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}

// token returns nil when there is no token file.
func (m *member) token() func() (string, error) {
	if m.options.tokenFile == "" {
		return nil
	}
	return m.options.readToken
}

// runAgent runs an agent.
func (m *member) runAgent(ctx context.Context) error {
	config := agent.Config{
		DataDir:   m.dir.AgentPath(),
		Name:      m.name,
		Bind:      m.bind,
		Advertise: m.advertise,
		Join:      m.options.join,
		Token:     m.token(),
		Topology:  m.options.topology,
		Labels:    m.options.labels,
		CPU:       m.options.cpu,
		Memory:    m.options.memory,
		Ephemeral: m.options.dev,
		Version:   version,
		Logger:    m.logger.Named("agent"),
	}

	return agent.Run(ctx, config)
}
