package command

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"iter"
)

// streamPrinter prints a stream's items as they come. As JSON they are one
// array, or with follow, which never ends, one object on each line.
type streamPrinter[T any] struct {
	out    *console
	follow bool
	// text writes an item for people. The writer keeps its own errors.
	text func(w io.Writer, item T)
}

func (p streamPrinter[T]) print(ctx context.Context, items iter.Seq2[T, error]) error {
	w := bufio.NewWriter(p.out.out)
	array := p.out.json && !p.follow

	before := "[\n"
	for item, err := range items {
		switch {
		case err == nil:
		case ctx.Err() != nil && p.follow:
			return w.Flush() // Ctrl-C is how a follow ends.
		case ctx.Err() != nil:
			return cmp.Or(w.Flush(), endedEarlyf("Interrupted before the end."))
		default:
			return cmp.Or(w.Flush(), err)
		}

		if array {
			_, _ = w.WriteString(before)
			before = ",\n"
		}
		if err := p.printItem(w, item); err != nil {
			return err
		}
	}

	switch {
	case array && before == "[\n":
		_, _ = w.WriteString("[]\n")
	case array:
		_, _ = w.WriteString("\n]\n")
	}
	return w.Flush()
}

func (p streamPrinter[T]) printItem(w *bufio.Writer, item T) error {
	if p.out.json {
		text, err := encodeJSON(item, "")
		if err != nil {
			return err
		}
		if p.follow {
			text += "\n"
		}
		_, _ = w.WriteString(text)
	} else {
		p.text(w, item)
	}

	if p.follow {
		return w.Flush()
	}
	return nil
}

// filtered passes on errors, and the items that keep accepts.
func filtered[T any](items iter.Seq2[T, error], keep func(T) bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if (err != nil || keep(item)) && !yield(item, err) {
				return
			}
		}
	}
}
