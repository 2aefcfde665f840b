package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/agent/logs"
	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/structs"
)

const (
	recordFormat = 1
	recordSuffix = ".json"
)

// record is a run's file: a line of JSON for the intent, and one more for each of
// its few steps. The last whole line counts. Appending is cheaper than replacing,
// cannot spoil what is there, and mostly needs no new block of a full disk.
//
// Only the exit is synced. All else is about processes, which a loss of power ends anyway.
type record struct {
	intent   intent
	progress progress
}

// intent is saved before anything is done for the run.
type intent struct {
	Format int    `json:"format"`
	BootID string `json:"boot_id"`
	Owner  string `json:"owner"`
	RunSpec
}

type progress struct {
	Dir  string       `json:"dir,omitempty"`
	User *driver.User `json:"user,omitempty"`
	// Step is the init step that runs, if one does.
	Step *runningStep `json:"step,omitempty"`
	// Processes has the main process, and then the sidecars.
	Processes []driver.Identity `json:"processes,omitempty"`
	StartedAt time.Time         `json:"started_at,omitzero"`
	// Finished names the sidecars that have exited with 0.
	Finished []string `json:"finished,omitempty"`

	Stop     *stopOrder    `json:"stop,omitempty"`
	MainExit *mainExit     `json:"main_exit,omitempty"`
	Exit     *structs.Exit `json:"exit,omitempty"`
}

type runningStep struct {
	Index   int             `json:"index"`
	Name    string          `json:"name"`
	Process driver.Identity `json:"process"`
	// Since is on the boot clock.
	Since time.Duration `json:"since_ns"`
}

type stopOrder struct {
	Cause   structs.ExitCause `json:"cause"`
	Message string            `json:"message,omitempty"`
	// KillAt is on the boot clock, which outlives a supervisor and is never set.
	KillAt    time.Duration `json:"kill_at_ns"`
	Signalled bool          `json:"signalled,omitempty"`
}

// mainExit is how the main process ended. The run ends when the others have too.
type mainExit struct {
	// Status is nil if it was lost.
	Status      *driver.Status `json:"status,omitempty"`
	OutOfMemory bool           `json:"out_of_memory,omitempty"`
	// Forced says that the stop timeout had passed.
	Forced bool `json:"forced,omitempty"`
	// LeaseOver says that it was killed because its lease had run out.
	LeaseOver bool `json:"lease_over,omitempty"`
}

// placementName and runName name files and cgroups: "ENTITLEMENT.JOB.INDEX.PLACEMENT[-ATTEMPT]".
func placementName(key Key) string {
	return fmt.Sprintf("%s.%d", logs.FileName(key.Task), key.Run.Placement)
}
func runName(key Key) string { return logs.FileName(key.Task) + "." + key.Run.String() }

func recordPath(name string) string { return filepath.Join(runsDir, name+recordSuffix) }

func (r *record) create() error {
	line, err := json.Marshal(r.intent)
	if err != nil {
		return err
	}

	path := recordPath(runName(r.intent.Key()))
	if err := os.WriteFile(path, line, 0o600); err != nil {
		_ = os.Remove(path)
		return err
	}
	return nil
}

// save leads with the newline, which parts this step from one that was torn.
func (r *record) save() error {
	line, err := json.Marshal(r.progress)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(recordPath(runName(r.intent.Key())), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}

	_, err = file.Write(append([]byte{'\n'}, line...))
	return errors.Join(err, file.Close())
}

// syncRecord makes a record outlive a loss of power.
func syncRecord(key Key) error { return durable.Sync(recordPath(runName(key)), runsDir) }

func removeRecord(key Key) error {
	if err := os.Remove(recordPath(runName(key))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

var errEmptyRecord = errors.New("it is empty")

// parseRecord's errors quote nothing of the content, which has the task's environment.
func parseRecord(name string, content []byte) (record, error) {
	if len(content) == 0 {
		return record{}, errEmptyRecord
	}
	first, steps, _ := bytes.Cut(content, []byte{'\n'})

	var parsed record
	var err error
	if parsed.intent, err = durable.ParseJSON[intent](absolute(recordPath(name)), first, recordFormat); errors.Is(err, durable.ErrNewer) {
		return record{}, err
	}
	if err != nil || parsed.intent.Spec == nil {
		return record{}, errors.New("it is not a run's record")
	}
	if runName(parsed.intent.Key()) != name {
		return record{}, errors.New("it is another run's record")
	}

	for line := range bytes.Lines(steps) {
		var step progress
		if json.Unmarshal(line, &step) == nil {
			parsed.progress = step
		}
	}
	return parsed, nil
}
