package profile

import (
	"errors"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"
)

// link is the name of an interface in the agent's network namespace.
type link string

// offloadCommands are those of linux/ethtool.h that get and set each offload. That of lro is a bit among flags.
var offloadCommands = map[string][2]uint32{
	"rx": {unix.ETHTOOL_GRXCSUM, unix.ETHTOOL_SRXCSUM}, "tx": {unix.ETHTOOL_GTXCSUM, unix.ETHTOOL_STXCSUM},
	"sg": {unix.ETHTOOL_GSG, unix.ETHTOOL_SSG}, "tso": {unix.ETHTOOL_GTSO, unix.ETHTOOL_STSO},
	"gso": {unix.ETHTOOL_GGSO, unix.ETHTOOL_SGSO}, "gro": {unix.ETHTOOL_GGRO, unix.ETHTOOL_SGRO},
	"lro": {unix.ETHTOOL_GFLAGS, unix.ETHTOOL_SFLAGS},
}

const lroFlag = 1 << 15

// ethtoolWords holds a struct ethtool_value or ethtool_ringparam. Both are 32-bit words, of which the first is the command.
type ethtoolWords [9]uint32

// locate returns the commands for a part, and the word and the bits in which its value is.
func locate(part string) (commands [2]uint32, word int, bits uint32) {
	rings := [2]uint32{unix.ETHTOOL_GRINGPARAM, unix.ETHTOOL_SRINGPARAM}
	switch part {
	case rxRing:
		return rings, 5, ^uint32(0)
	case txRing:
		return rings, 8, ^uint32(0)
	case "lro":
		return offloadCommands[part], 1, lroFlag
	}
	return offloadCommands[part], 1, 1
}

func (l link) get(part string) (uint32, error) {
	if part == mtu {
		return l.mtu(unix.SIOCGIFMTU, 0)
	}

	commands, word, bits := locate(part)
	words := ethtoolWords{commands[0]}
	err := l.ethtool(&words)
	return words[word] & bits, err
}

func (l link) set(part string, value uint32) error {
	if part == mtu {
		_, err := l.mtu(unix.SIOCSIFMTU, value)
		return err
	}

	commands, word, bits := locate(part)
	words := ethtoolWords{commands[0]}
	if err := l.ethtool(&words); err != nil {
		return err
	}
	if bits == lroFlag {
		value *= lroFlag
	}
	words[0], words[word] = commands[1], words[word]&^bits|value
	return l.ethtool(&words)
}

func (l link) mtu(command uint, value uint32) (uint32, error) {
	request, err := unix.NewIfreq(string(l))
	if err != nil {
		return 0, err
	}
	request.SetUint32(value)
	err = withSocket(func(socket int) error { return unix.IoctlIfreq(socket, command, request) })
	return request.Uint32(), err
}

func (l link) ethtool(words *ethtoolWords) error {
	// This is a struct ifreq, with the pointer in its union and room for the largest member.
	request := struct {
		name [unix.IFNAMSIZ]byte
		data *ethtoolWords
		_    [24]byte
	}{data: words}
	copy(request.name[:unix.IFNAMSIZ-1], l)

	return withSocket(func(socket int) error {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(socket), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request))); errno != 0 {
			return errno
		}
		return nil
	})
}

func withSocket(use func(socket int) error) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()

	if err = use(socket); errors.Is(err, unix.ENODEV) {
		return fs.ErrNotExist
	}
	return err
}
