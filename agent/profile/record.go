package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/structs"
)

const (
	recordFile   = "host.json"
	recordFormat = 1
)

// record is what outlives the agent. It is a stored format, so it only grows. It is
// JSON so that an operator can read a machine's own values from it.
type record struct {
	Format int `json:"format"`

	// Generation, Profile and Status are of the newest switch.
	Generation uint64             `json:"generation"`
	Profile    string             `json:"profile,omitempty"`
	Status     structs.HostStatus `json:"status"`
	BeganAt    time.Time          `json:"began_at,omitzero"`

	// Have is the last settings that were whole. While Status is switching the machine is on its
	// way to Want, or back to Have once Status has a cause.
	Have structs.HostSettings `json:"have"`
	Want structs.HostSettings `json:"want,omitzero"`
	// HaveBootID is the boot in which Have was read back.
	HaveBootID string `json:"have_boot_id,omitempty"`

	// Originals are in the order in which they were first changed, and were looked at in the boot OriginalsBootID.
	Originals       []original `json:"originals,omitempty"`
	OriginalsBootID string     `json:"originals_boot_id,omitempty"`

	Reboot *reboot `json:"reboot,omitempty"`
	// Revivals counts the reboots in a row, each soon after the last, that brought Have back after one that nobody asked for.
	Revivals  int       `json:"revivals,omitempty"`
	RevivedAt time.Time `json:"revived_at,omitzero"`
}

// original is what a key held before a profile changed it to Set.
type original struct {
	Kind  string `json:"kind"`
	Key   string `json:"key,omitempty"`
	Value string `json:"value"`
	Set   string `json:"set"`
}

// reboot is one that was asked for in the boot FromBootID, to give a kind its value.
type reboot struct {
	Kind       string `json:"kind"`
	Value      string `json:"value"`
	FromBootID string `json:"from_boot_id"`
}

func (r *record) find(kind, key string) *original {
	if i := slices.IndexFunc(r.Originals, func(o original) bool { return o.Kind == kind && o.Key == key }); i >= 0 {
		return &r.Originals[i]
	}
	return nil
}

func (r *record) forget(kind, key string) {
	r.Originals = slices.DeleteFunc(r.Originals, func(o original) bool { return o.Kind == kind && o.Key == key })
}

func (m *machine) saveRecord(content []byte) error {
	if err := durable.WriteFile(filepath.Join(m.Dir, recordFile), content, 0o600); err != nil {
		return fmt.Errorf("cannot store the machine's own values: %w", withoutPath(err))
	}
	return nil
}

// loadRecord sets a damaged file aside. The originals went with it, so the machine's present values become its own.
func (m *machine) loadRecord() (record, error) {
	path := filepath.Join(m.Dir, recordFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record{Format: recordFormat}, nil
	} else if err != nil {
		return record{}, fmt.Errorf("read the state of the host profile: %w", err)
	}

	if stored, err := durable.ParseJSON[record](path, content, recordFormat); err == nil || errors.Is(err, durable.ErrNewer) {
		return stored, err
	}

	if err := os.Rename(path, path+".damaged"); err != nil {
		return record{}, fmt.Errorf("%s cannot be read or set aside: %w", path, err)
	}
	m.Logger.Warn("a damaged state file was set aside; what a host profile has changed stays so until the machine is rebooted",
		"path", path+".damaged")
	return record{Format: recordFormat}, nil
}
