package supervisor

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twine/twine/structs"
)

// Each side writes one JSON value per line. A supervisor may run for months and
// meet a newer agent, so messages only grow: each side states its version in its
// hello, unknown fields are ignored, and an unknown request is refused. An agent
// must look at the supervisor's version before it relies on a later field.
const protocolVersion = 1

const (
	maxMessageBytes = 16 << 20
	// maxMetaBytes leaves room in a message for the rest of a RunState.
	maxMetaBytes = 8 << 20
)

var errUndecodable = errors.New("cannot decode a message on the supervisor's socket")

// request goes from the agent to the supervisor. The first is a Hello, or a Visit.
type request struct {
	ID uint64 `json:"id,omitempty"`

	Hello           *agentHello     `json:"hello,omitempty"`
	Start           *RunSpec        `json:"start,omitempty"`
	Stop            *stopRequest    `json:"stop,omitempty"`
	Extend          *extendRequest  `json:"extend,omitempty"`
	Forget          *Key            `json:"forget,omitempty"`
	RemovePlacement *Key            `json:"remove_placement,omitempty"`
	Exec            *execRequest    `json:"exec,omitempty"`
	Files           *filesRequest   `json:"files,omitempty"`
	Sample          []Key           `json:"sample,omitempty"`
	Cap             []Cap           `json:"cap,omitempty"`
	Suspend         *suspendRequest `json:"suspend,omitempty"`
	Visit           *Visit          `json:"visit,omitempty"`
	Shutdown        bool            `json:"shutdown,omitempty"`
	// Thorough goes with Sample.
	Thorough bool `json:"thorough,omitempty"`
	// Cancel is the id of an Exec that nobody waits for any more. It has no reply.
	Cancel uint64 `json:"cancel,omitempty"`
}

type agentHello struct {
	Version   int  `json:"version"`
	Ephemeral bool `json:"ephemeral,omitempty"`
}

type stopRequest struct {
	Key     Key               `json:"key"`
	Cause   structs.ExitCause `json:"cause"`
	Message string            `json:"message,omitempty"`
}

type extendRequest struct {
	Key   Key           `json:"key"`
	Until time.Duration `json:"until_ns"`
}

type execRequest struct {
	Key     Key           `json:"key"`
	Command []string      `json:"command"`
	Env     []string      `json:"env,omitempty"`
	Timeout time.Duration `json:"timeout_ns"`
}

type filesRequest struct {
	Key   Key    `json:"key"`
	Files []File `json:"files"`
}

// message goes from the supervisor to the agent: a State for each run, then a
// Hello, then changes and replies. A reply follows the changes that its request made.
type message struct {
	Hello     *supervisorHello `json:"hello,omitempty"`
	State     *RunState        `json:"state,omitempty"`
	Forgotten *Key             `json:"forgotten,omitempty"`
	Reply     *reply           `json:"reply,omitempty"`
}

type supervisorHello struct {
	Version int  `json:"version"`
	Info    Info `json:"info"`
}

type reply struct {
	ID    uint64         `json:"id"`
	Error *structs.Error `json:"error,omitempty"`
	Exec  *ExecResult    `json:"exec,omitempty"`
	Files *FilesState    `json:"files,omitempty"`
	// Samples has an entry for each key of a Sample.
	Samples []*Sample `json:"samples,omitempty"`
	// Last says that the supervisor has shut down as asked, and is about to exit.
	Last bool `json:"last,omitempty"`
}

func writeMessage(w io.Writer, value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return structs.Errorf(structs.CodeInvalid, "encode a message for the supervisor's socket: %v", err)
	}
	if len(line) >= maxMessageBytes {
		return structs.Errorf(structs.CodeTooLarge, "a message of %d bytes is past the supervisor's limit of %d",
			len(line), maxMessageBytes)
	}

	_, err = w.Write(append(line, '\n'))
	return err
}

type messageReader struct{ lines *bufio.Scanner }

func newMessageReader(r io.Reader) messageReader {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxMessageBytes)
	return messageReader{lines}
}

func (r messageReader) read(value any) error {
	if !r.lines.Scan() {
		if err := r.lines.Err(); err != nil {
			return err
		}
		return io.EOF
	}

	if err := json.Unmarshal(r.lines.Bytes(), value); err != nil {
		return fmt.Errorf("%w: %w", errUndecodable, err)
	}
	return nil
}
