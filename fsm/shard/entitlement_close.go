package shard

import (
	"fmt"
	"strings"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// CloseEntitlement begins to delete an entitlement. From then on it takes no job. Its
// machines are released, root removes it, and last of all the shard forgets it.
type CloseEntitlement struct {
	Entitlement string `codec:"entitlement"`
}

// Kind implements fsm.Command.
func (*CloseEntitlement) Kind() string { return "entitlement.close" }

// Apply implements fsm.Command.
func (c *CloseEntitlement) Apply(step *fsm.Step, s *State) (any, error) {
	return write(step, s, c.Entitlement, func(tx *txn) (any, error) {
		if err := tx.CheckClose(); err != nil {
			return nil, err
		}
		tx.ClosedRevision = tx.Revision
		tx.changed(TopicTerms, "")
		return nil, nil
	})
}

// CheckClose says why the entitlement cannot be deleted. Servers ask before the log, and the shard again.
func (a *Account) CheckClose() error {
	var jobs []string
	for job := range a.Jobs() {
		if jobs = append(jobs, job.Name); len(jobs) == maxNamed {
			break
		}
	}

	switch {
	case a.Name == structs.DefaultEntitlement:
		return structs.Errorf(structs.CodeConflict, "entitlement %s cannot be deleted", a.Name)
	case len(jobs) > 0:
		return structs.Errorf(structs.CodeConflict,
			"entitlement %s has jobs (%s): first remove them with `twine job delete` or `twine job move`", a.Name, some(jobs, a.JobCount()))
	case a.volumes.Len() > 0:
		return structs.Errorf(structs.CodeConflict,
			"entitlement %s has volumes: see `twine volume list`, and first remove them with `twine volume delete`", a.Name)
	case len(a.Children) > 0:
		return structs.Errorf(structs.CodeConflict,
			"entitlement %s has children (%s): delete them first", a.Name, some(a.Children, len(a.Children)))
	}
	return nil
}

// maxNamed bounds the names in a message.
const maxNamed = 5

func some(names []string, total int) string {
	list := strings.Join(names[:min(len(names), maxNamed)], ", ")
	if total > maxNamed {
		list += fmt.Sprintf(" and %d more", total-maxNamed)
	}
	return list
}
