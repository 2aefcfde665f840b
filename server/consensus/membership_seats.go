package consensus

import "slices"

// Seats says who is to be in a group.
type Seats struct {
	// Servers are all that replicate it, the most senior first.
	Servers []string
	// Voters, if set, are those of them that are to vote. Otherwise the first MaxVoters to catch up do, for as long as they stay.
	Voters []string
	// Leader, if set, gets the lead once all else is as wanted, if it votes and has caught up.
	Leader string
}

// nextSeat is nextStep for seats that may name their voters.
func nextSeat(leader string, members []standing, seats Seats) step {
	if seats.Voters == nil {
		return nextStep(leader, members, seats.Servers)
	}

	if next, ok := nextAddition(members, seats.Servers); ok {
		return next
	}
	if next, ok := mostSenior(members, seats.Voters, false); ok {
		return step{actionPromote, next}
	}
	removal := nextRemoval(leader, members, seats.Servers)
	if removal.action == actionRemove {
		return removal
	}

	heir, hasHeir := mostSenior(members, seats.Voters, true)
	if hasHeir && !slices.Contains(seats.Servers, leader) {
		return step{actionHandOver, heir}
	}

	// No vote is taken from a server that stays until its successor has one.
	for _, id := range seats.Voters {
		if member, _ := find(members, id); !member.Voter && removal.action == actionNone {
			return step{actionWait, id}
		}
	}
	if removal.action != actionNone {
		return removal
	}
	return nextDemotion(leader, members, seats)
}

func nextDemotion(leader string, members []standing, seats Seats) step {
	for _, member := range members {
		if !member.Voter || member.ID == leader || slices.Contains(seats.Voters, member.ID) {
			continue
		}
		if voters, answering := countVoters(members, member.ID); 2*answering > voters {
			return step{actionDemote, member.ID}
		}
		return step{actionWait, member.ID}
	}

	preferred, _ := find(members, seats.Leader)
	switch heir, hasHeir := mostSenior(members, seats.Voters, true); {
	case seats.Leader != leader && preferred.Voter && preferred.caughtUp:
		return step{actionHandOver, seats.Leader}
	case slices.Contains(seats.Voters, leader):
		return step{}
	case hasHeir:
		return step{actionHandOver, heir}
	}
	return step{actionWait, seats.Voters[0]}
}
