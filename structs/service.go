package structs

import (
	"net"
	"strconv"
	"time"
)

const (
	// DefaultStopDelay is the stop_delay of a task that has a port. It outlasts an election, during which clients learn nothing.
	DefaultStopDelay = Duration(3 * time.Second)
	// maxStopDelay bounds stop_delay, which no deadline cuts short.
	maxStopDelay = Duration(time.Hour)
)

// ServiceSummary is a row in the list of services. A service is a job that has a port.
type ServiceSummary struct {
	Name        string `json:"name"`
	Entitlement string `json:"entitlement"`
	// Ports are the names of the job's ports, and of any that only its older tasks have.
	Ports []string `json:"ports"`
	// EndpointCount counts the endpoints, and Unconfirmed those among them that are so.
	EndpointCount int `json:"endpoint_count"`
	Unconfirmed   int `json:"unconfirmed"`
	// MovingTo is set while the job changes entitlement. Both of its names then have all the endpoints.
	MovingTo string `json:"moving_to,omitempty"`
}

// Service is a service with one page of its endpoints.
type Service struct {
	ServiceSummary

	// Digest is the same on every page, and changes with any endpoint of any of them.
	Digest    string     `json:"digest"`
	Endpoints []Endpoint `json:"endpoints"`
}

// Endpoint is a task that clients should use.
type Endpoint struct {
	Index int `json:"index"`
	// Address is that of its machine.
	Address string         `json:"address"`
	Ports   map[string]int `json:"ports"`
	Machine string         `json:"machine"`
	// Version is that of the job which the task runs.
	Version int `json:"version"`
	// Unconfirmed says that the task was healthy when contact with its machine was lost, or was planned to be.
	// It is listed because the service has no other, or because so many machines were lost at once.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// HostPort returns the address to dial for the named port, or "" if the endpoint's version has no such port.
func (e Endpoint) HostPort(port string) string {
	number, found := e.Ports[port]
	if !found {
		return ""
	}
	return net.JoinHostPort(e.Address, strconv.Itoa(number))
}

// DNSPort is where each agent answers DNS, unless it is told otherwise.
const DNSPort = 7649

// TargetGroup is one endpoint's port, in the form of Prometheus's http_sd.
type TargetGroup struct {
	// Targets are each "HOST:PORT", and Labels say whose they are.
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}
