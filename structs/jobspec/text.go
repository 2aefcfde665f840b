package jobspec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/twine/twine/structs"
)

// MaxFileBytes bounds a job file, a file of variables and a file of settings.
const MaxFileBytes = 4 * structs.MiB

// ReadText returns the text of a file of at most limit bytes, the same whether
// it was saved with a byte order mark, as UTF-16, or with CRLF or CR. No error shows
// the file's content, which may be a secret.
func ReadText(path string, limit structs.Bytes) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", unreadable(path, err)
	}
	defer file.Close()

	return decodeText(path, file, limit)
}

func decodeText(name string, source io.Reader, limit structs.Bytes) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	if err != nil {
		return "", unreadable(name, err)
	}
	if len(raw) > int(limit) {
		return "", structs.Errorf(structs.CodeTooLarge, "%s is larger than the limit of %s", printable(name), limit)
	}

	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", unreadable(name, err)
	}

	// With CR alone, a comment at the top would hide all of a file.
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}

	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return "", invalid("%s:%d: this is not UTF-8 text; save the file as UTF-8", printable(name), number)
		}
	}
	return string(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))), nil
}

// readError is a refusal that keeps its cause, such as fs.ErrNotExist.
type readError struct {
	name  string
	cause error
}

func unreadable(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return readError{name: name, cause: err}
}

func (e readError) Error() string {
	return fmt.Sprintf("cannot read %s: %v", printable(e.name), e.cause)
}

func (e readError) Unwrap() []error { return []error{invalid("%s", e.Error()), e.cause} }
