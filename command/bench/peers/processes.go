//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/prometheus/procfs"
)

// processes are those of one peer, with the directory that they work in.
type processes struct {
	programs, dir string
	running       []*exec.Cmd
}

func (p *processes) write(name, text string) error {
	return os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600)
}

func (p *processes) start(program string, arguments ...string) error {
	log, err := os.CreateTemp(p.dir, program+"-*.log")
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	command := exec.Command(filepath.Join(p.programs, program), arguments...)
	command.Dir, command.Stdout, command.Stderr = p.dir, log, log
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "CHECKPOINT_DISABLE=1"}
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		return err
	}
	p.running = append(p.running, command)
	return nil
}

// peaks returns the most resident memory that each has had.
func (p *processes) peaks() (bytes []uint64, _ error) {
	for _, command := range p.running {
		process, err := procfs.NewProc(command.Process.Pid)
		if err != nil {
			return nil, err
		}
		status, err := process.NewStatus()
		if err != nil {
			return nil, err
		}
		bytes = append(bytes, status.VmHWM)
	}
	return bytes, nil
}

func (p *processes) stop() {
	for _, command := range p.running {
		_ = command.Process.Kill() // It may have exited.
		_ = command.Wait()
	}
}
