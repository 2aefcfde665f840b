//go:build !unix

package command

import "time"

// watchResizing signals whenever the terminal may have a new size. Windows has no signal for that.
func watchResizing() (resized <-chan time.Time, stop func()) {
	ticker := time.NewTicker(250 * time.Millisecond)
	return ticker.C, ticker.Stop
}
