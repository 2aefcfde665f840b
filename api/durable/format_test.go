package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type note struct {
	Format int    `json:"format"`
	Text   string `json:"text"`
	Count  int    `json:"count"`
}

func TestAFileComesBackAsItWasWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "note.json")
	if _, err := ReadJSON[note](path, 2); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}

	written := note{Format: 1, Text: "kept"}
	if err := WriteJSON(path, written); err != nil {
		t.Fatal(err)
	}
	read, err := ReadJSON[note](path, 2)
	if info, _ := os.Stat(path); err != nil || read != written || info.Mode().Perm() != 0o600 {
		t.Errorf("read %+v and %v, from a file of mode %v", read, err, info.Mode())
	}
}

func TestANewerFileIsToldFromADamagedOne(t *testing.T) {
	for content, newer := range map[string]bool{
		`{"text": {"hunter2": 1}, "format": 3}`:          true,
		`{"format": 2, "text": "a", "count": "hunter2"}`: false,
		`{"format": 2, "text": "hunter2`:                 false,
		`{"text": "hunter2"}`:                            false,
		``:                                               false,
	} {
		value, err := ParseJSON[note]("note.json", []byte(content), 2)
		if err == nil || errors.Is(err, ErrNewer) != newer || value != (note{}) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %+v and %v", content, value, err)
		}
	}
}
