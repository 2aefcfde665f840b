package network

import (
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/containernetworking/cni/pkg/invoke"
	"github.com/containernetworking/cni/pkg/types"
	"github.com/containernetworking/cni/pkg/version"

	"github.com/twine/twine/agent/driver"
)

// Runner runs a program to its end, and returns what it wrote to stdout. With an error, that is returned too.
type Runner func(ctx context.Context, args, env []string, stdin []byte) ([]byte, error)

// pluginRunner keeps libcni from os/exec, which cannot work in a process that reaps all its children.
type pluginRunner struct {
	version.PluginDecoder

	run Runner
}

func (*pluginRunner) FindInPath(plugin string, dirs []string) (string, error) {
	return invoke.FindInPath(plugin, dirs)
}

func (p *pluginRunner) ExecPlugin(ctx context.Context, path string, stdin []byte, env []string) ([]byte, error) {
	own := []string{"PATH=" + os.Getenv("PATH") + ":" + driver.SystemPath}
	for _, variable := range env {
		if strings.HasPrefix(variable, "CNI_") {
			own = append(own, variable)
		}
	}

	output, err := p.run(ctx, []string{path}, own, stdin)
	if told := new(types.Error); err != nil && json.Unmarshal(output, told) == nil && told.Msg != "" {
		return nil, told
	}
	return output, err
}
