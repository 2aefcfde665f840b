package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

// Job is a Twine job. A field that is empty is left out.
type Job struct {
	Notes

	Name string
	// Origin says what it was made from.
	Origin string
	Type   structs.JobType

	Entitlement, Count, Priority, Retries string
	StopDelay, StopTimeout, RegistryLogin string

	Main           Process
	Init, Sidecars []*Process

	SecretEnv, SecretFiles, Prefer Map
	After, Require                 []string

	Ports     []*Port
	Checks    []Check
	Container Container
	Templates []Template
	// Settings holds the job's other blocks, in their order.
	Settings Block

	stopSignal string
	volumes    []volume
	artifacts  []string
	file       *File
}

// Port is a port block.
type Port struct {
	Name, Static, To string
	Tags             []string
}

// Check is a check block.
type Check struct {
	GRPC, TLS                                             bool
	Port, Path, GRPCService, ServerName                   string
	Command                                               []string
	Interval, Timeout, Failures, RestartAfter, StartGrace string
}

// Template is a template block.
type Template struct{ Path, Text, OnChange, Signal string }

// AddPort adds a port, under a name like the one given.
func (j *Job) AddPort(name string) *Port {
	name = Unique(Name(name), "-", func(name string) bool {
		return slices.ContainsFunc(j.Ports, func(port *Port) bool { return structs.PortEnvName(port.Name) == structs.PortEnvName(name) })
	})

	// Past the limit the job is refused anyway, and a list that grew on would make each search slower.
	port := &Port{Name: name}
	if len(j.Ports) <= structs.MaxPorts {
		j.Ports = append(j.Ports, port)
	}
	return port
}

// Bridged reports whether the job's tasks have a network of their own.
func (j *Job) Bridged() bool {
	return slices.ContainsFunc(j.Ports, func(port *Port) bool { return port.To != "" })
}

// Signal returns the name of a signal as Twine spells it.
func Signal(name string) string {
	if !IsPlain(name) {
		return name
	}
	return "SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG")
}

// SetStopSignal sets the signal that stops the job's tasks, unless it is empty.
func (j *Job) SetStopSignal(line int, name string) {
	switch signal := Signal(name); {
	case name == "":
	case IsPlain(signal) && !slices.Contains(structs.Signals, signal):
		j.Note(line, "the stop signal %s is left out: set stop_signal to one of %s", name, Advice(strings.Join(structs.Signals, ", ")))
	default:
		j.stopSignal = signal
	}
}

func (j *Job) block() *Block {
	b := &Block{Type: "job", Label: j.Name, Comment: j.after(j.Origin)}
	b.Set("entitlement", Quote(j.Entitlement))
	if j.Type != structs.JobService {
		b.Set("type", Quote(string(j.Type)))
	}
	b.Set("count", Bare(j.Count)).Set("priority", Bare(j.Priority)).Set("retries", Bare(j.Retries)).Set("after", List(j.After))

	j.Main.write(b.part())
	b.Set("secret_env", j.SecretEnv.value(quote)).Set("secret_files", j.SecretFiles.value(quote)).Set("registry_login", Quote(j.RegistryLogin))
	b.part().Set("stop_delay", Quote(j.StopDelay)).Set("stop_signal", Quote(j.stopSignal)).Set("stop_timeout", Quote(j.StopTimeout))
	b.part().Set("require", List(j.Require)).Set("prefer", j.Prefer.value(Bare))

	for _, process := range j.Init {
		process.write(b.Add("init", process.Name))
	}
	for _, process := range j.Sidecars {
		process.write(b.Add("sidecar", process.Name))
	}
	j.writeService(b)
	j.writeContainer(b)
	b.blocks = append(b.blocks, j.Settings.blocks...)

	for _, t := range j.Templates {
		b.Add("template", t.Path).Set("on_change", Quote(t.OnChange)).Set("signal", Quote(t.Signal)).Set("text", Lines(cmp.Or(t.Text, `{{""}}`)))
	}
	return b
}

func (j *Job) writeService(b *Block) {
	for _, port := range j.Ports {
		b.Add("port", port.Name).Set("static", Bare(port.Static)).Set("to", Bare(port.To)).Set("tags", List(port.Tags))
	}
	for _, c := range j.Checks {
		b.Add("check", "").Set("port", Quote(c.Port)).Set("path", Quote(c.Path)).Set("command", List(c.Command)).
			Set("grpc", True(c.GRPC)).Set("grpc_service", Quote(c.GRPCService)).Set("tls", True(c.TLS)).Set("server_name", Quote(c.ServerName)).
			Set("interval", Quote(c.Interval)).Set("timeout", Quote(c.Timeout)).Set("failures", Bare(c.Failures)).
			Set("restart_after", Quote(c.RestartAfter)).Set("start_grace", Quote(c.StartGrace))
	}
}

var bracesPattern = regexp.MustCompile(`\{\{+`)

// Verbatim returns the text of a template that gives the text.
func Verbatim(text string) string { return bracesPattern.ReplaceAllString(text, `{{"$0"}}`) }
