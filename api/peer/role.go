package peer

// Role is the kind of a member.
type Role string

// The roles.
const (
	RoleServer  Role = "server"
	RoleMachine Role = "machine"
)
