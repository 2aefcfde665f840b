package httpapi

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/twine/twine/structs"
)

// access says who may call a route: the holder of a role that includes the one it names. The zero value is the strictest.
type access int

const (
	accessAdmin access = iota
	accessOperator
	accessDeployer
	accessViewer
	accessMetrics
	// accessToken admits the holder of any API token.
	accessToken
	accessPublic
)

func (a access) String() string {
	return [...]string{"admin", "operator", "deployer", "viewer", "metrics", "token", "public"}[a]
}

// takesScoped reports whether a token with a scope may call the route.
func (r *route) takesScoped() bool {
	return r.scoped || r.access == accessPublic || strings.Contains(r.path, "{entitlement}")
}

func (c *call) authorize() error {
	if c.route.access == accessPublic && c.route.method == http.MethodGet {
		return nil // These cost nothing, and load balancers rely on them.
	} else if c.route.access == accessPublic {
		return c.charge()
	}
	if err := c.identify(); err != nil {
		return err
	}

	switch needed := structs.Role(c.route.access.String()); {
	case c.route.access != accessToken && !c.identity.Role.Includes(needed):
		return structs.Errorf(structs.CodeForbidden, "this needs the role %s, and token %q has the role %s",
			needed, c.identity.Token, c.identity.Role)

	case c.identity.Scope != nil && !c.route.takesScoped():
		return structs.Errorf(structs.CodeForbidden, "this is about the whole cluster, and token %q reaches only entitlement %s",
			c.identity.Token, strings.Join(c.identity.Scope, ", "))
	}

	if err := c.reach(c.pathValue("entitlement")); err != nil {
		return err
	}
	if c.route.method != http.MethodGet && strings.HasPrefix(c.route.path, jobPath) && c.identity.Role != structs.RoleAdmin {
		id, err := c.jobID()
		if err != nil {
			return err
		}
		return c.handler.Jobs.CheckChange(c.context(), c.identity, id)
	}
	return nil
}

// reach refuses an entitlement beyond the token's scope, alike whether or not it exists. An empty name passes.
func (c *call) reach(entitlement string) error {
	if entitlement == "" || c.identity.Scope.Covers(entitlement) {
		return nil
	}

	var advice string
	if entitlement == structs.DefaultEntitlement && len(c.identity.Scope) > 0 {
		advice = fmt.Sprintf(", which is where a bare name is: write %[1]s/NAME, or set TWINE_ENTITLEMENT=%[1]s", c.identity.Scope[0])
	}
	return structs.Errorf(structs.CodeForbidden, "token %q reaches only entitlement %s, not %q%s",
		c.identity.Token, strings.Join(c.identity.Scope, ", "), clip(entitlement), advice)
}
