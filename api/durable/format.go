package durable

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// ErrNewer is in the chain of the error for a file that a newer release wrote. Such a file must be left as it is.
var ErrNewer = errors.New("run a newer release of Twine")

// CheckFormat refuses a file whose format is above the newest that this release knows.
func CheckFormat(path string, found, known int) error {
	if found > known {
		return fmt.Errorf("%s has format %d and this release reads only up to %d: %w", path, found, known, ErrNewer)
	}
	return nil
}

// WriteJSON replaces a file that only its owner may read. The value has its format in the field "format".
func WriteJSON(path string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteFile(path, content, 0o600)
}

// ReadJSON reads a file that WriteJSON wrote, in a format up to the known one.
func ReadJSON[T any](path string, known int) (value T, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	return ParseJSON[T](path, content, known)
}

// ParseJSON is ReadJSON for a file that has been read. With an error, the value is zero. No error quotes the content.
func ParseJSON[T any](path string, content []byte, known int) (value T, err error) {
	// The format is read alone, since a newer one may give any other field another type.
	var header struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(content, &header) != nil || header.Format < 1 {
		return value, fmt.Errorf("%s is damaged: it is not JSON that states its format", path)
	}
	if err := CheckFormat(path, header.Format, known); err != nil {
		return value, err
	}

	var parsed T
	if json.Unmarshal(content, &parsed) != nil {
		return value, fmt.Errorf("%s is damaged: it does not have the fields of format %d", path, header.Format)
	}
	return parsed, nil
}
