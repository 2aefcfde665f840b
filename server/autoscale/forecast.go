package autoscale

import "github.com/twine/twine/fsm/shard"

// A forecast is the load of now plus a weighted sum of hints of how it will change. The weights are those that would
// have served best over the last week, so a pattern counts for as much as it has proven itself, and one that is noise for nothing.

// The hints.
const (
	// hourly, daily and weekly are how the load changed at this point of earlier hours, days and weeks.
	hourly = iota
	daily
	weekly
	// tide is daily over an hour around now, which shows a slow rise that the noise of single slots hides.
	tide
	// settling is the way back from the load of now to the mean of the last hour, and returning to that of the slot before.
	settling
	returning

	hintCount
)

const (
	patternHours, patternDays, patternWeeks = 72, 7, 2
	// leastLessons is how many slots must have put the hints to the test.
	leastLessons = 6 * shard.SlotsInHour
	// fitRounds is enough for the weights to come to rest.
	fitRounds = 30
	// maxSettling is how far, as a share of the load, a swing may be counted on to pass. So a surge is believed.
	maxSettling = 0.15
)

type hints [hintCount]float64

// Pattern is what has been learned of one signal. The zero value expects no change.
type Pattern struct {
	weights hints
}

// Learn fits a pattern to the series, for forecasts so many slots ahead.
func Learn(series shard.Series, ahead shard.Slot) (pattern Pattern) {
	var products [hintCount]hints
	var gains hints
	var lessons shard.Slot

	for slot := series.Last - shard.SlotsInWeek; slot+ahead <= series.Last; slot++ {
		load, known := series.At(slot)
		later, knownLater := series.At(slot + ahead)
		if !known || !knownLater {
			continue
		}

		lessons++
		given := hintsAt(series, slot, ahead, load)
		for i := range given {
			gains[i] += given[i] * (later - load)
			for j := range given {
				products[i][j] += given[i] * given[j]
			}
		}
	}

	if lessons >= leastLessons {
		pattern.weights = fit(products, gains)
	}
	return pattern
}

// fit is least squares by coordinate descent, with each weight from 0 to 1.
func fit(products [hintCount]hints, gains hints) (weights hints) {
	for range fitRounds {
		for i := range weights {
			if products[i][i] == 0 {
				continue
			}
			unexplained := gains[i]
			for j := range weights {
				unexplained -= products[i][j] * weights[j]
			}
			weights[i] = min(max(weights[i]+unexplained/products[i][i], 0), 1)
		}
	}
	return weights
}

// Seasonal reports whether a pattern that repeats has any weight to speak of.
func (p Pattern) Seasonal() bool {
	return p.weights[hourly]+p.weights[daily]+p.weights[weekly]+p.weights[tide] >= 0.1
}

// Expect returns the load so many slots after the present one, which has the given load.
func (p Pattern) Expect(series shard.Series, now, ahead shard.Slot, load float64) float64 {
	if ahead == 0 || p == (Pattern{}) {
		return load
	}

	expected := load
	for i, hint := range hintsAt(series, now, ahead, load) {
		expected += p.weights[i] * hint
	}
	return max(0, expected)
}

// hintsAt reads only slots before now.
func hintsAt(series shard.Series, now, ahead shard.Slot, load float64) (given hints) {
	const around = shard.SlotsInHour / 2
	then := now + ahead

	given[hourly] = usualChange(series, now, then, shard.SlotsInHour, patternHours)
	given[daily] = usualChange(series, now, then, shard.SlotsInDay, patternDays)
	given[weekly] = usualChange(series, now, then, shard.SlotsInWeek, patternWeeks)
	given[tide] = usualChange(series, now-around, then+around, shard.SlotsInDay, patternDays) * float64(ahead) / float64(ahead+2*around)
	given[settling], given[returning] = wayBack(series, now, shard.SlotsInHour, load), wayBack(series, now, 1, load)
	return given
}

// wayBack returns the change from the load to the mean of so many slots before now.
func wayBack(series shard.Series, now, slots shard.Slot, load float64) float64 {
	var sum, count float64
	for slot := now - slots; slot < now; slot++ {
		if past, known := series.At(slot); known {
			sum, count = sum+past-load, count+1
		}
	}
	return min(max(sum/max(1, count), -maxSettling*load), maxSettling*load)
}

// usualChange returns the mean change between two slots, in the cycles before theirs.
func usualChange(series shard.Series, from, to, cycle, cycles shard.Slot) float64 {
	var sum, count float64
	for back := cycle; back <= cycles*cycle; back += cycle {
		if to-back >= from {
			continue // That has not happened yet.
		}
		before, knownBefore := series.At(from - back)
		if after, knownAfter := series.At(to - back); knownBefore && knownAfter {
			sum, count = sum+after-before, count+1
		}
	}
	return sum / max(1, count)
}
