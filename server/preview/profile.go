package preview

import (
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// Profiles says what a command that applies or reverts profiles would do.
func Profiles(pool *root.Store, now time.Time, command root.Command) (changes []structs.ProfileChange, _ error) {
	trial := pool.Copy()
	before := trial.State()
	if err := trial.Do(now, command, &changes); err != nil {
		return nil, err
	}

	for i := range changes {
		view.DescribeProfileChange(before, trial.State(), &changes[i])
	}
	return changes, nil
}
