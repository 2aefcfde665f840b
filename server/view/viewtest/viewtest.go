// Package viewtest shows a test's world as a user would see it. It is apart from pooltest, which
// the packages that view imports use in their own tests. The product must not import it.
package viewtest

import (
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// Status returns what a user is told of a job and its first hundred tasks.
func Status(w *pooltest.World, job string) structs.JobStatus {
	w.T.Helper()

	member, record := w.Shard.State().Job(pooltest.ID(job))
	status, _, err := view.JobStatus(w.Root.State(), member, record, paging.Page{Limit: 100})
	if err != nil {
		w.T.Fatal(err)
	}
	return status
}
