package supervisor

import (
	"context"

	"github.com/twine/twine/structs"
)

// Private is what a run gets of secrets.
type Private struct {
	Env   map[string]string `json:"env,omitempty"`
	Files []File            `json:"files,omitempty"`
	// Hidden are the values to mask in what the run writes.
	Hidden [][]byte `json:"hidden,omitempty"`
}

// File is a secret's file, or a template's.
type File struct {
	// Template says where it goes and what follows a change. It has no Text.
	structs.Template

	Content []byte `json:"content"`
	// Confidential says that the run has a secret or a token, which the file may hold.
	Confidential bool `json:"confidential,omitempty"`
	// Problem says why there is no Content. The last good one stays.
	Problem string `json:"problem,omitempty"`
}

// FilesState is how a run's files stand.
type FilesState struct {
	// Stale says that one which rolls is not as it was when the run started.
	Stale   bool   `json:"stale,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// UpdateFiles gives a run that is running the new content of its templates. Those that have changed
// are replaced together and validated, and then all are put back or the run is signalled.
func (c *Client) UpdateFiles(ctx context.Context, key Key, files []File) (FilesState, error) {
	session, err := c.connected(ctx)
	if err != nil {
		return FilesState{}, err
	}

	answer, err := session.call(ctx, request{Files: &filesRequest{Key: key, Files: files}})
	if err != nil || answer.Files == nil {
		return FilesState{}, err
	}
	return *answer.Files, nil
}
