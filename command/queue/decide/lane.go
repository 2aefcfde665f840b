package decide

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/btree"

	"github.com/twine/twine/structs"
)

// claim is how one user stands against the others.
type claim struct {
	weight, guarantee int64
	used              Room
}

// rank is lowest for whoever is next. Those who are short of their guarantee have one below zero, the further the lower.
func (c *claim) rank(total Room) int64 {
	share := c.used.shareOf(total)
	if share < c.guarantee {
		return part(share, c.guarantee) - whole
	}
	return share * whole / c.weight
}

// lane has one user's items or, when the policy is priority, everybody's.
type lane struct {
	claim

	user    string
	waiting *btree.BTreeG[*Item]
	running map[int]*Item
	// blocked is for one pass of Dispatch.
	blocked bool
	// shortSince is since when it has had items waiting while it was short of its guarantee.
	shortSince time.Time
}

// comesBefore orders a lane: by priority, then by the earliest deadline, then by age.
func comesBefore(a, b *Item) bool {
	switch first, second := a.Set.Deadline, b.Set.Deadline; {
	case a.Priority != b.Priority:
		return a.Priority > b.Priority
	case a.Set != b.Set && !first.Equal(second):
		return second.IsZero() || !first.IsZero() && first.Before(second)
	}
	return a.ID < b.ID
}

func (p *Pool) laneOf(user string) *lane {
	if p.spec.Policy != structs.QueueFair {
		user = ""
	}

	at, found := slices.BinarySearchFunc(p.lanes, user, func(l *lane, user string) int { return strings.Compare(l.user, user) })
	if !found {
		share := p.spec.Shares[user]
		p.lanes = slices.Insert(p.lanes, at, &lane{
			claim: claim{weight: int64(cmp.Or(share.Weight, 1)), guarantee: int64(share.GuaranteePercent) * whole / 100},
			user:  user, waiting: btree.NewBTreeGOptions(comesBefore, btree.Options{NoLocks: true}), running: map[int]*Item{},
		})
	}
	return p.lanes[at]
}

// Users describes those who have items, under the policy fair.
func (p *Pool) Users() (users []structs.QueueUser) {
	if p.spec.Policy != structs.QueueFair {
		return nil
	}

	for _, l := range p.lanes {
		users = append(users, structs.QueueUser{
			Name: l.user, Waiting: l.waiting.Len(), Running: len(l.running),
			QueueShare:    structs.QueueShare{Weight: int(l.weight), GuaranteePercent: p.spec.Shares[l.user].GuaranteePercent},
			DominantShare: float64(min(whole, l.used.shareOf(p.total))) / whole,
		})
	}
	return users
}
