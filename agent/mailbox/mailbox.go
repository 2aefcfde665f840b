// Package mailbox hands news between the agent's goroutines through buffered channels, without ever waiting.
package mailbox

// Offer sends a value if there is room, and else drops it.
func Offer[T any](box chan<- T, value T) {
	select {
	case box <- value:
	default:
	}
}

// Ring wakes the reader of a channel with room for one. Rings that it has yet to hear merge.
func Ring(bell chan<- struct{}) { Offer(bell, struct{}{}) }

// Drop takes out a value that waits, if one does.
func Drop[T any](box <-chan T) {
	select {
	case <-box:
	default:
	}
}

// Replace sends a value in place of any that waits. It is for the only sender on a channel with room for one.
func Replace[T any](box chan T, value T) {
	Drop(box)
	box <- value
}
