//go:build !linux

package command

// runningDevConfig finds none, since agents run only on Linux.
func runningDevConfig() string { return "" }
