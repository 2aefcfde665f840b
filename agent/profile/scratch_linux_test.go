package profile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

// loopDevice returns a block device with the content, which goes when the test or its process ends.
func (r *rig) loopDevice(content []byte) string {
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		r.t.Skipf("needs root, and loop devices: %v", err)
	}
	defer func() { _ = control.Close() }()

	image, err := os.Create(filepath.Join(r.dir, "disk"))
	r.must(err)
	defer func() { _ = image.Close() }()
	_, err = image.Write(content)
	r.must(err)

	for attempt := 0; ; attempt++ {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		r.must(err)
		device, err := os.OpenFile("/dev/loop"+strconv.Itoa(number), os.O_RDWR, 0)
		r.must(err)
		r.t.Cleanup(func() { _ = device.Close() })

		config := unix.LoopConfig{Fd: uint32(image.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
		// Another process may have taken it meanwhile.
		if err := unix.IoctlLoopConfigure(int(device.Fd()), &config); !errors.Is(err, unix.EBUSY) || attempt == 10 {
			r.must(err)
			return device.Name()
		}
	}
}

func TestADeviceInUseIsNotFormatted(t *testing.T) {
	r, content := newRig(t), bytes.Repeat([]byte("precious"), 1<<20)
	r.machine.ScratchDevice = r.loopDevice(content)
	device := scratch{r.machine}
	r.must(device.checkDevice())

	// A mount, swap or an array makes the same claim.
	holder, err := os.OpenFile(device.ScratchDevice, os.O_RDONLY|unix.O_EXCL, 0)
	r.must(err)
	defer func() { _ = holder.Close() }()

	const refusal = "the -scratch-device is in use"
	r.begin(t.Context(), r.next(structs.HostSettings{ScratchFilesystem: "ext4"}))
	r.expectFailed(refusal, &structs.HostSettings{})

	// A switch that is resumed has been vetted long ago.
	if err := device.apply(t.Context(), "", "ext4"); err == nil || err.Error() != refusal {
		t.Errorf("formatting it gives %v", err)
	}
	if now, err := os.ReadFile(device.ScratchDevice); err != nil || !bytes.Equal(now, content) {
		t.Errorf("the device has been written to (%v)", err)
	}
}
