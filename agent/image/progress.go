package image

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/twine/twine/structs"
)

// Progress counts the bytes of a download while it goes on.
type Progress struct{ done, total atomic.Int64 }

// String returns "12MiB of 80MiB", or less if that is not known.
func (p *Progress) String() string {
	round := func(count int64) structs.Bytes {
		if size := structs.Bytes(count); size >= structs.MiB {
			return size / structs.MiB * structs.MiB
		}
		return structs.Bytes(count) / structs.KiB * structs.KiB
	}
	if total := p.total.Load(); total > 0 {
		return fmt.Sprintf("%s of %s", round(min(p.done.Load(), total)), round(total))
	}
	return fmt.Sprintf("%s so far", round(p.done.Load()))
}

func (p *Progress) restart(total int64) {
	p.done.Store(0)
	p.total.Store(total)
}

// counted is a reader that counts as progress, and ends with its context.
type counted struct {
	ctx      context.Context
	source   io.Reader
	progress *Progress
}

func (c counted) Read(buffer []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.source.Read(buffer)
	c.progress.done.Add(int64(n))
	return n, err
}
