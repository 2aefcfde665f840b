package structs

// Permits refuses a job that would give its submitter more than the role has. It
// leaves out the controller's URL and access to the host, which the job's entitlement decides on.
func (r Role) Permits(job *Job) error {
	refuse := func(field, format string, args ...any) error {
		err := Errorf(CodeForbidden, format, args...)
		err.Field = field
		return err
	}

	switch {
	case r == RoleAdmin:
	case job.Scope == ScopeFleet:
		return refuse("scope", `only an admin may set scope = "fleet"`)
	case job.APIIdentity != nil && !r.Includes(job.APIIdentity.Role):
		return refuse("api_identity.role", "a token with the role %s may not give tasks the role %s", r, job.APIIdentity.Role)
	}
	return nil
}
