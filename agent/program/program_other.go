//go:build !linux

package program

import "os/exec"

func tieToAgent(*exec.Cmd) {}
