package structs

import (
	"net/url"
	"strings"
	"time"
	"unicode/utf8"
)

const maxGRPCServiceBytes = 256

var serverNamePattern = lazily(`^[A-Za-z0-9_.-]{1,253}$`)

// Check tests a task's health: by HTTP with Port and Path, by gRPC with Port and GRPC,
// by TCP with Port alone, or by running Command in the task.
type Check struct {
	// Port names the port to connect to.
	Port string `json:"port,omitempty"`
	// Path is asked for with a GET, and passes with a status from 200 to 399.
	Path string `json:"path,omitempty"`
	// GRPC calls the standard health service, and passes if that answers SERVING.
	GRPC bool `json:"grpc,omitempty"`
	// GRPCService is the service to ask about. Without it, that is the whole server.
	GRPCService string `json:"grpc_service,omitempty"`
	// TLS connects by TLS. Any certificate will do, since the agent knows whose port it dials.
	TLS bool `json:"tls,omitempty"`
	// ServerName is sent in the handshake and as the request's host, for a server that has several.
	ServerName string `json:"server_name,omitempty"`
	// Command runs in the task, and passes by exiting with 0.
	Command []string `json:"command,omitempty"`

	// Interval is the time between tries, and Timeout bounds one.
	Interval Duration `json:"interval,omitempty"`
	Timeout  Duration `json:"timeout,omitempty"`
	// Failures is how many in a row make a healthy task unhealthy.
	Failures int `json:"failures,omitempty"`
	// RestartAfter restarts a task that this check has held unhealthy for so
	// long. Zero means never: the check then only says whether it is ready for traffic.
	RestartAfter Duration `json:"restart_after,omitempty"`
	// StartGrace is how long after a run's start RestartAfter begins to count, unless the check passes sooner.
	StartGrace Duration `json:"start_grace,omitempty"`
}

func (c Check) validate(p *problems, field string, names declared) {
	switch {
	case len(c.Command) > 0 && (c.Port != "" || c.Path != "" || c.GRPC || c.TLS):
		p.invalid(field, "has a command, so it cannot have a port or a path, nor tls or grpc")
	case len(c.Command) > 0:
		p.checkCommand(field+".command", c.Command, names)
	case c.Port == "":
		p.invalid(field, "needs a port and a path (HTTP), a port alone (TCP), or a command")
	default:
		p.checkDeclared(field+".port", "port", c.Port, names.ports)
	}
	c.validateRequest(p, field)

	checkRange(p, field+".interval", c.Interval, minCheckInterval, MaxDuration)
	checkRange(p, field+".timeout", c.Timeout, Duration(time.Millisecond), MaxDuration)
	checkRange(p, field+".failures", c.Failures, 1, MaxAttempts)
	checkRange(p, field+".restart_after", c.RestartAfter, 0, MaxDuration)
	checkRange(p, field+".start_grace", c.StartGrace, 0, MaxDuration)
	if c.StartGrace > 0 && c.RestartAfter == 0 {
		p.invalid(field+".start_grace", "needs restart_after; without that the check restarts nothing, however slow the start")
	}
}

func (c Check) validateRequest(p *problems, field string) {
	if c.Path != "" {
		_, err := url.ParseRequestURI(c.Path)
		if err != nil || c.Path[0] != '/' || strings.ContainsAny(c.Path, " #") || !utf8.ValidString(c.Path) {
			p.invalid(field+".path", `is %s, not the path of a URL, such as "/health"`, quote(c.Path))
		}
	}

	switch {
	case c.GRPC && c.Path != "":
		p.invalid(field+".path", "does not apply to a gRPC check; grpc_service names what to ask about")
	case c.GRPCService != "" && !c.GRPC:
		p.invalid(field+".grpc_service", "needs grpc = true")
	case len(c.GRPCService) > maxGRPCServiceBytes || !utf8.ValidString(c.GRPCService):
		p.invalid(field+".grpc_service", `is %s, not the name of a service, such as "shop.v1.Cart"`, quote(c.GRPCService))
	}

	switch {
	case c.ServerName == "":
	case !c.TLS && !c.GRPC && c.Path == "":
		p.invalid(field+".server_name", "needs a path, tls or grpc, since a connection alone sends no name")
	case !serverNamePattern.MatchString(c.ServerName):
		p.invalid(field+".server_name", `is %s, not a host name such as "shop.example.com"`, quote(c.ServerName))
	}
}
