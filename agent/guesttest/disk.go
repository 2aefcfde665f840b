package guesttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// NextKernelVariable names the environment variable that holds the path of a second kernel image, to reboot into.
const NextKernelVariable = "TWINE_TEST_NEXT_KERNEL"

// SpareDisk is a link to the empty block device of a guest that runs from a disk.
const SpareDisk = "/spare"

// diskSize is above the least that mkfs.xfs takes. The files are sparse.
const diskSize = 400 << 20

// earlyScript is process 1 of the initial file system. With "nodisk" it exits, and so the kernel panics.
// It finds the disks by their namespace IDs, since a kernel may number them in the order in which they answer.
const earlyScript = `#!/busybox sh
/busybox mount -t devtmpfs devtmpfs /dev
for word in "$@"; do [ "$word" = nodisk ] && exit 1; done
/busybox mount -t sysfs sysfs /sys
disk() {
  until found=$(/busybox grep -lx $1 /sys/block/nvme0n?/nsid 2>/dev/null); do /busybox sleep 0.1; done
  found=${found%/nsid}
  echo /dev/${found##*/}
}
until /busybox mount -t ext4 $(disk 1) /disk 2>/dev/null; do /busybox sleep 0.1; done
/busybox ln -sf $(disk 2) /disk` + SpareDisk + `
exec /busybox switch_root /disk /init
`

var libraryPath = regexp.MustCompile(`\s(/\S+) \(0x`)

// AddFile writes a file, by its path in the guest.
func (g *Guest) AddFile(path, text string) {
	g.t.Helper()
	g.write(path, []byte(text), 0o755)
}

// AddSystemProgram copies a program of this machine, from a Debian package, with its libraries.
func (g *Guest) AddSystemProgram(name, from string) {
	g.t.Helper()
	need(g.t, map[string]string{name: from})

	path, _ := findProgram(name)
	g.copy("bin/"+name, path)
	g.addLibraries(path)
}

// AddSystemFiles copies programs or libraries of a Debian package to the same paths, with what they need. Each pattern must match.
func (g *Guest) AddSystemFiles(from string, patterns ...string) {
	g.t.Helper()
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			g.t.Skipf("needs %s, from Debian's %s", pattern, from)
		}
		for _, path := range paths {
			g.copy(path, path)
			g.addLibraries(path)
		}
	}
}

func (g *Guest) addLibraries(path string) {
	g.t.Helper()
	for _, match := range libraryPath.FindAllStringSubmatch(g.output("ldd", path), -1) {
		g.copy(match[1], match[1])
	}
}

func (g *Guest) copy(path, from string) {
	g.t.Helper()
	content, err := os.ReadFile(from)
	g.check(err)
	g.write(path, content, 0o755)
}

func (g *Guest) output(program string, arguments ...string) string {
	g.t.Helper()
	path, err := findProgram(program)
	g.check(err)

	output, err := exec.Command(path, arguments...).Output()
	if err != nil {
		g.t.Fatalf("prepare the guest: %s %v: %v", program, arguments, err)
	}
	return string(output)
}

// InstallKernels puts both kernels into /boot, each with those of the modules that it has. They
// are found as in an unpacked Debian package. What a module depends on must be named too.
func (g *Guest) InstallKernels(modules ...string) {
	g.t.Helper()
	next := os.Getenv(NextKernelVariable)
	if next == "" {
		g.t.Skipf("needs a kernel image in $%s, such as that of Debian's linux-image-6.12-cloud-amd64", NextKernelVariable)
	}
	need(g.t, map[string]string{"xz": "xz-utils"})

	for _, image := range []string{g.kernel, next} {
		g.copy("boot/"+filepath.Base(image), image)
		dir := "lib/modules/" + strings.TrimPrefix(filepath.Base(image), "vmlinuz-")

		for _, name := range modules {
			found := g.output("find", filepath.Dir(filepath.Dir(image)), "-path", "*/"+dir+"/*/"+name+".ko*")
			if found = strings.TrimSpace(found); found != "" {
				g.write(dir+"/"+name+".ko", []byte(g.output("xz", "--decompress", "--stdout", "--force", found)), 0o644)
			}
		}
	}
}

// RunFromDisk is Run for a guest whose files outlast a reboot. The script runs anew in each boot, until it ends in
// one. A reset starts the first kernel, as a boot loader would. The guest has two CPUs, a network card and SpareDisk.
func (g *Guest) RunFromDisk(script string) (output string, code int) {
	g.t.Helper()
	need(g.t, map[string]string{"mkfs.ext4": "e2fsprogs"})
	g.write("script", []byte("depmod\n"+script), 0o644)

	early := &Guest{t: g.t, root: g.root + "-early"}
	early.copy("busybox", filepath.Join(g.root, "bin/busybox"))
	early.write("init", []byte(earlyScript), 0o755)
	for _, dir := range []string{"dev", "sys", "disk"} {
		g.check(os.Mkdir(filepath.Join(early.root, dir), 0o755))
	}

	initrd := g.pack(early.root)
	images, err := filepath.Glob(filepath.Join(g.root, "boot/vmlinuz-*"))
	g.check(err)
	for _, image := range images {
		g.copy("boot/initrd.img-"+strings.TrimPrefix(filepath.Base(image), "vmlinuz-"), initrd)
	}

	// An emulated guest does not always come through a reboot, so a script that hangs or gives up gets one more try, from new disks.
	if output, code, err = g.tryBoot(g.makeDisks(initrd)...); err != nil || code != 0 {
		g.t.Logf("trying once more, after code %d, error %v and this output:\n%s", code, err, output)
		output, code, err = g.tryBoot(g.makeDisks(initrd)...)
	}
	g.check(err)
	return output, code
}

// makeDisks writes the guest's disks anew, and returns the emulator's options.
func (g *Guest) makeDisks(initrd string) []string {
	g.t.Helper()
	options := []string{
		"-initrd", initrd, "-smp", "2", "-nic", "user,model=virtio-net-pci,restrict=on", "-device", "nvme,serial=guest",
	}
	for _, name := range []string{"system", "spare"} {
		path := g.root + "." + name
		g.check(os.WriteFile(path, nil, 0o600))
		g.check(os.Truncate(path, diskSize))
		options = append(options, "-drive", "if=none,format=raw,cache=unsafe,id="+name+",file="+path, "-device", "nvme-ns,drive="+name)
	}
	g.output("mkfs.ext4", "-q", "-d", g.root, g.root+".system")
	return options
}
