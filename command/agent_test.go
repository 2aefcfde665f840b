package command

import (
	"context"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
)

// agentOptionsOf reads a command line of `twine agent`, and starts nothing.
func agentOptionsOf(arguments ...string) (options *agentOptions, err error) {
	cmd := agentCommand()
	cmd.Action = func(_ context.Context, cmd *cli.Command) error {
		options, err = readAgentOptions(cmd)
		return err
	}
	applyConventions(cmd)

	err = cmd.Run(context.Background(), append([]string{"agent"}, arguments...))
	return options, err
}

func writeAgentFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAgentUsageErrors(t *testing.T) {
	for line, want := range map[string]string{
		"":                              "say what to be",
		"-run-tasks -join a":            "-run-tasks is for a server",
		"-server -cpu 8":                "without -run-tasks",
		"-server web.hcl":               "only -dev takes job files",
		"-server -advertise 0.0.0.0":    "others can reach",
		"-server -data-dir=":            "the path is empty",
		"-dev -join a":                  "takes no -join",
		"-dev -bind 10.0.0.1":           "only on loopback",
		"-dev -bind 127.0.0.1/0":        "only on loopback",
		"-dev -var a=b":                 "none is given",
		"-dev -bind 127.0.0.1:7646":     "with no port",
		"-join 10.0.0.1:7647":           "with no port",
		"-join a,b":                     "once for each server",
		"-dev -memory 16":               `"16GiB"`,
		"-dev -memory 256m":             `did you mean "256MiB"?`,
		"-dev -cpu 0":                   "from 0.001",
		"-dev -label disk":              "not KEY=VALUE",
		"-dev -label a=1 -label a=2":    "two values",
		"-dev -topology zone=a":         "not a topology level",
		"-dev -name a/b":                "must be letters",
		"-dev -log-level loud":          "not trace, debug",
		"-dev -host-root /nowhere":      `"/nowhere" does not exist`,
		"-dev -host-root /dev/null":     `"/dev/null" is not a directory`,
		"-dev -scratch-device /":        `"/" is not a block device`,
		"-dev -scratch-device /dev/sdb": `may be another disk after a reboot`,
		"-dev -power-idle 60V":          `power is in W, kW or MW`,
		"-dev -power-peak 0":            `more than 0W`,
		"-dev -power-peak 1MW":          `at most 100kW`,
		"-server -power-idle 60W":       `without -run-tasks`,

		"-dev -power-idle 60 -power-peak 50W": `not above the -power-idle of 60W`,

		"-join a --allow-simulated": `-allow-simulated is for a server`,
	} {
		_, err := agentOptionsOf(strings.Fields(line)...)

		var output strings.Builder
		if code := report(&output, err); code != exitUsage || !strings.Contains(output.String(), want) {
			t.Errorf("%q: got exit %d and %q, want a usage error with %q", line, code, output.String(), want)
		}
	}
}

func TestAgentFlagsWinOverTheConfigFile(t *testing.T) {
	path := writeAgentFile(t, "agent.hcl", `
server     = true
run_tasks  = true
data_dir   = "data"
token_file = "/etc/server.token"
name       = "from-file"
bind       = "10.0.0.0/8"
advertise  = "192.0.2.1"
join       = ["a", "b"]
topology   = { dc = "a", rack = "r7" }
label      = { disk = "ssd", list = "a,b" }
cpu        = 8
memory     = "16GiB"
power_idle = 60
power_peak = "0.4kW"
log_level  = "debug"
log_json   = true
`)

	got, err := agentOptionsOf("-config", path, "--name", "from-flag",
		"-join", "c", "-join", "::1", "-log-json=false")
	want := &agentOptions{
		server: true, runTasks: true, name: "from-flag", join: []string{"c", "::1"},
		dataDir: filepath.Join(filepath.Dir(path), "data"), tokenFile: "/etc/server.token", configFile: path,
		bind:      addressChoice{network: netip.MustParsePrefix("10.0.0.0/8")},
		advertise: addressChoice{address: netip.MustParseAddr("192.0.2.1")},
		topology:  structs.Topology{Region: "default", Datacenter: "a", MSB: "default", Row: "default", Rack: "r7"},
		labels:    map[string]string{"disk": "ssd", "list": "a,b"},
		cpu:       8 * structs.Core, memory: 16 * structs.GiB, logLevel: hclog.Debug,
		power: structs.PowerRange{Idle: 60 * structs.Watt, Peak: 400 * structs.Watt},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestAgentConfigFaultsNameTheirLines(t *testing.T) {
	path := writeAgentFile(t, "agent.hcl",
		"data-dir = \"a\"\nmemory = \"1G\"\npower_idle = \"/\"\nname = [\"a\", \"b\"]\n")
	_, err := agentOptionsOf("-config", path)

	for _, want := range []string{
		`:1:1: unknown setting "data-dir"; did you mean "data_dir"?`,
		`:2:1: memory: "1G" has an ambiguous unit`,
		`:3:1: power_idle: `,
		`:4:1: name takes one value`,
	} {
		if err == nil || !strings.Contains(err.Error(), path+want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAgentTokenFiles(t *testing.T) {
	for _, content := range []string{"abc", "abc\n", "\xef\xbb\xbf abc\r\n\r\n", "\xff\xfea\x00b\x00c\x00\r\x00\n\x00"} {
		options := agentOptions{tokenFile: writeAgentFile(t, "agent.token", content)}
		if token, err := options.readToken(); token != "abc" {
			t.Errorf("%q: got %q, %v", content, token, err)
		}
	}

	for _, content := range []string{
		"", "secret\nsecret\n", `{"token":"secret"}`, "secret\xff", strings.Repeat("secret", 1000),
	} {
		options := agentOptions{tokenFile: writeAgentFile(t, "agent.token", content)}
		if _, err := options.readToken(); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.20q: got %v", content, err)
		}
	}
}

func TestAgentAddresses(t *testing.T) {
	const one, two = "lo=127.0.0.1 eth0=10.0.0.5 eth0=fe80::1", "eth0=10.0.0.5 eth1=192.168.1.5"

	for _, test := range []struct{ interfaces, flags, previous, want string }{
		{one, "-server", "", "10.0.0.5 10.0.0.5"},
		{one + " eth0=2001:db8::1 docker0=172.17.0.1 eth1=10.0.0.5", "-server", "", "10.0.0.5 10.0.0.5"},
		{"eth0=2001:db8::1", "-server", "", "2001:db8::1 2001:db8::1"},
		{one, "-server", "10.0.0.9", "10.0.0.5 10.0.0.5"},
		{one, "-server -bind 0.0.0.0", "", "0.0.0.0 10.0.0.5"},
		{one, "-server -advertise 192.0.2.1", "", "10.0.0.5 192.0.2.1"},
		{one, "-server -bind 10.1.0.0/16", "", "no address in 10.1.0.0/16; it has 127.0.0.1 (lo), 10.0.0.5 (eth0)"},
		{two, "-server", "", "several addresses: 10.0.0.5 (eth0), 192.168.1.5 (eth1); choose one with -bind"},
		{two, "-server -bind 0.0.0.0", "", "choose one with -advertise"},
		{two, "-server", "192.168.1.5", "192.168.1.5 192.168.1.5"},
		{two, "-server -bind 10.0.0.0/8", "192.168.1.5", "10.0.0.5 10.0.0.5"},
		{two, "-server -bind 127.0.0.9", "", "127.0.0.9 127.0.0.9"},
		{two, "-dev", "", "127.0.0.1 127.0.0.1"},
		{"lo=127.0.0.1", "-server", "", "no address that others can reach"},
	} {
		options, err := agentOptionsOf(strings.Fields(test.flags)...)
		if err != nil {
			t.Fatal(err)
		}

		finder := addressFinder{list: func() (list []interfaceAddress, _ error) {
			for entry := range strings.FieldsSeq(test.interfaces) {
				name, address, _ := strings.Cut(entry, "=")
				list = append(list, interfaceAddress{name: name, address: netip.MustParseAddr(address)})
			}
			return list, nil
		}}
		finder.previous, _ = netip.ParseAddr(test.previous)

		bind, advertise, err := finder.addresses(options)
		got := bind.String() + " " + advertise.String()
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestAgentManualHasEveryFlagAndAValidConfigFile(t *testing.T) {
	content, err := os.ReadFile("../website/docs/agent.md")
	if err != nil {
		t.Fatal(err)
	}
	page := string(content)

	for _, flag := range agentCommandFlags() {
		if name := "`-" + flag.Names()[0]; !strings.Contains(page, name+"`") && !strings.Contains(page, name+" ") {
			t.Errorf("the manual does not have %s`", name)
		}
	}

	_, example, _ := strings.Cut(page, "```hcl\n")
	example, _, _ = strings.Cut(example, "```")
	if _, err := agentOptionsOf("-config", writeAgentFile(t, "agent.hcl", example)); err != nil {
		t.Error(err)
	}
}
