package frontend

import (
	"strings"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/paging"
)

// pageOfRows returns a page of what rowsAfter yields of one entitlement, or of each in turn, from after a key.
func pageOfRows[Row any](
	f *Frontend, only string, page paging.Page, rowsAfter func(e *shard.Entitlement, key string, yield func(string, Row) bool),
) (rows []Row, next string, err error) {
	if only != "" {
		if _, err := f.Replicas.ShardOf(only); err != nil {
			return nil, "", err
		}
	}

	lastEntitlement, lastKey, _ := strings.Cut(page.After, "/")
	for _, e := range f.entitlements() {
		if e.Name < lastEntitlement || (only != "" && e.Name != only) || !page.Scope.Covers(e.Name) {
			continue
		}

		after, full := "", false
		if e.Name == lastEntitlement {
			after = lastKey
		}
		rowsAfter(e, after, func(key string, row Row) bool {
			if full = len(rows) == page.Limit; !full {
				rows, next = append(rows, row), e.Name+"/"+key
			}
			return !full
		})
		if full {
			return rows, next, nil
		}
	}
	return rows, "", nil
}
