package power

import (
	"fmt"
	"time"

	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/structs"
)

const (
	// correctionMemory is long, so that a sensor on its way to failing spoils little of what replaces it.
	correctionMemory = 5 * time.Minute
	// gainMemory is some times a meter's lag. If it were shorter, a quota would chase its own effect.
	gainMemory = 5 * time.Second
	// Below leastLoad, the draw above idle is mostly not the tasks'.
	leastLoad = structs.FullLoad / 50

	// A meter has frozen if it does not move in frozenAfter, although the model has moved by frozenPercent of its span.
	frozenAfter   = 30 * time.Second
	frozenPercent = 25

	// RAPL sees no fans, disks or losses in the supply. Those are taken to be so much of the idle draw, and of what is above it.
	unseenIdlePercent = 60
	unseenBusyPercent = 15
	idleWattsPerGPU   = 30 * structs.Watt

	// A model that is only estimated may be far off, as when a machine offers few of its cores.
	believedPeaks          = 2
	believedEstimatedPeaks = 10
	believedOfAnyMachine   = 2 * structs.Kilowatt
)

// draw is what the machine is believed to draw.
type draw struct {
	total structs.Watts
	// ofTasks is what is above idle and not the GPUs'.
	ofTasks      structs.Watts
	source       structs.PowerSource
	raplBelieved bool
	problems     []string
}

// average follows a value, and forgets at a given pace. It begins as a plain mean, so its first value counts in full.
type average struct {
	value float64
	count int
}

func (a *average) add(value float64, passed, memory time.Duration) {
	a.count++
	a.value += (value - a.value) * min(1, max(1/float64(a.count), float64(passed)/float64(memory)))
}

// times takes the average for a ratio, which is 1 until it has a value.
func (a *average) times(watts structs.Watts) structs.Watts {
	if a.count == 0 {
		return watts
	}
	return structs.Watts(float64(watts) * a.value)
}

// estimator chooses between the sensors and the model, and corrects the model by the sensors.
type estimator struct {
	model    structs.PowerModel
	capacity structs.Resources

	// correction is measured over modelled draw, and gain the same for the tasks' part alone. Neither has the GPUs.
	correction, gain average
	measured         bool
	meter            meterWatch
}

func (e *estimator) estimate(now time.Time, passed time.Duration, seen *observation, cpu structs.CPU, gpu structs.GPU) (d draw) {
	load := loadOf(cpu, e.capacity.CPU)
	modelled := e.model.Draw(load)
	d.source = structs.PowerEstimated

	idleGPUs := min(idleWattsPerGPU.Part(int64(e.capacity.GPU), int64(structs.WholeGPU)), e.model.Idle)
	busyGPUs := e.model.Estimate(0, min(gpu, e.capacity.GPU), e.capacity)
	if e.believes(&d, "nvidia-smi", seen.GPUs, 0) {
		busyGPUs, d.source = max(0, seen.GPUs.Watts-idleGPUs), structs.PowerPartlyMeasured
	}

	// Host is all but the GPUs' draw above idle.
	var host structs.Watts
	d.raplBelieved = e.believes(&d, "RAPL", seen.RAPL, 0)
	meter := e.meter.check(now, seen.Meter, modelled, e.model.Span()-e.model.GPUs)
	switch {
	case e.believes(&d, "the power meter", meter, e.model.Idle/4):
		host = max(meter.Watts-busyGPUs, min(meter.Watts, e.model.Idle))
		d.total, d.source = meter.Watts, structs.PowerMeasured
	case d.raplBelieved:
		unseen := (e.model.Idle-idleGPUs).Part(unseenIdlePercent, 100) + (modelled-e.model.Idle).Part(unseenBusyPercent, 100)
		host = seen.RAPL.Watts + idleGPUs + unseen
		d.total, d.source = host+busyGPUs, structs.PowerPartlyMeasured
	default:
		e.measured = false
		d.total, d.ofTasks = e.correction.times(modelled)+busyGPUs, e.correction.times(modelled-e.model.Idle)
		return d
	}

	// Under a RAPL limit, a core draws less than the model is about.
	usual := seen.packageLimit == 0
	if e.measured = true; usual {
		e.correction.add(ratio(host, modelled), passed, correctionMemory)
	}
	d.ofTasks = max(0, host-e.idle())
	if usual && load >= leastLoad {
		e.gain.add(ratio(d.ofTasks, modelled-e.model.Idle), passed, gainMemory)
	}
	return d
}

// ratio is bounded, so that neither nothing nor everything follows from it.
func ratio(measured, modelled structs.Watts) float64 {
	return min(max(float64(measured)/float64(max(1, modelled)), 0.05), 200)
}

// idle prefers what the operator has said to what is inferred.
func (e *estimator) idle() structs.Watts {
	if e.model.Source == structs.PowerEstimated {
		return e.correction.times(e.model.Idle)
	}
	return e.model.Idle
}

// ofTasksAt predicts draw.ofTasks.
func (e *estimator) ofTasksAt(load int) structs.Watts {
	if e.measured && e.gain.count > 0 {
		return e.gain.times(e.model.Draw(load) - e.model.Idle)
	}
	return e.correction.times(e.model.Draw(load) - e.model.Idle)
}

// believes notes why it does not, unless the sensor is simply missing.
func (e *estimator) believes(d *draw, sensor string, figure sensors.Figure, least structs.Watts) bool {
	most := believedPeaks * e.model.Peak
	if e.model.Source == structs.PowerEstimated {
		least, most = 0, max(believedEstimatedPeaks*e.model.Peak, believedOfAnyMachine)
	}

	switch {
	case figure.Problem != "":
		d.problems = append(d.problems, figure.Problem)
	case !figure.Known:
	case figure.Watts <= least || figure.Watts > min(most, structs.MaxMachineWatts):
		d.problems = append(d.problems, fmt.Sprintf("%s reads %s, which cannot be so on a machine of %s to %s",
			sensor, figure.Watts.Rounded(), e.model.Idle.Rounded(), e.model.Peak.Rounded()))
	default:
		return true
	}
	return false
}

// meterWatch tells a frozen meter from a steady machine, which a meter's figure alone cannot.
type meterWatch struct {
	// watts is what it has read since the model said modelled.
	watts, modelled structs.Watts
	doubtedSince    time.Time
	frozen          bool
}

func (w *meterWatch) check(now time.Time, figure sensors.Figure, modelled, span structs.Watts) sensors.Figure {
	switch moved := max(modelled-w.modelled, w.modelled-modelled); {
	case !figure.Known || figure.Watts <= 0:
		return figure
	case figure.Watts != w.watts:
		*w = meterWatch{watts: figure.Watts, modelled: modelled}
	case moved <= span.Part(frozenPercent, 100):
		w.doubtedSince = time.Time{}
	case w.doubtedSince.IsZero():
		w.doubtedSince = now
	case now.Sub(w.doubtedSince) >= frozenAfter:
		w.frozen = true
	}

	if w.frozen {
		return sensors.Figure{Problem: fmt.Sprintf("the power meter stays at %s whatever the load", w.watts.Rounded())}
	}
	return figure
}
