package command

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"
)

// console is where a command writes. Whatever goes through it is printable, so
// no text from a user or a task can steer a terminal.
type console struct {
	out, err io.Writer
	// json says that standard output is for JSON alone.
	json bool

	// mutex lets the client's callbacks warn while progress is drawn.
	mutex sync.Mutex
	// drawn counts the lines of progress that the next write must erase first.
	drawn int
}

func newConsole(cmd *cli.Command) *console {
	return &console{out: cmd.Root().Writer, err: cmd.Root().ErrWriter, json: cmd.Bool("json")}
}

// prose returns where text for people goes.
func (c *console) prose() io.Writer {
	if c.json {
		return c.err
	}
	return c.out
}

// say writes one line for people.
func (c *console) say(format string, args ...any) { c.writeLine(c.prose(), format, args...) }

func (c *console) warn(format string, args ...any) { c.writeLine(c.err, "Warning: "+format, args...) }

// warnOf writes the warnings that came with an answer.
func (c *console) warnOf(warnings []string) {
	for _, warning := range warnings {
		c.warn("%s", warning)
	}
}

func (c *console) writeLine(w io.Writer, format string, args ...any) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	c.erase()
	_, _ = fmt.Fprintln(w, printable(fmt.Sprintf(format, args...)))
}

// redraw replaces the lines that it drew last. They are cut to the terminal,
// since one that wrapped or scrolled away could not be erased.
func (c *console) redraw(lines []string, width, height int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	c.erase()
	lines = lines[:min(len(lines), max(1, height-1))]

	var text strings.Builder
	for _, line := range lines {
		// Wrapping is off for the line, as a wide character takes two columns.
		fmt.Fprintf(&text, "\x1b[?7l%.*s\x1b[?7h\n", width, printable(line))
	}
	_, _ = io.WriteString(c.prose(), text.String())
	c.drawn = len(lines)
}

func (c *console) erase() {
	if c.drawn > 0 {
		_, _ = fmt.Fprintf(c.prose(), "\x1b[%dA\r\x1b[J", c.drawn)
		c.drawn = 0
	}
}

func (c *console) printJSON(value any) error {
	text, err := encodeJSON(value, "  ")
	if err != nil {
		return err
	}

	_, err = fmt.Fprintln(c.out, text)
	return err
}

// printJSONIfAsked is for a command that goes on to tell people of its change.
func (c *console) printJSONIfAsked(value any) error {
	if !c.json {
		return nil
	}
	return c.printJSON(value)
}

// encodeJSON also escapes the controls that JSON allows but a terminal obeys.
func encodeJSON(value any, indent string) (string, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}

	var text strings.Builder
	for _, r := range strings.TrimSuffix(encoded.String(), "\n") {
		if r > '~' && isControl(r) {
			fmt.Fprintf(&text, `\u%04x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	return text.String(), nil
}

// terminalSize reports false if w is no terminal.
func terminalSize(w io.Writer) (width, height int, ok bool) {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0, 0, false
	}

	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24, true
	}
	return width, height, true
}
