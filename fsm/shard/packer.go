package shard

import (
	"hash/crc32"
	"iter"
	"slices"

	"github.com/twine/twine/fsm"
)

// bundleTasks is about how many tasks the small jobs of one bundle have together.
const bundleTasks = 128

// Packer cuts a family into chunks. It remembers those of the tasks, so that cutting
// a later version costs only what has changed. The zero value is ready.
type Packer struct {
	// bundles are kept by their first job.
	bundles map[*Job]bundle
}

// bundle is jobs that follow one another, with the chunks of their tasks. A job whose tasks change is another *Job.
type bundle struct {
	jobs   []*Job
	chunks [][]byte
}

// Chunks yields a state that Family has returned, for Stage and Seal.
func (p *Packer) Chunks(family *State) iter.Seq[[]byte] {
	others := slices.DeleteFunc(slices.Clone(familyTables), func(table fsm.Table[State]) bool { return table.Name == taskTable.Name })

	return func(yield func([]byte) bool) {
		for chunk := range fsm.Chunks(others, family) {
			if !yield(chunk) {
				return
			}
		}
		for member := range family.Entitlements() {
			for _, jobs := range bundleJobs(member) {
				for _, chunk := range p.pack(member.Name, jobs) {
					if !yield(chunk) {
						return
					}
				}
			}
		}
	}
}

// bundleJobs ends each bundle by its last job alone, so that a job which comes or goes changes only its own.
func bundleJobs(member *Entitlement) (bundles [][]*Job) {
	var jobs []*Job
	for job := range member.Jobs() {
		if jobs = append(jobs, job); int(crc32.ChecksumIEEE([]byte(job.Name))%bundleTasks) < job.Tally.Known {
			bundles, jobs = append(bundles, jobs), nil
		}
	}
	if len(jobs) > 0 {
		bundles = append(bundles, jobs)
	}
	return bundles
}

func (p *Packer) pack(entitlement string, jobs []*Job) [][]byte {
	if known := p.bundles[jobs[0]]; slices.Equal(known.jobs, jobs) {
		return known.chunks
	}

	account, alone := &Account{Terms: Terms{Name: entitlement}}, &State{}
	for _, job := range jobs {
		account.jobs.Set(job.Name, job)
	}
	alone.accounts.Set(entitlement, account)
	chunks := slices.Collect(fsm.Chunks([]fsm.Table[State]{acrossEntitlements(taskTable)}, alone))

	if p.bundles == nil {
		p.bundles = map[*Job]bundle{}
	}
	p.bundles[jobs[0]] = bundle{jobs, chunks}
	return chunks
}
