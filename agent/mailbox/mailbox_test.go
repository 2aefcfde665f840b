package mailbox_test

import (
	"slices"
	"testing"

	"github.com/twine/twine/agent/mailbox"
)

func waiting[T any](box chan T) (values []T) {
	for len(box) > 0 {
		values = append(values, <-box)
	}
	return values
}

func TestAFullBoxKeepsWhatWasOfferedFirst(t *testing.T) {
	box := make(chan int, 2)
	for value := range 3 {
		mailbox.Offer(box, value)
	}

	if got := waiting(box); !slices.Equal(got, []int{0, 1}) {
		t.Errorf("the box has %v", got)
	}
}

func TestRingsMergeUntilOneIsHeard(t *testing.T) {
	bell := make(chan struct{}, 1)
	for range 2 {
		mailbox.Ring(bell)
		mailbox.Ring(bell)

		if heard := len(waiting(bell)); heard != 1 {
			t.Errorf("two rings are heard as %d", heard)
		}
	}
}

func TestDropTakesOneValueAndWaitsForNone(t *testing.T) {
	box := make(chan int, 2)
	mailbox.Drop(box)

	box <- 1
	box <- 2
	mailbox.Drop(box)
	if got := waiting(box); !slices.Equal(got, []int{2}) {
		t.Errorf("the box has %v", got)
	}
}

func TestReplaceLeavesOnlyTheNewest(t *testing.T) {
	box := make(chan int, 1)
	mailbox.Replace(box, 1)
	mailbox.Replace(box, 2)

	if got := waiting(box); !slices.Equal(got, []int{2}) {
		t.Errorf("the box has %v", got)
	}
}
