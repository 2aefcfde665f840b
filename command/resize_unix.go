//go:build unix

package command

import (
	"os"
	"os/signal"
	"syscall"
)

// watchResizing signals whenever the terminal may have a new size.
func watchResizing() (resized <-chan os.Signal, stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGWINCH)
	return signals, func() { signal.Stop(signals) }
}
