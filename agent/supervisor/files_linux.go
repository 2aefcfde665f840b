package supervisor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

const validateTimeout = 30 * time.Second

// updateFiles counts a file as good only once the run has been signalled. So the next supervisor repeats what this one left undone.
func (s *server) updateFiles(ctx context.Context, req filesRequest) (state FilesState, err error) {
	r, err := s.find(req.Key)
	if err != nil {
		return state, err
	}
	if r.main.Load() == nil || r.alive.Err() != nil {
		return state, structs.Errorf(structs.CodeConflict, "%s is not running", req.Key)
	}

	p := &r.private
	p.mu.Lock()
	defer p.mu.Unlock()

	var changed []File
	for _, file := range req.Files {
		stored := p.Files[file.Path]
		if stored == nil {
			return state, structs.Errorf(structs.CodeNotFound, "the files of %s are gone from memory", req.Key)
		}
		if state.Problem = cmp.Or(state.Problem, file.Problem); file.Problem == "" && !bytes.Equal(file.Content, stored.Good) {
			changed = append(changed, file)
		}
	}

	if len(changed) > 0 {
		problem, err := r.replaceFiles(ctx, changed)
		if err != nil {
			return state, err
		}
		state.Problem = cmp.Or(state.Problem, shorten(problem))
	}
	for _, file := range req.Files {
		stored := p.Files[file.Path]
		state.Stale = state.Stale || (file.OnChange == structs.OnChangeRoll && !bytes.Equal(stored.Good, stored.First))
	}
	return state, nil
}

// replaceFiles takes them together, since one may be valid only with another.
func (r *run) replaceFiles(ctx context.Context, files []File) (problem string, err error) {
	p, user := &r.private, r.progress().User
	for _, file := range files {
		err = errors.Join(err, r.writeFile(p.Files[file.Path].Name, file.Content, user))
	}
	for _, file := range files {
		if err == nil && problem == "" && len(file.Validate) > 0 {
			problem, err = r.validate(ctx, file)
		}
	}

	if err != nil || problem != "" {
		for _, file := range files {
			stored := p.Files[file.Path]
			if err = errors.Join(err, r.writeFile(stored.Name, stored.Good, user)); problem != "" {
				stored.Rejected = file.Content
			}
		}
		return problem, errors.Join(err, p.save())
	}

	signalled := map[string]bool{"": true}
	for _, file := range files {
		if !signalled[file.Signal] {
			signalled[file.Signal] = true
			err = errors.Join(err, r.main.Load().Signal(unix.SignalNum(file.Signal)))
		}
		p.Files[file.Path].Good, p.Files[file.Path].Rejected = file.Content, nil
	}
	return "", errors.Join(err, p.save())
}

// validate returns an error only for what says nothing of the file.
func (r *run) validate(ctx context.Context, file File) (problem string, err error) {
	result, err := r.server.exec(ctx, execRequest{Key: r.key, Command: file.Validate, Timeout: validateTimeout})
	switch start := "template " + file.Path + ": its validate command"; {
	case structs.CodeOf(err) == structs.CodeInvalid:
		return fmt.Sprintf("%s %v", start, err), nil
	case err != nil:
		return "", err
	case result.TimedOut:
		return fmt.Sprintf("%s took more than %s", start, validateTimeout), nil
	case result.Code != 0 && file.Confidential:
		// It may quote the file in a form that no mask knows, and a problem goes into the servers' log.
		log := r.server.logs.Resume(r.key.Task, r.key.Run, r.spec.Logs.MaxSize)
		defer log.Close()
		log.Stderr.Append([]byte(result.Output))
		return fmt.Sprintf("%s exited with code %d; its output is in the task's log", start, result.Code), nil
	case result.Code != 0:
		return fmt.Sprintf("%s exited with code %d: %s", start, result.Code, strings.Join(strings.Fields(result.Output), " ")), nil
	}
	return "", nil
}
