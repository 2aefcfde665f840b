package command

import (
	"os"
	"os/user"

	"github.com/twine/twine/agent"
	"github.com/twine/twine/agent/image"
)

func (o *containerOptions) config() agent.ContainerOptions {
	options := agent.ContainerOptions{
		Runc: o.runc, PluginDir: o.pluginDir, Subnet: o.subnet, ResolvConf: o.resolvConf,
		Images: image.Options{CAFile: o.registryCA, PlainHTTP: o.plainHTTP, Mirrors: o.mirrors, MaxSize: o.maxSize},
	}
	if o.cdiDir != "" {
		options.CDIDirs = []string{o.cdiDir}
	}

	// A system service gets no HOME, below which the registries' logins are looked for.
	if account, err := user.Current(); err == nil && os.Getenv("HOME") == "" {
		_ = os.Setenv("HOME", account.HomeDir)
	}
	return options
}
