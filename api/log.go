package api

import (
	"cmp"
	"context"
	"iter"
	"net/url"
	"strconv"
	"time"

	"github.com/twine/twine/structs"
)

// JobLogs yields the lines of a job's tasks. An error is the last thing that it yields.
//
// When the stream breaks it reads the current runs' logs again, on any server,
// and leaves out what it has yielded. With query.Follow it does so until ctx ends.
func (c *Client) JobLogs(
	ctx context.Context, id structs.JobID, query structs.LogQuery,
) iter.Seq2[structs.LogLine, error] {
	path := jobPath(id) + "/logs"

	return sequence(ctx, c, func() resumable[structs.LogLine] {
		position := &logPosition{query: query, tasks: map[int]*logMark{}, problems: map[int]string{}}
		stream := resumable[structs.LogLine]{
			path: path, follow: query.Follow, query: position.reopen, fresh: position.fresh,
		}

		// "From now on" must become a mark, or after a break the past would seem new.
		if query.Follow && query.Tail != nil && *query.Tail == 0 {
			stream.prepare = func() error {
				newest := logQuery(structs.LogQuery{Indexes: query.Indexes, Tail: new(1)})
				_, err := readStream(ctx, c, path, newest, position.skip)
				return err
			}
		}
		return stream
	})
}

func logQuery(q structs.LogQuery) url.Values {
	query := streamQuery(q.Follow, q.Tail)
	if q.Previous {
		query.Set("previous", "true")
	}
	for _, index := range q.Indexes {
		query.Add("index", strconv.Itoa(index))
	}
	return query
}

// logPosition is how far each task's log has been read.
type logPosition struct {
	query    structs.LogQuery
	opened   bool
	tasks    map[int]*logMark
	problems map[int]string
}

// logMark is the newest line of a task. Lines that are written together share
// a time, so it also counts those at its time.
type logMark struct {
	run   structs.RunID
	time  time.Time
	text  string
	count int

	// replaying says that the stream has been reopened and has not yet come back
	// to this line. skipped counts the lines at its time on the way.
	replaying bool
	skipped   int
}

func (p *logPosition) reopen() url.Values {
	// Nobody knows how many lines were written during a break, so a follow goes
	// back to the start, unless its tail has yet to arrive.
	awaitsTail := len(p.tasks) == 0 && p.query.Tail != nil && *p.query.Tail > 0
	if p.opened && p.query.Follow && !awaitsTail {
		p.query.Tail = nil
	}
	p.opened = true

	for _, mark := range p.tasks {
		mark.replaying, mark.skipped = true, 0
	}
	return logQuery(p.query)
}

// skip moves past a line that the consumer is not to see.
func (p *logPosition) skip(line structs.LogLine) bool {
	if line.Problem == "" {
		p.fresh(line)
	}
	return true
}

func (p *logPosition) fresh(line structs.LogLine) bool {
	if line.Problem != "" {
		repeated := p.problems[line.Index] == line.Problem
		p.problems[line.Index] = line.Problem
		return !repeated
	}

	mark := p.tasks[line.Index]
	if mark == nil {
		mark = &logMark{}
		p.tasks[line.Index] = mark
	}

	order := cmp.Or(line.Run.Compare(mark.run), line.Time.Compare(mark.time))
	if mark.replaying && order <= 0 {
		if order == 0 {
			// A tail may have begun among the lines of this time, so the count alone can fall short.
			mark.skipped++
			mark.replaying = mark.skipped < mark.count || line.Text != mark.text
			mark.count = max(mark.count, mark.skipped)
		}
		return false
	}

	if order != 0 {
		*mark = logMark{run: line.Run, time: line.Time}
	}
	mark.text = line.Text
	mark.count++
	delete(p.problems, line.Index)
	return true
}
