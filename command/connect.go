package command

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const (
	configVariable = api.ConfigVariable
	proxyVariable  = "TWINE_PROXY"
)

// clientAction is what a command does once it has a client.
type clientAction func(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error

// connected makes an action that reaches the user's cluster.
func connected(do clientAction) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		out := newConsole(cmd)
		return withClient(ctx, cmd, out, func(client *api.Client) error { return do(ctx, cmd, client, out) })
	}
}

// withClient calls do with a client of the user's cluster, and suggests a name for one that is not found.
func withClient(ctx context.Context, cmd *cli.Command, out *console, do func(*api.Client) error) error {
	return withConfig(ctx, cmd, out, func(_ api.Config, client *api.Client) error { return do(client) })
}

// withConfig is withClient for a command that passes the configuration on.
func withConfig(ctx context.Context, cmd *cli.Command, out *console, do func(api.Config, *api.Client) error) error {
	config, err := findConfig(out)
	if err != nil {
		return err
	}

	return withClientOf(config, out, func(client *api.Client) error {
		err := do(config, client)
		if structs.CodeOf(err) == structs.CodeNotFound {
			return suggestNames(ctx, cmd, client, err)
		}
		return err
	})
}

func withClientOf(config api.Config, out *console, do func(*api.Client) error) error {
	proxy, err := findProxy()
	if err != nil {
		return err
	}

	var warned sync.Once
	client, err := api.NewClient(config, api.Options{
		Known:       recallServers(config),
		Proxy:       proxy,
		OnStale:     func(behind []string) { warned.Do(func() { warnOfStale(out, behind) }) },
		OnHeld:      sync.OnceFunc(func() { out.warn(heldWarning) }),
		OnReconnect: func(cause error) { out.warn("%v; reconnecting", cause) },
	})
	if err != nil {
		return err
	}
	defer client.Close()

	before := client.Addresses()
	err = do(client)
	if after := client.Addresses(); !slices.Equal(before, after) {
		rememberServers(config, after)
	}
	return err
}

func warnOfStale(out *console, behind []string) {
	switch {
	case len(behind) == 0:
		out.warn("the server could not catch up, so what follows may be out of date")
	case slices.Contains(behind, "root"):
		out.warn("the cluster has no leader, so what follows may be out of date")
	default:
		out.warn("there is no leader of shard %s, so what follows of its entitlements may be out of date", listed(behind))
	}
}

// findConfig takes TWINE_CONFIG, else a running -dev agent's, else the stored login.
func findConfig(out *console) (api.Config, error) {
	if os.Getenv(configVariable) != "" {
		config, err := api.ConfigFromEnvironment()
		if err == nil && config.Token == "" {
			err = fmt.Errorf(`%s names a file for signing in: give it to "twine login", and unset the variable`, configVariable)
		}
		return config, err
	}

	none := fmt.Errorf(`no cluster is set up; run "twine login admin.json", set %s to that file, `+
		`or start "twine agent -dev"`, configVariable)
	if os.Getenv("TWINE_TASK_DIR") != "" {
		none = errors.New("this task has no token; give its job an api_identity block")
	}
	login, err := loginFile()
	if err != nil {
		return api.Config{}, none
	}

	path, killed := runningDevConfig()
	if path != "" {
		if _, err := os.Stat(login); err == nil {
			out.warn("using the running -dev agent, not the stored login; %s=%s picks that", configVariable, login)
		}
		return api.LoadConfig(path)
	}

	config, err := api.LoadConfig(login)
	if errors.Is(err, fs.ErrNotExist) {
		return config, none
	}
	if err == nil && killed {
		return api.Config{}, fmt.Errorf("the -dev agent that commands went to has died, so nothing was done; "+
			"from now on they go to the stored login, at %s", strings.Join(config.Addresses, ", "))
	}
	return config, err
}

func findProxy() (*url.URL, error) {
	text := os.Getenv(proxyVariable)
	if text == "" {
		return nil, nil
	}

	// The error does not quote the URL, which may hold a password.
	proxy, err := url.Parse(text)
	if err != nil || proxy.Host == "" || !slices.Contains([]string{"http", "socks5", "socks5h"}, proxy.Scheme) {
		return nil, usageErrorf("%s must be http://HOST:PORT or socks5://HOST:PORT", proxyVariable)
	}
	return proxy, nil
}
