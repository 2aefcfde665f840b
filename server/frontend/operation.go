package frontend

import (
	"strconv"
	"strings"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// ListOperations returns a page of the stops that wait in one entitlement, or in all.
func (f *Frontend) ListOperations(only string, page paging.Page) (operations []structs.WaitingOperation, next string, err error) {
	fleet := f.Replicas.Fleet.Store.State()
	return pageOfRows(f, only, page, func(e *shard.Entitlement, after string, yield func(string, structs.WaitingOperation) bool) {
		lastJob, digits, _ := strings.Cut(after, "/")
		lastIndex, _ := strconv.Atoi(digits)

		for entitlement, job := range jobsAfter(withFleetJobs(fleet, e), "") {
			from := 0
			if job.Name < lastJob {
				continue
			} else if job.Name == lastJob {
				from = lastIndex + 1
			}

			for operation := range view.WaitingOperations(f.poolOf(entitlement), entitlement, job, from) {
				if !yield(job.Name+"/"+strconv.Itoa(operation.Index), operation) {
					return
				}
			}
		}
	})
}
