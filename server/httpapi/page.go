package httpapi

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// searchParameter is for a list whose backend keeps to the Search of its page.
var searchParameter = parameter{name: "search", description: "Only what has this text in its name, in either case"}

// paged completes the row of a list. Its handler reads call.page and sets call.next.
func paged(r route) route {
	r.headers = append(r.headers, api.HeaderNextPage)
	r.query = append(r.query,
		parameter{
			name: "limit", kind: kindNumber, least: 1, most: structs.MaxPageLimit,
			description: fmt.Sprintf("The most items in a page; %d by default", structs.DefaultPageLimit),
		},
		parameter{name: "page", description: "The " + api.HeaderNextPage + " header of the page before"},
	)
	return r
}

// pageToken names its route, so that the token of one list is refused by another.
func (c *call) pageToken() string {
	return base64.RawURLEncoding.EncodeToString([]byte(c.route.name + ":" + c.next))
}

func (c *call) parsePage() error {
	c.page = paging.Page{Limit: structs.DefaultPageLimit, Scope: c.identity.Scope, Search: strings.ToLower(c.query.Get("search"))}
	if limit := c.number("limit"); limit != nil {
		c.page.Limit = *limit
	}

	token := c.query.Get("page")
	if token == "" {
		return nil
	}

	decoded, err := base64.RawURLEncoding.DecodeString(token)
	after, ours := strings.CutPrefix(string(decoded), c.route.name+":")
	if err != nil || !ours {
		return refuse(structs.CodeInvalid, "page", `query parameter "page" must be the %s header of this same list`,
			api.HeaderNextPage)
	}

	c.page.After = after
	return nil
}
