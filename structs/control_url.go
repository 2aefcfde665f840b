package structs

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// maxControlURLs bounds an entitlement's ControlURLs.
const maxControlURLs = 64

// plainPath has no character by which a web server could be led out of a directory, apart from the dot.
var plainPath = regexp.MustCompile(`^[A-Za-z0-9._~/?&=-]*$`)

// AllowsControlURL reports whether the URL is one of ControlURLs, or plainly lies below one that ends in a slash.
func (e *Entitlement) AllowsControlURL(address string) bool {
	return slices.ContainsFunc(e.ControlURLs, func(allowed string) bool {
		rest, below := strings.CutPrefix(address, allowed)
		return below && (rest == "" || (strings.HasSuffix(allowed, "/") && plainPath.MatchString(rest) && !strings.Contains(rest, "..")))
	})
}

func (e *Entitlement) validateControlURLs(p *problems) {
	if !p.fits("control_urls", len(e.ControlURLs), maxControlURLs, "entries") {
		return
	}
	for _, allowed := range e.ControlURLs {
		p.checkControlURL("control_urls", allowed)
		if strings.Contains(allowed, "*") {
			p.invalid("control_urls", "has %s, but takes no wildcard: an entry that ends in / covers the paths below it", quote(allowed))
		}
	}
}

func (p *problems) checkControlURL(field, address string) {
	switch parsed, err := url.Parse(address); {
	case !p.fits(field, len(address), maxURLBytes, "bytes"):
	case err == nil && parsed.User != nil:
		p.invalid(field, "has a user or a password, which every reader of the job would see; verify the calls' signatures instead")
	case err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "":
		p.invalid(field, "is %s, not an http or https URL", quote(address))
	}
}
