package profile

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// kexec starts another kernel for this boot only. The boot loader is not touched, so any reset brings back the machine's own.
func kexec(ctx context.Context, next boot) error {
	image, err := openKernel("/" + kernelImagePrefix + next.release)
	if err != nil {
		return err
	}
	defer func() { _ = image.Close() }()

	initrd, flags := -1, unix.KEXEC_FILE_NO_INITRAMFS
	for _, name := range initrdNames(next.release) {
		if file, err := os.Open("/boot/" + name); err == nil {
			defer func() { _ = file.Close() }()
			initrd, flags = int(file.Fd()), 0
			break
		}
	}

	if err := unix.KexecFileLoad(int(image.Fd()), initrd, next.commandLine(), flags); err != nil {
		return os.NewSyscallError("kexec_file_load", err)
	}

	// A signal comes from the shutdown, which needs the kernel. After any other failure, a later reboot must not start it.
	if err = restart(ctx, true); err != nil && ctx.Err() == nil && !errors.Is(err, errSignalled) {
		_ = unix.KexecFileLoad(-1, -1, "", unix.KEXEC_FILE_UNLOAD)
	}
	return err
}

// restart lets systemd stop the machine's services first, where it runs. Elsewhere the disks are only synced.
func restart(ctx context.Context, loaded bool) error {
	verb, command := "reboot", unix.LINUX_REBOOT_CMD_RESTART
	if loaded {
		verb, command = "kexec", unix.LINUX_REBOOT_CMD_KEXEC
	}

	if _, err := os.Stat("/run/systemd/system"); err == nil {
		_, err := runProgram(ctx, changeTimeout, "systemctl", verb)
		return err
	}
	unix.Sync()
	return os.NewSyscallError("reboot", unix.Reboot(command))
}
