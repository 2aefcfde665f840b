package replay

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	rowSeconds  = 300
	rowsPerHour = 3600 / rowSeconds
)

// Series has a value for every five minutes.
type Series []float64

// at draws a straight line between two rows. After its last row, a series starts again.
func (s Series) at(second int) float64 {
	row := second / rowSeconds % len(s)
	next := row + 1
	if next == len(s) {
		next = 0
	}
	return s[row] + (s[next]-s[row])*float64(second%rowSeconds)/rowSeconds
}

// Busiest returns so many hours around the highest value, or all if there are no more.
func (s Series) Busiest(hours int) Series {
	rows := min(len(s), hours*rowsPerHour+1)
	first := min(max(0, slices.Index(s, slices.Max(s))-rows/2), len(s)-rows)
	return s[first : first+rows]
}

// Seconds returns the time from the first row to the last.
func (s Series) Seconds() int { return (len(s) - 1) * rowSeconds }

// relative divides each series by its own mean, and each row by the mean of all series. The
// second takes out their common daily rhythm, which the fleet's load has already.
func relative(all []Series) []Series {
	common := make(Series, len(all[0]))
	for _, series := range all {
		var sum float64
		for _, value := range series {
			sum += value
		}
		for row := range series {
			series[row] *= float64(len(series)) / sum
			common[row] += series[row] / float64(len(all))
		}
	}

	for _, series := range all {
		for row := range series {
			series[row] /= common[row]
		}
	}
	return all
}

// memory is what a noise keeps from one second to the next, so that it forgets in about ten.
const memory = 0.9

// noise wanders around zero with a standard deviation of one.
type noise float64

func (n *noise) next(random *rand.Rand) float64 {
	*n = *n*memory + noise(random.NormFloat64()*math.Sqrt(1-memory*memory))
	return float64(*n)
}
