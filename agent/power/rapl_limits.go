package power

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"

	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/structs"
)

const (
	originalsFileName   = "rapl.json"
	originalsFileFormat = 1
	// limitFile is that of the long-term constraint.
	limitFile = "constraint_0_power_limit_uw"
)

type storedOriginals struct {
	Format int              `json:"format"`
	Limits map[string]int64 `json:"limits_uw"`
}

// raplLimits writes the limits of packages. It writes none whose original is not on the disk.
type raplLimits struct {
	path string
	// forbidden keeps it from writing.
	forbidden bool
	// originals has, by zone, the microwatts to go back to.
	originals map[string]int64
}

// openRAPLLimits takes over what an earlier agent has left in force. If it cannot tell
// what that is, it writes nothing, since it would take a lowered limit for the original.
func openRAPLLimits(dir string, forbidden bool) (*raplLimits, error) {
	r := &raplLimits{path: filepath.Join(dir, originalsFileName), forbidden: forbidden}
	stored, err := durable.ReadJSON[storedOriginals](r.path, originalsFileFormat)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.forbidden = true
		return r, err
	}

	if !forbidden {
		r.originals = stored.Limits
	}
	return r, nil
}

// inForce returns the sum of the limits while they are the agent's, and else 0.
func (r *raplLimits) inForce() (total structs.Watts) {
	for zone := range r.originals {
		microwatts, _ := sensors.ReadNumber(zone, limitFile)
		total += structs.Watts(microwatts / sensors.MicrowattsPerUnit)
	}
	return total
}

// set never raises a limit above its original.
func (r *raplLimits) set(limits map[string]structs.Watts) error {
	if r.forbidden {
		return errors.New("this agent may not write them")
	}
	if err := r.saveOriginals(limits); err != nil {
		return err
	}

	for zone, watts := range limits {
		if err := writeLimit(zone, min(int64(watts)*sensors.MicrowattsPerUnit, r.originals[zone])); err != nil {
			return err
		}
	}
	return nil
}

func (r *raplLimits) saveOriginals(limits map[string]structs.Watts) error {
	originals := map[string]int64{}
	maps.Copy(originals, r.originals)

	for zone := range limits {
		if _, saved := originals[zone]; saved {
			continue
		}
		microwatts, err := sensors.ReadNumber(zone, limitFile)
		if err != nil {
			return err
		}
		if enabled, err := sensors.ReadNumber(zone, "enabled"); microwatts <= 0 || err == nil && enabled == 0 {
			return fmt.Errorf("the limit of %s is not enabled", filepath.Base(zone))
		}
		originals[zone] = microwatts
	}

	if len(originals) == len(r.originals) {
		return nil
	}
	if err := durable.WriteJSON(r.path, storedOriginals{Format: originalsFileFormat, Limits: originals}); err != nil {
		return err
	}
	r.originals = originals
	return nil
}

// restore forgets the originals only once all are back, or their zones have gone.
func (r *raplLimits) restore() (failure error) {
	if len(r.originals) == 0 {
		return nil
	}

	for zone, microwatts := range r.originals {
		if err := writeLimit(zone, microwatts); err != nil && !errors.Is(err, fs.ErrNotExist) {
			failure = err
		}
	}
	if failure != nil {
		return failure
	}

	r.originals = nil
	if err := os.Remove(r.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// writeLimit leaves one that is already so, which firmware may have locked.
func writeLimit(zone string, microwatts int64) error {
	if now, err := sensors.ReadNumber(zone, limitFile); err == nil && now == microwatts {
		return nil
	}

	file, err := os.OpenFile(filepath.Join(zone, limitFile), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strconv.FormatInt(microwatts, 10))
	return errors.Join(err, file.Close())
}
