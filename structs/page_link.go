package structs

import "time"

// PageLink signs one browser in to the web pages, once.
type PageLink struct {
	// Code is for a PageSignIn. The pages read it from an address such as /ui/#link=CODE.
	Code      string    `json:"code"`
	ExpiresAt time.Time `json:"expires_at"`
}

// UsePageLinkRequest uses up a PageLink.
type UsePageLinkRequest struct {
	// Code is the link's.
	Code string `json:"code"`
}

// PageToken does all that the token which made the link does, but make links. It ends with that token, if not before.
type PageToken struct {
	// Secret is what the page sends as its bearer token.
	Secret    string    `json:"secret"`
	ExpiresAt time.Time `json:"expires_at"`
}
