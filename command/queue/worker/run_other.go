//go:build !linux

package worker

import (
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"
)

// Run fails, since tasks run only on Linux.
func Run(context.Context, hclog.Logger) error {
	return errors.New("a queue's worker runs only on Linux")
}
