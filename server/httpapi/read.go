package httpapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"reflect"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// Once its looks have cost eagerness in all, a blocked read rests between them for minRest,
// or for restFactor times what the last one cost. So a busy cluster cannot make it spin.
// No look counts for less than minCost.
const (
	minCost    = 500 * time.Microsecond
	eagerness  = 2 * time.Millisecond
	minRest    = 20 * time.Millisecond
	restFactor = 9
)

// maxTries bounds the tries of one look, since gaps that others have found count too.
const maxTries = 4

type watchFunc func(ctx context.Context, c *call) <-chan struct{}

// answer is a read's encoded result. The cursor is a hash of it, so it means
// the same on every server and changes only when the answer does.
type answer struct {
	body   []byte
	cursor string
}

// read completes the row of a GET that can block until its answer changes.
func read[T any](r route, watch watchFunc, get func(*call) (T, error)) route {
	r.method = http.MethodGet
	r.response, r.mediaType = reflect.TypeFor[T](), mediaJSON
	r.headers = append(r.headers, api.HeaderCursor, api.HeaderStale, api.HeaderBehind)
	r.query = append(r.query,
		parameter{name: "cursor", description: "Block while the answer has this " + api.HeaderCursor},
		parameter{name: "wait", kind: kindDuration, description: "How long to block; 30s by default"},
	)

	r.serve = func(c *call) error {
		return c.serveRead(watch, func() (answer, error) {
			value, err := withoutGaps(c, get)
			if err != nil {
				return answer{}, err
			}
			return newAnswer(value, c.next)
		})
	}
	return r
}

// withoutGaps reads again if the replicas were out of step around a migration: one shard may have dropped an entitlement
// that has not arrived in the next one here, and the answer would then say that its jobs do not exist.
func withoutGaps[T any](c *call, get func(*call) (T, error)) (T, error) {
	entitlement, _ := c.subject()
	for tries := 1; ; tries++ {
		found, proven := c.handler.Cluster.Gaps(entitlement)
		value, err := get(c)
		foundAfter, provenAfter := c.handler.Cluster.Gaps(entitlement)

		doubtful := provenAfter > proven || (tries == 1 && foundAfter > found)
		if !doubtful || c.writer.Header().Get(api.HeaderStale) != "" {
			return value, err
		}
		if tries == maxTries {
			c.writer.Header().Set(api.HeaderStale, "true")
			return value, err
		}
		c.sync()
	}
}

// glance completes the row of a GET that cannot block, because its answer is measured or is one server's own.
func glance[T any](r route, get func(*call) (T, error)) route {
	r.method = http.MethodGet
	r.response, r.mediaType = reflect.TypeFor[T](), mediaJSON

	r.serve = func(c *call) error {
		value, err := get(c)
		if err := cmp.Or(c.tokenEnded(), err); err != nil {
			return err
		}
		return c.sendJSON(http.StatusOK, value)
	}
	return r
}

// staleHeaders are those of a route that may answer from a copy which lags.
var staleHeaders = []string{api.HeaderStale, api.HeaderBehind}

func newAnswer(value any, next string) (answer, error) {
	body, err := encode(value)
	if err != nil {
		return answer{}, err
	}

	hash := sha256.New()
	hash.Write(body)
	hash.Write([]byte(next))
	return answer{body: body, cursor: hex.EncodeToString(hash.Sum(nil)[:12])}, nil
}

func (c *call) serveRead(watch watchFunc, look func() (answer, error)) error {
	cursor := c.query.Get("cursor")
	if cursor == "" && c.query.Has("wait") {
		return refuse(structs.CodeInvalid, "wait",
			`query parameter "wait" needs "cursor", which is the %s header of an earlier answer`, api.HeaderCursor)
	}

	c.sync()

	var result answer
	var err error
	if cursor == "" {
		result, err = look()
	} else {
		result, err = c.awaitChange(cursor, watch, look)
	}
	if err := cmp.Or(c.tokenEnded(), err); err != nil {
		return err
	}

	c.writer.Header().Set(api.HeaderCursor, result.cursor)
	c.send(http.StatusOK, mediaJSON, result.body)
	return nil
}

func (c *call) awaitChange(cursor string, watch watchFunc, look func() (answer, error)) (answer, error) {
	release, err := c.hold()
	if err != nil {
		return answer{}, err
	}
	defer release()

	wait := api.DefaultWait
	if c.query.Has("wait") {
		wait, _ = time.ParseDuration(c.query.Get("wait"))
	}
	ctx, cancel := context.WithTimeout(c.context(), wait)
	defer cancel()

	// The watch starts before the first look, so no change falls between them.
	changed, spent := watch(ctx, c), time.Duration(0)
	for {
		started := time.Now()
		result, err := look()
		if err != nil || result.cursor != cursor {
			return result, err
		}

		cost, rest := time.Since(started), time.Duration(0)
		if spent += max(cost, minCost); spent > eagerness {
			rest = max(minRest, restFactor*cost)
		}
		rested := time.After(rest)

		select {
		case <-changed:
		case <-ctx.Done():
			return result, nil
		}

		select {
		case <-rested:
		case <-ctx.Done():
			return look()
		}
	}
}
