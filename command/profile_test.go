package command

import (
	"time"

	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

func furnishProfiles(s *apitest.State) {
	seconds := func(count int) structs.Duration { return structs.Duration(time.Duration(count) * time.Second) }
	s.Profiles = []structs.ProfileStatus{
		{ProfileSummary: structs.ProfileSummary{Name: "risky", Version: 1, Paused: "3 machines in a row failed"}},
		{
			ProfileSummary: structs.ProfileSummary{
				Name: "tuned", Version: 2, Entitlements: []string{"ads", "search"}, Machines: 8, Updated: 3, Switching: 1, Warm: 2,
				Rollout: structs.Rollout{State: structs.RolloutHalted, Reason: "machine m1 failed"},
			},
			Spec:        structs.Profile{HostSettings: structs.HostSettings{Kernel: "6.12", TransparentHugepages: "never"}},
			Able:        9,
			Obstacles:   []structs.ProfileObstacle{{Reason: "kernel 6.12 is not installed", Machines: 1}},
			Underway:    []structs.MachineSwitch{{Machine: "m2", State: structs.MachineSwitching}},
			Failures:    []structs.SwitchFailure{{Machine: "m1", Version: 2, Reason: "it fell back\x1b[2J", Time: time.Now()}},
			SwitchTimes: structs.SwitchTimes{Count: 3, Median: seconds(20), P90: seconds(30), Longest: seconds(40)},
			History:     []structs.ProfileVersion{{Version: 2}, {Version: 1}},
		},
	}
}
