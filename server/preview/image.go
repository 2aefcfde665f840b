package preview

import (
	"strings"

	"github.com/twine/twine/structs"
)

// supplyImages takes each image to be found and pulled. A tag that has no digest yet gets one that no task runs.
func (r *rehearsal) supplyImages(jobs []structs.Job) error {
	for i := range jobs {
		_, job := r.Shard.State().Job(jobs[i].ID())
		if !job.AwaitsImages() {
			continue
		}

		ready := job.Preparation()
		ready.Digests, ready.Pulled = map[string]string{}, true
		for _, image := range jobs[i].Unpinned() {
			ready.Digests[image] = "sha256:" + strings.Repeat("0", 64)
		}
		if err := r.Shard.Do(r.now, &ready, nil); err != nil {
			return err
		}
	}
	return nil
}
