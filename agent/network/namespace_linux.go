package network

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
)

// makeNamespace makes a network namespace, which a mount at path keeps until the plugins have cleaned up after it.
func makeNamespace(path string) (err error) {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}

	driver.OnDisposableThread(func() {
		if err = unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return
		}
		// The ports here are the task's alone, so any user of it may have the low ones, and may ping.
		err = errors.Join(
			unix.Mount("/proc/thread-self/ns/net", path, "", unix.MS_BIND, ""),
			os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0),
			os.WriteFile("/proc/sys/net/ipv4/ping_group_range", []byte("0 2147483647"), 0),
			raiseLoopback())
	})
	if err != nil {
		return fmt.Errorf("make a network namespace: %w", err)
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()

	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// defaultRouteMTU is that of the way out, up to Ethernet's. With more, large packets would be lost in tunnels and some clouds.
func defaultRouteMTU() int {
	const ethernet = 1500
	routes, _ := os.ReadFile("/proc/net/route")
	for line := range strings.Lines(string(routes)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[1] == "00000000" {
			if link, err := net.InterfaceByName(fields[0]); err == nil {
				return min(link.MTU, ethernet)
			}
		}
	}
	return ethernet
}
