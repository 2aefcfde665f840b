package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/structs"
)

const (
	damagedSuffix = ".damaged"
	// damagedAge is how long a damaged record is kept for the operator to look at.
	damagedAge  = 7 * 24 * time.Hour
	maxWarnings = 20
	// sweepPatience is how long strays that do not die may delay the start.
	sweepPatience = 2 * time.Second
)

// recoverRuns takes over from the previous supervisor, before any agent is heard.
func (s *server) recoverRuns() error {
	records, unreadable, err := readRecords()
	if err != nil {
		return err
	}

	s.recoverCores(records)
	live, placements := map[string]bool{}, map[string]bool{}
	for _, record := range records {
		r := newRun(s, record)
		placements[placementName(r.key)] = true
		s.mu.Lock()
		s.runs[r.key] = r
		s.mu.Unlock()

		if live[runName(r.key)], err = r.resume(); err != nil {
			return fmt.Errorf("adopt %s: %w", r.key, err)
		}
	}

	// What has no record can never be stopped, and the agent is about to start it again.
	strays := slices.DeleteFunc(s.host.Names(), func(name string) bool { return live[name] })
	for _, damage := range unreadable {
		strays = append(strays, damage.name)
	}
	slices.Sort(strays)
	s.sweep(slices.Compact(strays))

	for _, damage := range unreadable {
		s.setAside(damage)
	}
	removePipesExcept(live)
	s.removeContainersExcept(live)
	return s.removePrivate(func(name string) bool { return !placements[name] })
}

type damage struct {
	name  string
	cause error
}

// readRecords changes no record, so one from a newer release leaves all of them untouched.
func readRecords() (records []record, unreadable []damage, err error) {
	entries, err := os.ReadDir(runsDir)
	if err != nil {
		return nil, nil, fmt.Errorf("list the supervisor's runs: %w", err)
	}

	for _, entry := range entries {
		path := filepath.Join(runsDir, entry.Name())
		name, isRecord := strings.CutSuffix(entry.Name(), recordSuffix)
		if !isRecord {
			info, err := entry.Info()
			if err == nil && strings.HasSuffix(path, damagedSuffix) && time.Since(info.ModTime()) > damagedAge {
				_ = os.Remove(path)
			}
			continue
		}

		var parsed record
		content, err := os.ReadFile(path)
		if err == nil {
			parsed, err = parseRecord(name, content)
		}
		switch {
		case errors.Is(err, durable.ErrNewer):
			return nil, nil, err
		case err != nil:
			unreadable = append(unreadable, damage{name: name, cause: err})
		default:
			records = append(records, parsed)
		}
	}
	return records, unreadable, nil
}

// resume goes on with a run from its record, and reports whether it may have processes.
func (r *run) resume() (live bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.publish()

	intent, progress := &r.record.intent, &r.record.progress
	r.earlierBoot = intent.BootID != r.server.boot || intent.Owner != r.server.owner
	if r.earlierBoot && progress.Exit == nil {
		message := "the machine restarted while it ran"
		if intent.BootID == r.server.boot {
			message = "its record was copied from another data directory"
		}
		progress.Exit = &structs.Exit{Cause: structs.ExitLost, Message: message, Time: time.Now().UTC()}
	}
	if progress.Exit != nil {
		close(r.ended)
		return false, nil
	}

	if r.sandbox = r.server.host.Recover(runName(r.key)); r.spec.Opportunistic {
		r.sandbox.StillYields()
	}
	log := r.server.logs.Resume(r.key.Task, r.key.Run, r.spec.Logs.MaxSize)
	if err := r.loadPrivate(); err != nil {
		return false, err
	}
	if r.output, err = resumeOutput(log, r.private.mask, runName(r.key)); err != nil {
		r.server.warn("the output of %s cannot be read, so it may block: %v", r.key, err)
	}
	if progress.Stop != nil {
		r.orderStop()
	}

	if r.spec.Lease > 0 {
		go r.abort(r.lostWithSupervisor())
		return true, nil
	}

	if step := progress.Step; step != nil && step.Index >= 0 && step.Index < len(r.spec.Init) {
		process, err := r.sandbox.Adopt(step.Process)
		if err != nil {
			return false, err
		}
		go func() { r.proceed(r.takeOverStart(process)) }()
		return true, nil
	}

	// It may have started, and even finished. Starting it again could run it twice.
	if len(progress.Processes) == 0 {
		go r.abort(structs.Exit{Cause: structs.ExitLost, Message: "the supervisor died while it was starting the task"})
		return true, nil
	}

	main, err := r.sandbox.Adopt(progress.Processes[0])
	if err != nil {
		return false, err
	}
	for _, id := range progress.Processes[1:] {
		sidecar, err := r.sandbox.Adopt(id)
		if err != nil {
			return false, err
		}
		r.sidecars = append(r.sidecars, sidecar)
	}
	r.adoptSuspension(main)
	go r.supervise(main)
	return true, nil
}

func (s *server) sweep(names []string) {
	strays := map[string]*driver.Sandbox{}
	for _, name := range names {
		strays[name] = s.host.Recover(name)
	}

	for delay := time.Millisecond; len(strays) > 0 && delay < sweepPatience; delay *= 2 {
		for name, sandbox := range strays {
			if gone, _ := sandbox.Destroy(); gone {
				delete(strays, name)
			}
		}
		time.Sleep(delay)
	}
	for name := range strays {
		s.warn("a process of the run %s, whose record is lost, cannot be killed", name)
	}
}

func (s *server) setAside(damage damage) {
	path := recordPath(damage.name)
	// A crash between making the file and writing it leaves nothing to look at.
	if errors.Is(damage.cause, errEmptyRecord) {
		_ = os.Remove(path)
		s.logger.Warn("removed an empty record", "path", absolute(path))
		return
	}

	aside := strings.TrimSuffix(path, recordSuffix) + damagedSuffix
	if err := os.Rename(path, aside); err != nil {
		s.warn("the record %s is damaged (%v), and cannot be set aside: %v", absolute(path), damage.cause, err)
		return
	}
	_ = os.Chtimes(aside, time.Now(), time.Now())
	s.warn("a damaged record (%v) was set aside as %s, and its run was ended", damage.cause, absolute(aside))
}

// warn is only for the time before agents are heard, after which info does not change.
func (s *server) warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	s.logger.Warn(warning)
	if len(s.info.Warnings) < maxWarnings {
		s.info.Warnings = append(s.info.Warnings, warning)
	}
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
