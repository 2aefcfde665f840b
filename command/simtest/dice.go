package simtest

import (
	"math/rand/v2"
	"time"
)

// dice is the only source of chance in a run.
type dice struct{ random *rand.Rand }

func newDice(seed uint64) dice { return dice{random: rand.New(rand.NewPCG(seed, 0))} }

func (d dice) chance(percent int) bool { return percent > 0 && d.random.IntN(100) < percent }

// number returns one from least to most, both included.
func (d dice) number(least, most int) int { return least + d.random.IntN(most-least+1) }

func (d dice) upTo(most time.Duration) time.Duration {
	return time.Duration(d.random.Int64N(int64(most) + 1))
}

func (d dice) between(least, most time.Duration) time.Duration { return least + d.upTo(most-least) }

func oneOf[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }
