package command

import (
	"errors"
	"time"

	"github.com/twine/twine/agent/health"
	"github.com/twine/twine/structs"
)

// healthOptions are the agent's flags for the checks of its machine. One that is nil was not given.
type healthOptions struct {
	script            string
	interval, maxSkew *structs.Duration
	minFreeDisk       *structs.Bytes
}

func (o *healthOptions) flags() []agentFlag {
	return []agentFlag{
		{"health-script", agentFlagPath, "Check the machine with this `PROGRAM`: exit 2 drains it, any other failure cordons it",
			storeIn(&o.script, parseProgram)},
		{"health-interval", agentFlagText, "Check the machine once in each `DURATION`, or with 0s never (default: 10s)",
			storeIn(&o.interval, pointerTo(parseHealthInterval))},
		{"health-min-disk", agentFlagText, "Cordon the machine with less than this `SIZE` free in the data dir (default: 100MiB)",
			storeIn(&o.minFreeDisk, pointerTo(structs.ParseBytes))},
		{"health-max-skew", agentFlagText, "Cordon it if its clock is off by this `DURATION`, or with 0s never (default: 5s)",
			storeIn(&o.maxSkew, pointerTo(structs.ParseDuration))},
	}
}

func (o *healthOptions) config() health.Config {
	return health.Config{
		Script:      o.script,
		Interval:    valueOr(o.interval, health.DefaultInterval),
		MaxSkew:     valueOr(o.maxSkew, health.DefaultMaxSkew),
		MinFreeDisk: valueOr(o.minFreeDisk, health.DefaultMinFreeDisk),
	}
}

func parseHealthInterval(text string) (structs.Duration, error) {
	interval, err := structs.ParseDuration(text)
	if err == nil && interval != 0 && interval.Std() < 100*time.Millisecond {
		err = errors.New("it must be at least 100ms, or 0s for no checks")
	}
	return interval, err
}
