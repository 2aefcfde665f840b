package profile

import (
	"os/exec"
	"syscall"
)

// kindsOf lists the kinds so that each comes after those that may bring its keys into being.
func kindsOf(m *machine) []kind {
	return []kind{
		osImage{hook{m}}, kernel{m},
		modules{m}, hugepages{m}, transparentHugepages{m}, turbo{m}, governor{m}, prefetch{m}, controllers{m},
		nic{m}, irqAffinity{m}, sysctl{m}, scratch{m}, hook{m},
	}
}

// tieToAgent keeps a program from going on beside the one that the next agent starts for the same step.
func tieToAgent(program *exec.Cmd) {
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	program.Cancel = func() error { return syscall.Kill(-program.Process.Pid, syscall.SIGKILL) }
}
