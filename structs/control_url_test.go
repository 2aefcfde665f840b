package structs

import (
	"strings"
	"testing"
)

func TestControlURLsAllowOnlyThemselvesAndPlainPathsBelow(t *testing.T) {
	entitlement := Entitlement{ControlURLs: []string{"https://a.example/hooks/", "https://b.example", "http://c.example/one"}}

	for address, want := range map[string]bool{
		"https://a.example/hooks/":             true,
		"https://a.example/hooks/db/v1.2?x=1":  true,
		"https://b.example":                    true,
		"http://c.example/one":                 true,
		"http://a.example/hooks/db":            false,
		"https://a.example/hooks":              false,
		"https://a.example/hooks/../admin":     false,
		"https://a.example/hooks/%2e%2e/admin": false,
		"https://b.example.org/":               false,
		"https://b.example:8443":               false,
		"http://c.example/one/two":             false,
	} {
		if entitlement.AllowsControlURL(address) != want {
			t.Errorf("%s: allowed is %v", address, !want)
		}
	}
}

func TestBadControlURLsAreRefused(t *testing.T) {
	for address, want := range map[string]string{
		"https://":             "not an http or https URL",
		"a.example/":           "not an http or https URL",
		"https://*.example/":   "no wildcard",
		"https://me@a.example": "a user or a password",
	} {
		entitlement := Entitlement{Name: "e", ControlURLs: []string{address}}
		if err := entitlement.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
