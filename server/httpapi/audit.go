package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Audit is the record of who changed or entered what. It bounds an entry's text, and gives it its time and server.
type Audit interface {
	// Begin has the entry recorded, as of unknown outcome, if the server dies before done is called.
	Begin(entry structs.AuditEntry) (done func())
	Record(entry structs.AuditEntry)
	ReadAudit(ctx context.Context, query structs.AuditQuery, page paging.Page) (found structs.AuditPage, next string, err error)
}

// maxIdleTargets bounds those of a request that was turned down, whose names nothing has checked.
const maxIdleTargets = 25

// trail is what a call will leave in the audit log.
type trail struct {
	targets []string
	detail  string
	failure *structs.Error
	// done is set between Begin and Record.
	done  func()
	ended bool
}

func (h *handler) auditRoutes() []route {
	return []route{glance(paged(route{
		name: "getAudit", path: "/v1/audit", access: accessAdmin, quiet: true,
		summary: "Give a page of the audit log of all servers, newest first",
		query: []parameter{
			{name: "who", description: "Only the entries of this token or user"},
			{name: "action", description: `Only those of the route with this operation id, such as "scaleJob"`},
			{name: "target", description: `Only those about this, such as "default/web", or about anything in this entitlement`},
			{name: "outcome", description: `Only "ok", "unknown" or this error code`},
			{name: "since", description: "Only those from this time on, in RFC 3339"},
			{name: "until", description: "Only those before this time"},
		},
	}), h.getAudit)}
}

func (h *handler) getAudit(c *call) (found structs.AuditPage, err error) {
	query := structs.AuditQuery{
		Who: c.query.Get("who"), Action: c.query.Get("action"), Target: c.query.Get("target"), Outcome: c.query.Get("outcome"),
	}

	actions, outcomes := []string{"unknown", structs.AuditRecovery}, []string{structs.AuditOK, structs.AuditUnknown}
	for _, r := range h.routes {
		actions = append(actions, r.name)
	}
	for code := range statusOfCode {
		outcomes = append(outcomes, string(code))
	}
	slices.Sort(outcomes)

	if err := cmp.Or(c.oneOf("action", actions), c.oneOf("outcome", outcomes), c.instant("since", &query.Since),
		c.instant("until", &query.Until)); err != nil {
		return found, err
	}

	found, c.next, err = h.Audit.ReadAudit(c.context(), query, c.page)
	return found, err
}

// isAudited reports whether the route's calls are recorded even when they are not refused: writes, and what only an admin reads.
func (r *route) isAudited() bool {
	return !r.quiet && r.method != "" && (r.method != http.MethodGet || r.access == accessAdmin)
}

func (c *call) auditEntry() structs.AuditEntry {
	entry := structs.AuditEntry{
		Token: c.identity.Token, User: c.identity.User, Role: c.identity.Role, From: c.address(),
		Action: c.route.name, Targets: c.trail.targets, Detail: c.trail.detail, Outcome: structs.AuditOK,
	}

	inPath := each(pathVariable.FindAllStringSubmatch(c.route.path, -1), func(match []string) string { return c.pathValue(match[1]) })
	if named := cmp.Or(strings.Join(inPath, "/"), c.query.Get("entitlement")); len(entry.Targets) == 0 && named != "" {
		entry.Targets = []string{named}
	}
	return entry
}

// beginAudit comes before a call takes effect. A caller with no token has none until it has been verified.
func (c *call) beginAudit() {
	if c.route.access != accessPublic {
		c.trail.done = c.handler.Audit.Begin(c.auditEntry())
	}
}

// endAudit records the call, once, before its caller learns the outcome.
func (c *call) endAudit() {
	t := &c.trail
	if t.ended {
		return
	}
	t.ended = true
	if t.done != nil {
		defer t.done()
	}

	refused := c.isRefused()
	if !refused && t.done == nil && !c.route.isAudited() {
		return
	}

	entry := c.auditEntry()
	if t.failure != nil {
		entry.Outcome = string(t.failure.Code)
	}
	if len(entry.Targets) > maxIdleTargets && t.failure != nil && statusOfCode[t.failure.Code] < http.StatusInternalServerError {
		entry.Targets = append(entry.Targets[:maxIdleTargets:maxIdleTargets], fmt.Sprintf("and %d more", len(entry.Targets)-maxIdleTargets))
	}
	// Any other error may quote the request.
	if refused && t.failure.Code != structs.CodeInvalid {
		entry.Detail = strings.TrimSpace(t.failure.Message + " " + entry.Detail)
	}

	admitted := true
	if refused {
		admitted, entry.Omitted = c.handler.limiter.admitRefusal(c.holder())
	}
	if admitted {
		c.handler.Audit.Record(entry)
	}
}

// isRefused reports whether the call failed because of who made it, or was a stranger's write that failed in any way.
func (c *call) isRefused() bool {
	if c.trail.failure == nil {
		return false
	}
	code := c.trail.failure.Code
	return code == structs.CodeUnauthenticated || code == structs.CodeForbidden || code == structs.CodeRateLimited ||
		c.holder() == "" && c.route.isAudited()
}
