package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/api/durable"
)

// The entitlements' uids lie above those of people, and below those that are lent to user namespaces.
const (
	firstEntitlementUID = 70_000
	lastEntitlementUID  = 99_999
)

const userFormat = 1

// userFile is named by its uid.
type userFile struct {
	Format      int    `json:"format"`
	Entitlement string `json:"entitlement"`
}

// users decides whom tasks run as. Each uid that it has given out is a file that
// holds its entitlement's name. So damage to a file costs one entitlement its uid,
// and never hands that uid to another.
type users struct {
	mu   sync.Mutex
	uids map[string]uint32
	next uint32
}

// resolve returns nil if the task is to run as the supervisor's own user, which is not root.
func (u *users) resolve(entitlement, name string) (*driver.User, error) {
	self := os.Geteuid()
	if name == "" {
		if self != 0 {
			return nil, nil
		}
		uid, err := u.uidOf(entitlement)
		if err != nil {
			return nil, fmt.Errorf("give entitlement %s a uid: %w", entitlement, err)
		}
		return &driver.User{UID: uid, GID: uid}, nil
	}

	account, err := lookUpAccount(name)
	switch {
	case err != nil:
		return nil, err
	case self == 0:
		return account, nil
	case int(account.UID) != self:
		return nil, fmt.Errorf("the agent is not root, so it cannot run a task as user %q; "+
			"run the agent as root, or remove user from the job", name)
	}
	return nil, nil
}

func lookUpAccount(name string) (*driver.User, error) {
	account, err := user.Lookup(name)
	if _, numberErr := strconv.ParseUint(name, 10, 32); err != nil && numberErr == nil {
		account, err = user.LookupId(name)
	}
	if errors.As(err, new(user.UnknownUserError)) || errors.As(err, new(user.UnknownUserIdError)) {
		return nil, fmt.Errorf("this machine has no user %q; add the account, or change user in the job", name)
	}
	if err != nil {
		return nil, fmt.Errorf("look up user %q: %w", name, err)
	}
	groups, err := account.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("look up the groups of user %q: %w", name, err)
	}

	var ids []uint32
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("look up user %q: %w", name, err)
		}
		ids = append(ids, uint32(id))
	}
	return &driver.User{UID: ids[0], GID: ids[1], Groups: ids[2:]}, nil
}

func (u *users) uidOf(entitlement string) (uint32, error) {
	u.mu.Lock()
	defer u.mu.Unlock()

	if uid, ok := u.uids[entitlement]; ok {
		return uid, nil
	}

	for ; u.next <= lastEntitlementUID; u.next++ {
		id := strconv.Itoa(int(u.next))
		_, userErr := user.LookupId(id)
		_, groupErr := user.LookupGroupId(id)
		if userErr == nil || groupErr == nil {
			continue
		}

		if err := durable.WriteJSON(filepath.Join(usersDir, id), userFile{Format: userFormat, Entitlement: entitlement}); err != nil {
			return 0, err
		}
		u.uids[entitlement] = u.next
		u.next++
		return u.uids[entitlement], nil
	}
	return 0, fmt.Errorf("all from %d to %d are taken", firstEntitlementUID, lastEntitlementUID)
}

// load must come before any other use.
func (u *users) load() error {
	entries, err := os.ReadDir(usersDir)
	if err != nil {
		return err
	}

	uids, next := map[string]uint32{}, uint32(firstEntitlementUID)
	for _, entry := range entries {
		uid, err := strconv.Atoi(entry.Name())
		if err != nil || uid < firstEntitlementUID || uid > lastEntitlementUID {
			continue
		}
		next = max(next, uint32(uid)+1)
		switch file, err := durable.ReadJSON[userFile](absolute(filepath.Join(usersDir, entry.Name())), userFormat); {
		case errors.Is(err, durable.ErrNewer):
			return err
		case err == nil:
			uids[file.Entitlement] = uint32(uid)
		}
	}
	u.uids, u.next = uids, next
	return nil
}
