package tree

import (
	"cmp"
	"slices"

	"github.com/twine/twine/command/importer/draft"
)

// Guide says what to tell of the fields that a translation does not read. Its keys are "PARENT.KEY", or else "KEY".
type Guide struct {
	// Advice says what to do without a field.
	Advice map[string]draft.Advice
	// Same has the values with which a field asks for nothing, or for what Twine does anyway.
	Same map[string][]string
}

const noAdvice = "Twine has no such setting; check that the job does without it"

// OwnResolver is the advice for any setting of DNS.
const OwnResolver = "a container asks its agent, which passes other names on; see the agent's -dns-upstream"

// dockerAdvice is for the options of Docker's that every system spells alike.
var dockerAdvice = map[string]draft.Advice{
	"cap_drop":     "capabilities can only be added; run as a user other than root, which has none",
	"security_opt": "a container has Docker's seccomp profile and no new privileges, unless it is privileged",
	"runtime":      "containers run with runc; for a GPU, set resources.gpu",
	"tty":          "a task has no terminal; use twine job exec",
	"init":         "the program is process 1; put an init such as tini into the image",
	"extra_hosts":  "a container gets the machine's /etc/hosts, so add the names there",
}

// Account notes all within n that has not been read, and each variable that gave way to its default. Nothing is noted twice.
func (g Guide) Account(n *Node, notes *draft.Notes) {
	g.account(n, n.Key, notes)
	n.Skip()
}

func (g Guide) account(parent *Node, within string, notes *draft.Notes) {
	for _, n := range parent.Children {
		key := cmp.Or(n.Key, within)
		switch {
		case !n.read && g.isSame(within, n):
		case !n.read:
			name := key
			if n.Label != "" {
				name += ` "` + n.Label + `"`
			}
			notes.Note(n.Line, "%s is left out: %s", name,
				cmp.Or(g.Advice[within+"."+key], g.Advice[key], dockerAdvice[key], g.Advice[within+".*"], noAdvice))
		case n.settled:
			notes.Note(n.Line, "%s no longer follows %s: for another value, import again with -var", key, n.Value)
		default:
			if n.Whole != "" && !n.spliced {
				notes.Note(n.Line, "%s has the elements that %s has now: for others, import again with -var", key, n.Whole)
			}
			g.account(n, key, notes)
		}
	}
}

func (g Guide) isSame(within string, n *Node) bool {
	if n.Shape == Scalar {
		return slices.Contains(g.Same[within+"."+n.Key], n.Value) || slices.Contains(g.Same[n.Key], n.Value)
	}
	if len(n.Children) == 0 {
		return n.Shape == List && n.Whole == "" || slices.Contains(g.Same[n.Key], "")
	}
	return !slices.ContainsFunc(n.Children, func(child *Node) bool { return !g.isSame(cmp.Or(n.Key, within), child) })
}
