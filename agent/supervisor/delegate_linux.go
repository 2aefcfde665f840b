package supervisor

import (
	"fmt"
	"strconv"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// secondUserSuffix makes of an entitlement's name that of its second user, which no entitlement can have.
const secondUserSuffix = "/second"

// delegates is false where the supervisor is not root, and so has nothing to hand over.
func (r *run) delegates(user *driver.User) bool { return r.spec.Delegate && user != nil }

// addDelegation tells a command of its subtree and its second user, and returns that user's id, or 0 for none.
func (r *run) addDelegation(variables map[string]string, user *driver.User) (second uint32, err error) {
	if !r.delegates(user) {
		return 0, nil
	}
	if second, err = r.server.users.uidOf(r.key.Task.Entitlement + secondUserSuffix); err != nil {
		return 0, fmt.Errorf("give entitlement %s a second uid: %w", r.key.Task.Entitlement, err)
	}

	variables[structs.SecondUserVariable] = strconv.Itoa(int(second))
	if subtree, exists := r.sandbox.Subtree(); exists {
		variables[structs.CgroupVersionVariable] = subtree.Version
		variables[structs.CgroupCPUVariable] = subtree.CPU
		variables[structs.CgroupMemoryVariable] = subtree.Memory
		variables[structs.CgroupPidsVariable] = subtree.Pids
	}
	return second, nil
}
