package sensors

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/structs"
)

// sysfs is a tree in the kernel's layout: devices under /sys/devices, and links to them under /sys/class.
type sysfs struct {
	t    *testing.T
	root string
}

func (s sysfs) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// device makes or changes one, with files given as NAME=CONTENT.
func (s sysfs) device(class, path string, files ...string) {
	s.t.Helper()
	dir := filepath.Join(s.root, "sys/devices/virtual", class, path)
	for _, file := range files {
		name, content, _ := strings.Cut(file, "=")
		s.must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		s.must(os.WriteFile(filepath.Join(dir, name), []byte(content+"\n"), 0o644))
	}

	link := filepath.Join(s.root, "sys/class", class, filepath.Base(path))
	s.must(os.MkdirAll(filepath.Dir(link), 0o755))
	if err := os.Symlink(dir, link); !os.IsExist(err) {
		s.must(err)
	}
}

func wantFigure(t *testing.T, got Figure, watts structs.Watts, problem string) {
	t.Helper()
	if got.Watts != watts || got.Known != (watts != 0) || !strings.Contains(got.Problem, problem) || problem == "" && got.Problem != "" {
		t.Errorf("got %+v, want %s and the problem %q", got, watts, problem)
	}
}

func TestRAPLCountsPackagesAndMemoryOnceAndWrapsAround(t *testing.T) {
	s := sysfs{t, t.TempDir()}
	zones := []struct{ path, name, before, after string }{
		{"intel-rapl/intel-rapl:0", "package-0", "1000000", "101000000"},
		{"intel-rapl/intel-rapl:0/intel-rapl:0:0", "core", "0", "70000000"},
		{"intel-rapl/intel-rapl:0/intel-rapl:0:1", "dram", "0", "14000000"},
		{"intel-rapl/intel-rapl:1", "package-1", "262123328850", "40000000"},
		{"intel-rapl/intel-rapl:1/intel-rapl:1:0", "dram", "0", "0"},
		{"intel-rapl/intel-rapl:2", "psys", "0", "400000000"},
		{"intel-rapl-mmio/intel-rapl-mmio:0", "package-0", "1000000", "101000000"},
	}
	for _, zone := range zones {
		s.device("powercap", zone.path, "name="+zone.name, "energy_uj="+zone.before, "max_energy_range_uj=262143328850")
	}

	power, now := NewPower(s.root, false), time.Unix(1000, 0)
	read := func() Readings {
		now = now.Add(2 * time.Second)
		return power.Read(t.Context(), now)
	}
	wantFigure(t, read().RAPL, 0, "")

	for _, zone := range zones {
		s.device("powercap", zone.path, "energy_uj="+zone.after)
	}
	got := read()
	wantFigure(t, got.RAPL, (50+7+30)*structs.Watt, "")
	if second := filepath.Join(s.root, "sys/class/powercap/intel-rapl:1"); len(got.Packages) != 2 || got.Packages[second] != 30*structs.Watt {
		t.Errorf("the packages are %v", got.Packages)
	}

	wantFigure(t, read().RAPL, 0, "intel-rapl:0 stands still")
	s.device("powercap", zones[3].path, "energy_uj=")
	wantFigure(t, read().RAPL, 0, "which is no number")
}

func TestOnlyAMeterOfTheWholeMachineCounts(t *testing.T) {
	for name, test := range map[string]struct {
		files   []string
		watts   structs.Watts
		problem string
	}{
		"average":       {[]string{"name=power_meter", "power1_average=182000000", "power1_average_interval=1000"}, 182 * structs.Watt, ""},
		"input":         {[]string{"name=power_meter", "power1_input=90500000"}, 90_500, ""},
		"in the device": {[]string{"name=power_meter", "device/name=power_meter", "device/power1_average=7000000"}, 7 * structs.Watt, ""},
		"a processor's": {[]string{"name=fam15h_power", "power1_input=90000000"}, 0, ""},
		"too slow":      {[]string{"name=power_meter", "power1_average=182000000", "power1_average_interval=300000"}, 0, "over 300000 ms"},
		"garbled":       {[]string{"name=power_meter", "power1_average=x"}, 0, "cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			s := sysfs{t, t.TempDir()}
			s.device("hwmon", "hwmon0", "name=amdgpu", "power1_average=300000000")
			s.device("hwmon", "hwmon1", test.files...)
			wantFigure(t, readMeter(s.root), test.watts, test.problem)
		})
	}
}

func TestNetworkIsTheBusiestPhysicalLink(t *testing.T) {
	s := sysfs{t, t.TempDir()}
	s.device("net", "eth0", "device/vendor=1", "speed=1000", "statistics/rx_bytes=0", "statistics/tx_bytes=500")
	s.device("net", "eth1", "device/vendor=1", "speed=-1", "statistics/rx_bytes=0")
	s.device("net", "veth0", "speed=10", "statistics/rx_bytes=0")
	power, now := NewPower(s.root, false), time.Unix(1000, 0)
	power.Read(t.Context(), now)

	s.device("net", "eth0", "statistics/rx_bytes=25000000", "statistics/tx_bytes=100000500")
	s.device("net", "eth1", "statistics/rx_bytes=900000000")
	s.device("net", "veth0", "statistics/rx_bytes=900000000")
	if got := power.Read(t.Context(), now.Add(2*time.Second)).Network; got != 400 {
		t.Errorf("the load is %d, want 400", got)
	}
}

func TestGPUPowerIsOfAllDevicesOrNone(t *testing.T) {
	installSMI(t, `test "$1" = --query-gpu=power.draw && printf '71.25\n300.50\n'`)
	wantFigure(t, readGPUs(t.Context()), 371_750, "")

	installSMI(t, `printf '71.25\n[N/A]\n'`)
	wantFigure(t, readGPUs(t.Context()), 0, "[N/A]")

	installSMI(t, "echo no driver; exit 9")
	wantFigure(t, readGPUs(t.Context()), 0, "no driver")

	t.Setenv("PATH", t.TempDir())
	wantFigure(t, readGPUs(t.Context()), 0, "")
}

func TestASensorThatHangsGoesStaleAndIsAskedOnce(t *testing.T) {
	asked, answers := make(chan struct{}, 9), make(chan Figure)
	sensor := &slowSensor{name: "it", interval: time.Second, last: Figure{Watts: 5, Known: true}, ask: func(context.Context) Figure {
		asked <- struct{}{}
		return <-answers
	}}

	now := time.Unix(1000, 0)
	wantFigure(t, sensor.read(t.Context(), now), 5, "")
	wantFigure(t, sensor.read(t.Context(), now.Add(2*time.Second)), 5, "")
	wantFigure(t, sensor.read(t.Context(), now.Add(staleAfter)), 0, "no answer")

	answers <- Figure{Watts: 6, Known: true}
	if got := <-sensor.answer; got.Watts != 6 || len(asked) != 1 {
		t.Errorf("got %+v after %d questions", got, len(asked))
	}
}
