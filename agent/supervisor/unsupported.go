//go:build !linux

package supervisor

import (
	"context"
	"errors"
	"net"
	"time"
)

var errNotLinux = errors.New("tasks run only on Linux")

// Main is the supervisor process, which needs Linux.
func Main(string) error { return errNotLinux }

func dialOrLaunch(context.Context, Config) (net.Conn, error) { return nil, errNotLinux }

func dial(context.Context, string) (net.Conn, error) { return nil, errNotLinux }

// BootClock times leases, which only runs have.
func BootClock() time.Duration { return 0 }
