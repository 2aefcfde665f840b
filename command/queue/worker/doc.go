// Package worker is the task that runs a queue's items: each as its entitlement's second user, in a cgroup and a directory
// of its own. It keeps what it has to report until the dispatcher has stored that. It must not know why it is given an item.
package worker

import "github.com/twine/twine/structs"

// OwnMemory is what a worker's task asks for beyond what it offers to items.
const OwnMemory = 64 * structs.MiB
