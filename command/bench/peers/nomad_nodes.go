//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"

	"github.com/hashicorp/go-msgpack/v2/codec"

	"github.com/twine/twine/command/bench/contest"
)

// plainRPC is the first byte of a connection on which a Nomad client speaks MessagePack.
const plainRPC = 1

// registerNomadNodes does it as Nomad's clients do, since the HTTP API cannot.
func registerNomadNodes(host string, machines int) error {
	return contest.Parallel(contest.Submitters, contest.Submitters, func(first int) error {
		conn, err := net.Dial("tcp", host+":4647")
		if err != nil {
			return err
		}
		defer func() { _ = conn.Close() }()

		handle, writer := &codec.MsgpackHandle{}, bufio.NewWriter(conn)
		handle.RawToString = true
		encoder, decoder := codec.NewEncoder(writer, handle), codec.NewDecoder(bufio.NewReader(conn), handle)
		_ = writer.WriteByte(plainRPC) // Flush has the error.

		for number := first; number < machines; number += contest.Submitters {
			var header struct{ Error string }
			var answer any
			err := errors.Join(
				encoder.Encode(object{"ServiceMethod": "Node.Register", "Seq": number}),
				encoder.Encode(object{"Region": "global", "Node": nomadNode(number)}),
				writer.Flush(), decoder.Decode(&header), decoder.Decode(&answer))
			if err != nil || header.Error != "" {
				return errors.Join(fmt.Errorf("register %s: %s", machineName(number), header.Error), err)
			}
		}
		return nil
	})
}

func nomadNode(number int) object {
	zone, rack := placeOf(number)
	return object{
		"ID":         fmt.Sprintf("%08x-0000-4000-8000-000000000000", number),
		"SecretID":   fmt.Sprintf("%08x-1111-4000-8000-000000000000", number),
		"Name":       machineName(number),
		"Datacenter": "dc1",
		"Status":     "ready",
		"Attributes": object{"kernel.name": "linux", "nomad.version": "1.6.3", "driver.raw_exec": "1"},
		"Meta":       object{"zone": zone, "rack": rack},
		"Drivers":    object{"raw_exec": object{"Detected": true, "Healthy": true}},

		"ReservedResources": object{},
		"NodeResources": object{
			"Cpu":      object{"CpuShares": contest.MachineCores * 1000},
			"Memory":   object{"MemoryMB": contest.MachineGiB * 1024},
			"Disk":     object{"DiskMB": 1 << 20},
			"Networks": []object{{"Mode": "host", "Device": "lo", "CIDR": "127.0.0.1/32", "IP": "127.0.0.1", "MBits": 1000}},
		},
	}
}
