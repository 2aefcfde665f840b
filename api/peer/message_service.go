package peer

import "github.com/twine/twine/structs"

// MaxServices bounds the jobs that one stream follows.
const MaxServices = 4096

// ServiceWishes changes which jobs a stream follows. A new stream follows none.
type ServiceWishes struct {
	Drop []structs.JobID `codec:"drop,omitempty"`
	Add  []structs.JobID `codec:"add,omitempty"`
}

// ServiceMember is where one of a job's tasks is, or last was.
type ServiceMember struct {
	structs.Endpoint

	// Listed says that clients should use it. One that is not placed has no ports.
	Listed bool `codec:"listed,omitempty" json:"listed,omitempty"`
}

// ServiceNews is a job's members, or a change to them.
type ServiceNews struct {
	Job structs.JobID `codec:"job"`
	// Whole replaces all that the agent has, and More says that the next news of the job belongs to this one.
	Whole bool `codec:"whole,omitempty"`
	More  bool `codec:"more,omitempty"`
	// Stale says that the server could not catch up with a leader. What the agent has may be newer.
	Stale  bool `codec:"stale,omitempty"`
	Exists bool `codec:"exists,omitempty"`
	// FirstPort is the name of the port that the job declares first.
	FirstPort string `codec:"first_port,omitempty"`

	Set  []ServiceMember `codec:"set,omitempty"`
	Gone []int           `codec:"gone,omitempty"`
}
