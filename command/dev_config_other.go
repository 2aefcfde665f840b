//go:build !linux

package command

// runningDevConfig finds none, since agents run only on Linux.
func runningDevConfig() (adminFile string, killed bool) { return "", false }
