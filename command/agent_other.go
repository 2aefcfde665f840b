//go:build !linux

package command

import (
	"context"
	"errors"

	"github.com/urfave/cli/v3"
)

func runMember(context.Context, *cli.Command, *agentOptions) error {
	return errors.New(`servers and agents need Linux; "twine login admin.json" reaches a cluster from here`)
}
