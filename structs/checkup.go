package structs

import (
	"slices"
	"time"
)

// Severity says how soon a finding needs attention.
type Severity string

// The severities.
const (
	// SeverityOK is that of a checkup with no finding.
	SeverityOK Severity = "ok"
	// SeverityNotice is worth knowing, and may be as the operator wants it.
	SeverityNotice Severity = "notice"
	// SeverityWarning harms some jobs, or leaves the cluster less able to bear a failure.
	SeverityWarning Severity = "warning"
	// SeverityCritical keeps the cluster from its work, or is about to.
	SeverityCritical Severity = "critical"
)

// Rank is higher for a worse severity, and -1 for what is none.
func (s Severity) Rank() int {
	return slices.Index([]Severity{SeverityOK, SeverityNotice, SeverityWarning, SeverityCritical}, s)
}

// Checkup is what one server finds of the whole cluster. It quotes no text of a job, a task or an operator.
type Checkup struct {
	// Severity is that of the worst finding.
	Severity Severity `json:"severity"`
	Server   string   `json:"server"`
	// CheckedAt is when the checkup was made. One may be used again for up to 30 s.
	CheckedAt time.Time `json:"checked_at"`
	// Findings has at most one of each type, the worst first.
	Findings []Finding `json:"findings"`

	Groups  []GroupCheckup  `json:"groups"`
	Servers []ServerCheckup `json:"servers"`
	// Machines and Jobs count all that were looked at.
	Machines int `json:"machines"`
	Jobs     int `json:"jobs"`
}

// Finding is one kind of trouble, with all that it affects.
type Finding struct {
	// Type is stable, and names a section of the runbook. Message and Advice are for people.
	Type     string   `json:"type"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Advice   string   `json:"advice"`
	// Count is how many it affects, and Subjects are the first of them.
	Count    int       `json:"count"`
	Subjects []Subject `json:"subjects"`
}

// Subject is something that a finding is about.
type Subject struct {
	// Kind is "cluster", "group", "server", "machine", "entitlement", "profile", "job", "power_domain" or "version".
	Kind string `json:"kind"`
	// Name is "ENTITLEMENT/NAME" for a job.
	Name string `json:"name"`
	// Detail is for people.
	Detail string `json:"detail,omitempty"`
}

// GroupCheckup is how root or a shard stands.
type GroupCheckup struct {
	Name string `json:"name"`
	// Leader is a server's name, or empty if the server that checked knows none.
	Leader string `json:"leader"`
	// Voters counts the servers that vote, and Up those of them that answered.
	Voters int `json:"voters"`
	Up     int `json:"up"`
	// Tolerance is how many more it can lose and keep a majority. Below 0 it has none.
	Tolerance int `json:"tolerance"`
}

// ServerCheckup is how a server stands. One that is not Up has only its name, address and version.
type ServerCheckup struct {
	Name string `json:"name"`
	// Address is the host that it advertises, and Version its release.
	Address string `json:"address"`
	Version string `json:"version"`
	// Up says that it has answered the server that checked.
	Up bool `json:"up"`
	// DiskFree and DiskSize are of the file system of its data dir.
	DiskFree Bytes `json:"disk_free,omitempty"`
	DiskSize Bytes `json:"disk_size,omitempty"`
	// Lagging are the groups in which it has not caught up with the others.
	Lagging []string `json:"lagging,omitempty"`
}
