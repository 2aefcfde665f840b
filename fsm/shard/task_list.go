package shard

import (
	"iter"
	"slices"
)

const chunkSize = 64

// taskList holds a job's tasks by index, in dense chunks. A change copies one chunk,
// and a task that was never placed takes no room.
type taskList struct {
	chunks []chunk
}

type chunk struct {
	tasks []*Task
	// owned says that no other list shares the tasks.
	owned bool
}

func (l *taskList) fork() taskList {
	chunks := make([]chunk, len(l.chunks))
	for i := range chunks {
		chunks[i].tasks = l.chunks[i].tasks
	}
	return taskList{chunks: chunks}
}

func (l *taskList) get(index int) *Task {
	if index < 0 || index/chunkSize >= len(l.chunks) {
		return nil
	}
	if tasks := l.chunks[index/chunkSize].tasks; index%chunkSize < len(tasks) {
		return tasks[index%chunkSize]
	}
	return nil
}

func (l *taskList) set(index int, task *Task) {
	for len(l.chunks) <= index/chunkSize {
		l.chunks = append(l.chunks, chunk{owned: true})
	}

	held := &l.chunks[index/chunkSize]
	if !held.owned {
		*held = chunk{tasks: slices.Clone(held.tasks), owned: true}
	}
	for len(held.tasks) <= index%chunkSize {
		held.tasks = append(held.tasks, nil)
	}
	held.tasks[index%chunkSize] = task

	// Trimming keeps span exact, and so the same before and after a snapshot.
	for len(held.tasks) > 0 && held.tasks[len(held.tasks)-1] == nil {
		held.tasks = held.tasks[:len(held.tasks)-1]
	}
	for len(l.chunks) > 0 && len(l.chunks[len(l.chunks)-1].tasks) == 0 {
		l.chunks = l.chunks[:len(l.chunks)-1]
	}
}

// span returns one more than the highest index in use.
func (l *taskList) span() int {
	if len(l.chunks) == 0 {
		return 0
	}
	last := len(l.chunks) - 1
	return last*chunkSize + len(l.chunks[last].tasks)
}

func (l *taskList) all() iter.Seq2[int, *Task] {
	return func(yield func(int, *Task) bool) {
		for i, held := range l.chunks {
			for j, task := range held.tasks {
				if task != nil && !yield(i*chunkSize+j, task) {
					return
				}
			}
		}
	}
}
