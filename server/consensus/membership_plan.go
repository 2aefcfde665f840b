package consensus

import "slices"

// MaxVoters bounds a group's voters. Further servers replicate it without a vote.
const MaxVoters = 5

// standing is a member as its leader sees it.
type standing struct {
	Member
	// answers says that it has answered lately, and caughtUp that it also holds the committed entries.
	answers  bool
	caughtUp bool
}

type action int

const (
	// actionNone means that the membership is as wanted.
	actionNone action = iota
	actionAdd
	actionPromote
	actionDemote
	actionRemove
	actionHandOver
	// actionWait means that what is left to do needs a server to answer or catch up.
	actionWait
	// actionRefuse means that removing the server would leave too few voters that answer.
	actionRefuse
)

type step struct {
	action action
	id     string
}

// nextStep returns one change that brings a group nearer to the wanted servers.
// A voter keeps its vote for as long as it is wanted.
func nextStep(leader string, members []standing, wanted []string) step {
	if next, ok := nextAddition(members, wanted); ok {
		return next
	}

	// Promoting comes first, so that a replacement never thins the voters.
	voters, _ := countVoters(members, "")
	if next, ok := mostSenior(members, wanted, false); ok && voters < MaxVoters {
		return step{actionPromote, next}
	}

	removal := nextRemoval(leader, members, wanted)
	if removal.action == actionRemove {
		return removal
	}

	if !slices.Contains(wanted, leader) {
		if heir, ok := mostSenior(members, wanted, true); ok {
			return step{actionHandOver, heir}
		}
		return step{actionWait, wanted[0]}
	}

	if removal.action == actionNone && voters < min(MaxVoters, len(wanted)) {
		late := slices.IndexFunc(members, func(member standing) bool { return !member.Voter })
		return step{actionWait, members[late].ID}
	}
	return removal
}

func nextAddition(members []standing, wanted []string) (step, bool) {
	for _, id := range wanted {
		if _, ok := find(members, id); !ok {
			return step{actionAdd, id}, true
		}
	}
	return step{}, false
}

// nextRemoval picks a server whose going leaves a majority that answers. Without
// one the change could never commit, and nor could anything after it.
func nextRemoval(leader string, members []standing, wanted []string) step {
	var result step

	for _, member := range members {
		if member.ID == leader || slices.Contains(wanted, member.ID) {
			continue
		}

		if voters, answering := countVoters(members, member.ID); 2*answering > voters {
			return step{actionRemove, member.ID}
		}
		result = step{actionRefuse, member.ID}
	}
	return result
}

// mostSenior returns the first of the wanted voters, or non-voters, that has caught up.
func mostSenior(members []standing, wanted []string, voter bool) (string, bool) {
	for _, id := range wanted {
		if member, _ := find(members, id); member.Voter == voter && member.caughtUp {
			return id, true
		}
	}
	return "", false
}

func countVoters(members []standing, without string) (voters, answering int) {
	for _, member := range members {
		if member.Voter && member.ID != without {
			voters++
			if member.answers {
				answering++
			}
		}
	}
	return voters, answering
}

func find(members []standing, id string) (standing, bool) {
	place := slices.IndexFunc(members, func(member standing) bool { return member.ID == id })
	if place < 0 {
		return standing{}, false
	}
	return members[place], true
}
