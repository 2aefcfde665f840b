package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// position orders the entries of all servers, and means the same on each.
type position struct {
	time    int64
	segment string
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.time, other.time), cmp.Compare(p.segment, other.segment))
}

type match struct {
	position

	entry structs.AuditEntry
}

// search returns a page of the local copy, newest first.
func (l *Log) search(
	ctx context.Context, query structs.AuditQuery, page paging.Page,
) (entries []structs.AuditEntry, next string, _ error) {
	before := position{time: math.MaxInt64}
	if page.After != "" {
		if _, err := fmt.Sscanf(page.After, "%d/%s", &before.time, &before.segment); err != nil {
			return nil, "", structs.Errorf(structs.CodeInvalid, "this is no page of the audit log")
		}
	}

	var matches []match
	segments := l.extents()
	for _, name := range newestFirst(segments) {
		newest := segments[name].Newest
		if len(matches) > page.Limit && newest < matches[page.Limit].time || !query.Since.IsZero() && newest/1e9 < query.Since.Unix() {
			break
		}

		text, err := readRange(filepath.Join(l.dir, name), 0, segments[name].Bytes)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, "", err
		}
		matches = append(matches, scan(name, text, query, before)...)
		slices.SortFunc(matches, func(a, b match) int { return b.compare(a.position) })
		matches = matches[:min(len(matches), page.Limit+1)]
	}

	if len(matches) > page.Limit {
		matches = matches[:page.Limit]
		next = fmt.Sprintf("%d/%s", matches[page.Limit-1].time, matches[page.Limit-1].segment)
	}
	for _, found := range matches {
		entries = append(entries, found.entry)
	}
	return entries, next, nil
}

// scan decodes only the lines that have the wanted words, and skips a damaged one. It ends at two in a row that are too new,
// since one may have a damaged time.
func scan(segment string, text []byte, query structs.AuditQuery, before position) (matches []match) {
	var words [][]byte
	for _, wanted := range []string{query.Who, query.Action, query.Target, query.Outcome} {
		if quoted, _ := json.Marshal(wanted); wanted != "" {
			words = append(words, quoted[:len(quoted)-1])
		}
	}

	wasTooNew := false
	for line := range bytes.Lines(text) {
		found := match{position: position{segment: segment}}
		lacks := func(word []byte) bool { return !bytes.Contains(line, word) }
		if slices.ContainsFunc(words, lacks) || json.Unmarshal(line, &found.entry) != nil {
			continue
		}

		found.time = found.entry.Time.UnixNano()
		tooNew := found.compare(before) >= 0 || !query.Until.IsZero() && !found.entry.Time.Before(query.Until)
		if tooNew && wasTooNew {
			break
		}
		if wasTooNew = tooNew; !tooNew && isWanted(query, &found.entry) {
			matches = append(matches, found)
		}
	}
	return matches
}

func isWanted(query structs.AuditQuery, entry *structs.AuditEntry) bool {
	is := func(wanted string, values ...string) bool { return wanted == "" || slices.Contains(values, wanted) }
	under := func(target string) bool { return strings.HasPrefix(target+"/", query.Target+"/") }

	return is(query.Who, entry.Token, entry.User) && is(query.Action, entry.Action) && is(query.Outcome, entry.Outcome) &&
		(query.Target == "" || slices.ContainsFunc(entry.Targets, under)) && !entry.Time.Before(query.Since)
}
