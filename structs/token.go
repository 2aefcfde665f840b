package structs

// Role says what an API token may do.
type Role string

// RoleAdmin may do everything.
const RoleAdmin Role = "admin"

// Identity is the holder of an API token.
type Identity struct {
	// Token is the token's name, never its secret.
	Token string `json:"token"`
	Role  Role   `json:"role"`
}
