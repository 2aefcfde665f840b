package httpapi

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// parameter is one name that a route's query may hold.
type parameter struct {
	name        string
	kind        kind
	description string
	// least and most bound a number.
	least, most int
	repeated    bool
}

type kind int

const (
	kindText kind = iota
	kindNumber
	kindFlag
	kindDuration
)

const (
	maxValueBytes = 2048
	maxRepeats    = 1000
)

// parseQuery checks every parameter, so that the accessors below cannot fail.
func (c *call) parseQuery() (err error) {
	if c.route.anyQuery {
		return nil
	}
	if c.query, err = url.ParseQuery(c.request.URL.RawQuery); err != nil {
		return structs.Errorf(structs.CodeInvalid, "the query is malformed: %v", err)
	}

	for _, name := range slices.Sorted(maps.Keys(c.query)) {
		at := slices.IndexFunc(c.route.query, func(p parameter) bool { return p.name == name })
		if at < 0 {
			return c.refuseParameter(name)
		}
		if err := c.route.query[at].check(c.query[name]); err != nil {
			return err
		}
	}
	return c.parsePage()
}

func (c *call) refuseParameter(name string) error {
	var known []string
	for _, p := range c.route.query {
		known = append(known, p.name)
	}

	name = clip(name)
	return refuse(structs.CodeInvalid, name, "unknown query parameter %q%s", name, structs.DidYouMean(name, known))
}

func (p parameter) check(values []string) error {
	if len(values) > 1 && !p.repeated {
		return refuse(structs.CodeInvalid, p.name, "query parameter %q is given more than once", p.name)
	}
	if len(values) > maxRepeats {
		return refuse(structs.CodeTooLarge, p.name, "query parameter %q is given over %d times", p.name, maxRepeats)
	}

	for _, value := range values {
		if len(value) > maxValueBytes {
			return refuse(structs.CodeTooLarge, p.name, "query parameter %q is over %d bytes", p.name, maxValueBytes)
		}
		if want, ok := p.accepts(value); !ok {
			return refuse(structs.CodeInvalid, p.name, "query parameter %q must be %s, not %q",
				p.name, want, clip(value))
		}
	}
	return nil
}

func (p parameter) accepts(value string) (want string, ok bool) {
	switch p.kind {
	case kindNumber:
		number, err := strconv.Atoi(value)
		want = fmt.Sprintf("a whole number from %d to %d", p.least, p.most)
		return want, err == nil && p.least <= number && number <= p.most
	case kindFlag:
		_, err := strconv.ParseBool(value)
		return "true or false", err == nil || value == ""
	case kindDuration:
		duration, err := time.ParseDuration(value)
		want = fmt.Sprintf("a duration such as 30s, up to %v", api.MaxWait)
		return want, err == nil && 0 <= duration && duration <= api.MaxWait
	default:
		return "text", true
	}
}

// flag takes a bare name, as in "?follow", as true.
func (c *call) flag(name string) bool {
	set, _ := strconv.ParseBool(c.query.Get(name))
	return set || c.query.Has(name) && c.query.Get(name) == ""
}

func (c *call) numbers(name string) []int {
	var numbers []int
	for _, value := range c.query[name] {
		number, _ := strconv.Atoi(value)
		numbers = append(numbers, number)
	}
	return numbers
}

// number returns nil when the parameter is absent.
func (c *call) number(name string) *int {
	if numbers := c.numbers(name); len(numbers) > 0 {
		return &numbers[0]
	}
	return nil
}

// oneOf refuses a filter that nothing could match, whose empty answer would reassure.
func (c *call) oneOf(name string, known []string) error {
	if value := c.query.Get(name); value != "" && !slices.Contains(known, value) {
		return refuse(structs.CodeInvalid, name, "there is no %s %q%s", name, clip(value), structs.DidYouMean(clip(value), known))
	}
	return nil
}

func (c *call) instant(name string, into *time.Time) error {
	if value := c.query.Get(name); value != "" && into.UnmarshalText([]byte(value)) != nil {
		return refuse(structs.CodeInvalid, name, "query parameter %q must be a time such as 2030-01-05T10:00:00Z, not %q", name, clip(value))
	}
	return nil
}
