package power

import (
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// Packages press on their limit from pressedPercent of it, and disobey it beyond disobeyedPercent.
	pressedPercent   = 90
	disobeyedPercent = 110
	// limitPatience is how long they may disobey. After that, or a failed write, quotas serve for distrust.
	limitPatience = time.Second
	distrust      = 10 * time.Minute
	// leastPackageLimit keeps clear of 0, which some processors take for no limit.
	leastPackageLimit = structs.Watt
)

// limiter decides when RAPL limits do the work of quotas, and what they are.
type limiter struct {
	believed bool
	// base is what the packages draw beyond the tasks' part.
	base average
	// pressed says that a limit holds the packages back.
	pressed bool

	overSince, distrustedUntil time.Time
}

func sum(packages map[string]structs.Watts) (total structs.Watts) {
	for _, watts := range packages {
		total += watts
	}
	return total
}

func (l *limiter) observe(now time.Time, passed time.Duration, seen *observation, d *draw) {
	drawn, limit := sum(seen.Packages), seen.packageLimit
	if l.believed = d.raplBelieved; l.believed {
		l.base.add(float64(drawn-d.ofTasks), passed, gainMemory)
	}
	l.pressed = l.believed && limit > 0 && drawn >= limit.Part(pressedPercent, 100)

	switch {
	case !l.pressed || drawn <= limit.Part(disobeyedPercent, 100):
		l.overSince = time.Time{}
	case l.overSince.IsZero():
		l.overSince = now
	}
	// The limit was in force for up to one interval before the first observation that was over it.
	if !l.overSince.IsZero() && now.Sub(l.overSince)+passed >= limitPatience {
		l.giveUp(now)
	}
}

func (l *limiter) giveUp(now time.Time) { l.distrustedUntil = now.Add(distrust) }

// limits returns none unless every class is capped, since a limit slows all that runs on a package.
func (l *limiter) limits(now time.Time, classes []*class, packages map[string]structs.Watts) map[string]structs.Watts {
	uncapped := slices.ContainsFunc(classes, func(each *class) bool { return !each.capped })
	if !l.believed || now.Before(l.distrustedUntil) || len(classes) == 0 || uncapped {
		return nil
	}

	// No frequency is low enough to stop a task.
	highest := classes[len(classes)-1]
	if highest.bound == 0 {
		return nil
	}

	total := structs.Watts(l.base.value) + highest.bound
	for _, each := range classes[:len(classes)-1] {
		total += min(each.bound, each.Watts)
	}

	limits, drawn := map[string]structs.Watts{}, sum(packages)
	for zone, watts := range packages {
		limits[zone] = max(leastPackageLimit, total.Part(int64(watts), int64(drawn)).Rounded())
	}
	return limits
}
