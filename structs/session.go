package structs

import (
	"encoding/json"
	"slices"
	"strings"
)

// The bounds of a session.
const (
	// MaxSessionData bounds the bytes of input or output in one message.
	MaxSessionData = 32 << 10
	// MaxSessionMessage bounds any message, and so a command.
	MaxSessionMessage = 256 << 10

	maxTerminalType = 64
)

// SessionQuery chooses where a session leads. A session is a command in a task, or one connection to a task's port.
type SessionQuery struct {
	// Index is nil for the first task that runs.
	Index *int
	// Port, by name or number, is set for a connection.
	Port string
}

// SessionTarget is where a session leads.
type SessionTarget struct {
	Index   int    `json:"index"`
	Run     RunID  `json:"run"`
	Machine string `json:"machine"`
	// Port is the number that the task listens on, for a connection.
	Port int `json:"port,omitempty"`
}

// ExecRequest is a command to run in a task, with no shell.
type ExecRequest struct {
	// Command is the program and its arguments.
	Command []string `json:"command"`
	// Sidecar names the sidecar to run beside, in place of the main process.
	Sidecar string `json:"sidecar,omitempty"`
	// Terminal gives the command a terminal, whose output all comes as standard output.
	Terminal *Terminal `json:"terminal,omitempty"`
}

// Terminal describes the caller's terminal.
type Terminal struct {
	TerminalSize

	// Type becomes TERM. The default is "xterm".
	Type string `json:"type,omitempty"`
}

// TerminalSize is in characters.
type TerminalSize struct {
	// Rows is the height, and Columns the width.
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// Validate says what is wrong with the request.
func (r *ExecRequest) Validate() error {
	unprintable := func(r rune) bool { return r <= ' ' || r > '~' }
	switch {
	case len(r.Command) == 0 || r.Command[0] == "":
		return invalid("the command is empty")
	case slices.ContainsFunc(r.Command, func(word string) bool { return strings.ContainsRune(word, 0) }):
		return invalid("the command has a NUL byte")
	case r.Terminal != nil && (len(r.Terminal.Type) > maxTerminalType || strings.ContainsFunc(r.Terminal.Type, unprintable)):
		return invalid("a terminal's type is at most %d ASCII characters with no space, not %s", maxTerminalType, quote(r.Terminal.Type))
	}
	return nil
}

// SessionMessage is one message of a session. At most one field is set, and one with none keeps the session alive.
type SessionMessage struct {
	// Exec is the caller's first message, unless the session is a connection.
	Exec *ExecRequest `json:"exec,omitempty"`
	// Started is the first answer, unless that is an Error.
	Started *SessionTarget `json:"started,omitempty"`

	// On a WebSocket, Input, Output and Stderr are binary messages, led by the byte 0, 1 or 2.
	Input  []byte `json:"input,omitempty"`
	Output []byte `json:"output,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`

	Resize *TerminalSize `json:"resize,omitempty"`
	// EOF ends the input or, from a connection, the output.
	EOF bool `json:"eof,omitempty"`

	// Closed, ExitCode or Error is the last answer. Closed is that of a connection whose input and output have both ended.
	Closed   bool   `json:"closed,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
	Error    *Error `json:"error,omitempty"`
}

// IsLast reports whether the message ends its session.
func (m *SessionMessage) IsLast() bool { return m.Closed || m.ExitCode != nil || m.Error != nil }

func (m *SessionMessage) streams() []*[]byte { return []*[]byte{&m.Input, &m.Output, &m.Stderr} }

// Encode returns the message as a WebSocket carries it.
func (m *SessionMessage) Encode() (payload []byte, binary bool) {
	for number, data := range m.streams() {
		if len(*data) > 0 {
			return append([]byte{byte(number)}, *data...), true
		}
	}

	// It holds nothing that JSON cannot say.
	payload, _ = json.Marshal(m)
	return payload, false
}

// DecodeSessionMessage is the inverse of Encode. The result may share the payload.
func DecodeSessionMessage(payload []byte, binary bool) (message SessionMessage, err error) {
	switch streams := message.streams(); {
	case !binary:
		if err := json.Unmarshal(payload, &message); err != nil {
			return message, invalid("a text message is not a session's JSON: %v", err)
		}
	case len(payload) == 0 || int(payload[0]) >= len(streams):
		return message, invalid("a binary message must start with the byte 0, 1 or 2")
	default:
		*streams[payload[0]] = payload[1:]
	}

	if size := len(message.Input) + len(message.Output) + len(message.Stderr); size > MaxSessionData {
		return message, Errorf(CodeTooLarge, "a message has %d bytes of data, and the limit is %d", size, MaxSessionData)
	}
	return message, nil
}

// SessionLink is one end of a session's connection. Send may be called from several goroutines, and keeps nothing of the message.
type SessionLink interface {
	Send(SessionMessage) error
	Receive() (SessionMessage, error)
}
