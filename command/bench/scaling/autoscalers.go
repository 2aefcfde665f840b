package scaling

import (
	"math"
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/autoscale"
	"github.com/twine/twine/structs"
)

// Twine is the servers' own core, with the defaults of a job file and the shard's own record of past load.
func Twine(predict bool) Autoscaler {
	job := structs.Job{Autoscale: &structs.Autoscale{Max: structs.MaxCount, CPU: Target, Predict: &predict}}.WithDefaults()
	var scaler autoscale.Scaler
	var loads shard.Loads

	return func(sight Sight) int {
		decision, ended := scaler.Decide(autoscale.Situation{
			Spec: job.Autoscale, Count: sight.Count, Loads: loads, StartUp: StartUp,
			Readings: []autoscale.Reading{{Name: structs.SignalCPU, PerTask: Target, Load: sight.Load, Known: true}},
		}, sight.Now)
		if ended != nil {
			loads = loads.With(*ended)
		}
		return decision.Count
	}
}

// The defaults of Kubernetes's HorizontalPodAutoscaler, from its documentation.
const (
	hpaPeriod        = 15 * time.Second
	hpaTolerance     = 0.1
	hpaStabilization = 5 * time.Minute
	// In one period it may double, or add this many if that is more.
	hpaLeastStep = 4
)

// Kubernetes follows the documented algorithm of the HorizontalPodAutoscaler. Its metrics have no delay, as real ones do.
func Kubernetes() Autoscaler {
	var recommended []int

	return func(sight Sight) int {
		if sight.Now.Sub(epoch)%hpaPeriod != 0 {
			return sight.Count
		}

		wanted := hpaRecommendation(sight)
		recommended = append(recommended[max(0, len(recommended)+1-int(hpaStabilization/hpaPeriod)):], wanted)
		if wanted > sight.Count {
			return min(wanted, max(2*sight.Count, sight.Count+hpaLeastStep))
		}
		return min(sight.Count, slices.Max(recommended))
	}
}

// hpaRecommendation sets aside the pods that are not ready. Before it grows, it counts them as idle and looks again.
func hpaRecommendation(sight Sight) int {
	ratio := sight.Load / (Target * float64(sight.Ready))
	if ratio > 1 {
		ratio = max(1, sight.Load/(Target*float64(sight.Count)))
	}
	if math.Abs(ratio-1) <= hpaTolerance {
		return sight.Count
	}
	return int(math.Ceil(sight.Load / Target))
}
