// Package tree holds another system's file, whatever its syntax, and remembers which parts of it have been read.
// What a translation has not asked for is thus known, and cannot be dropped in silence. Its strings are texts of package draft.
package tree

import (
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/structs"
)

// Shape says what a node holds.
type Shape int

// The shapes. A block is also a map.
const (
	Scalar Shape = iota
	List
	Block
)

// Node is a field or a block. A nil one is empty.
type Node struct {
	Key, Label string
	Line       int
	Shape      Shape
	Value      string
	Children   []*Node
	// Whole is the expression that gave a list or a map. Children are then what it gives with the variables' defaults.
	Whole string
	// Heredoc says that the lines of Value are those after Line.
	Heredoc bool

	read bool
	// settled says that a variable's default was taken in its place, and spliced that Whole was kept.
	settled, spliced bool
}

// each returns the children that have the key, and does not read them.
func (n *Node) each(key string) (found []*Node) {
	if n == nil {
		return nil
	}
	for _, child := range n.Children {
		if child.Key == key {
			found = append(found, child)
		}
	}
	return found
}

// Get returns the last block that has the key. Any earlier one stays unread.
func (n *Node) Get(key string) *Node {
	for _, child := range slices.Backward(n.each(key)) {
		block := child
		if child.Shape == List && len(child.Children) == 1 {
			block = child.Children[0]
		}
		if block.Shape == Block {
			child.read, block.read = true, true
			return block
		}
	}
	return nil
}

// Has reports whether a child has the key, and does not read it.
func (n *Node) Has(key string) bool { return len(n.each(key)) > 0 }

// LineOf returns the line of the child that has the key, or else n's own.
func (n *Node) LineOf(key string) int {
	if found := n.each(key); len(found) > 0 {
		return found[len(found)-1].Line
	} else if n == nil {
		return 0
	}
	return n.Line
}

// All returns the blocks that have the key, whether they are repeated or are in a list.
func (n *Node) All(key string) []*Node { return n.shaped(key, Block) }

// shaped returns the nodes of one shape that have the key or are in a list that has it, and marks them as read.
func (n *Node) shaped(key string, shape Shape) (found []*Node) {
	for _, child := range n.each(key) {
		candidates := []*Node{child}
		if child.Shape == List {
			child.read, candidates = true, child.Children
		}
		for _, candidate := range candidates {
			if candidate.Shape == shape {
				candidate.read, found = true, append(found, candidate)
			}
		}
	}
	return found
}

// Labelled is All for blocks that have a label, which may be written as the key of an inner block.
func (n *Node) Labelled(key string) (blocks []*Node) {
	for _, block := range n.All(key) {
		if block.Label != "" || slices.ContainsFunc(block.Children, func(inner *Node) bool { return inner.Shape == Scalar }) {
			blocks = append(blocks, block)
			continue
		}
		for _, inner := range block.Children {
			for _, named := range (&Node{Children: []*Node{inner}}).All(inner.Key) {
				named.Label, blocks = inner.Key, append(blocks, named)
			}
		}
	}
	return blocks
}

// Pairs returns the scalars in the maps that have the key.
func (n *Node) Pairs(key string) (pairs []*Node) {
	for _, block := range n.All(key) {
		for _, child := range block.Children {
			if child.Shape == Scalar {
				child.read, pairs = true, append(pairs, child)
			}
		}
	}
	return pairs
}

func (n *Node) scalar(key string) *Node {
	for _, child := range slices.Backward(n.each(key)) {
		if child.Shape == Scalar {
			child.read = true
			return child
		}
	}
	return &Node{}
}

// Peek returns the last child that has the key, or an empty one, and does not read it.
func (n *Node) Peek(key string) *Node {
	if found := n.each(key); len(found) > 0 {
		return found[len(found)-1]
	}
	return &Node{}
}

// Text returns the scalar that has the key, or "".
func (n *Node) Text(key string) string { return n.scalar(key).Value }

// Fixed is Text for what the translation depends on, so that a variable gives way to its default.
func (n *Node) Fixed(key string) string {
	child := n.scalar(key)
	child.settled = child.settled || !draft.IsPlain(child.Value)
	return draft.Settle(child.Value)
}

// Flag is Fixed for a truth value.
func (n *Node) Flag(key string) bool {
	set, _ := strconv.ParseBool(n.Fixed(key))
	return set
}

// Items returns the scalars of the lists that have the key. A scalar alone is a list of one.
func (n *Node) Items(key string) []*Node { return n.shaped(key, Scalar) }

// Texts returns the values of Items.
func (n *Node) Texts(key string) (texts []string) {
	for _, item := range n.Items(key) {
		texts = append(texts, item.Value)
	}
	return texts
}

// Spliced is Texts for a list that is passed on as it is, so that a variable can go on giving all of it.
func (n *Node) Spliced(key string) []string {
	found := n.each(key)
	if len(found) != 1 {
		return n.Texts(key)
	}

	list := found[0]
	if parts := draft.Parts(list.Value); len(parts) == 1 && parts[0].Kind == draft.Expression && !parts[0].Known {
		list.Whole = parts[0].Source
	}
	if list.Whole == "" {
		return n.Texts(key)
	}
	list.Skip()
	return []string{draft.Refer(draft.Splice, list.Whole)}
}

// Drop marks the children that have the keys as dealt with.
func (n *Node) Drop(keys ...string) {
	for _, key := range keys {
		for _, child := range n.each(key) {
			child.Skip()
		}
	}
}

// Mentions reports whether any scalar in n has the text in it. It reads none.
func (n *Node) Mentions(text string) bool {
	if n == nil {
		return false
	}
	return strings.Contains(n.Value, text) || slices.ContainsFunc(n.Children, func(child *Node) bool { return child.Mentions(text) })
}

// Skip marks n and all in it as dealt with.
func (n *Node) Skip() {
	if n == nil {
		return
	}

	n.read, n.settled, n.spliced = true, false, true
	for _, child := range n.Children {
		child.Skip()
	}
}

// MaxEntries bounds the fields and blocks in one block, since each search of it passes them all.
const MaxEntries = 2048

// CheckWidth refuses a tree, read from the file of that name, that has a block past MaxEntries.
func (n *Node) CheckWidth(name string) error {
	if n.Shape == Block && len(n.Children) > MaxEntries {
		return structs.Errorf(structs.CodeTooLarge, "%s:%d: this has %d entries; the limit is %d", name, n.Line, len(n.Children), MaxEntries)
	}
	for _, child := range n.Children {
		if err := child.CheckWidth(name); err != nil {
			return err
		}
	}
	return nil
}

// Clone returns a copy of n that stands at another line, and how many bytes that took.
func (n *Node) Clone(line int) (clone *Node, bytes int) {
	const nodeBytes = 128

	clone, bytes = &Node{Key: n.Key, Line: line, Shape: n.Shape, Value: n.Value, Whole: n.Whole}, nodeBytes+len(n.Value)
	for _, child := range n.Children {
		inner, more := child.Clone(line)
		clone.Children, bytes = append(clone.Children, inner), bytes+more
	}
	return clone, bytes
}
