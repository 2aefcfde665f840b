package structs

import "cmp"

// PowerSource says where a figure in watts comes from.
type PowerSource string

// The sources of a model, and of a reading.
const (
	// PowerStated is by an agent's flags, and PowerOfType by its machine type.
	PowerStated    PowerSource = "stated"
	PowerOfType    PowerSource = "type"
	PowerEstimated PowerSource = "estimated"
	PowerMeasured  PowerSource = "measured"
	// PowerPartlyMeasured is a sum of measured and estimated figures.
	PowerPartlyMeasured PowerSource = "partly_measured"
)

// What an estimate takes a busy core and a busy GPU to add to a machine's draw.
const (
	WattsPerCore = 5 * Watt
	wattsPerGPU  = 270 * Watt
)

const (
	idleWattsPerGPU = 30 * Watt
	// idlePercent is the median share of its peak that a server draws when idle, in the SPECpower results from 2018 to 2022.
	idlePercent = 21
	// FullLoad is a machine's CPU when all of it is busy. Loads are in thousandths.
	FullLoad = 1000
	// maxCurvePoints bounds a machine type's power curve.
	maxCurvePoints = 101
)

// PowerCurve has, for a load of 10% to 90%, the thousandths of the way from idle to peak. The zero value is the usual one.
type PowerCurve [9]int16

// usualCurve is the median of those same results.
var usualCurve = PowerCurve{152, 215, 278, 342, 418, 506, 582, 722, 861}

// PowerRange is a machine's draw when it is idle and at its peak. Zero is unknown.
type PowerRange struct {
	// Idle is the draw with no load, and Peak that with a full one.
	Idle Watts `json:"idle,omitempty"`
	Peak Watts `json:"peak,omitempty"`
}

// Validate refuses a range that no machine can have.
func (r PowerRange) Validate() error {
	var p problems
	checkRange(&p, "power_idle", r.Idle, 0, MaxMachineWatts)
	if checkRange(&p, "power_peak", r.Peak, 0, MaxMachineWatts); r.Peak > 0 && r.Peak <= r.Idle {
		p.invalid("power_peak", "is %s, which is not above the idle draw of %s", r.Peak, r.Idle)
	}
	return p.first()
}

// PowerModel says what a machine draws under a load.
type PowerModel struct {
	PowerRange

	// GPUs is the part of the way from idle to peak that its GPUs account for.
	GPUs   Watts       `json:"gpus,omitempty"`
	Curve  PowerCurve  `json:"curve,omitzero"`
	Source PowerSource `json:"source"`
}

// nominalWatts is what CPU and GPU are taken to draw where no machine is known.
func nominalWatts(cpu CPU, gpu GPU) Watts {
	return WattsPerCore*Watts(cpu)/Watts(Core) + wattsPerGPU*Watts(gpu)/Watts(WholeGPU)
}

// PowerModelOf returns a machine's model: by its own facts, else by its type, which may be nil, and else by its size.
func PowerModelOf(facts *Facts, machineType *MachineType) PowerModel {
	model := PowerModel{Source: PowerEstimated}
	if machineType != nil {
		model = machineType.powerModel()
	}
	if own := facts.Power; own != (PowerRange{}) {
		model.Idle, model.Peak, model.Source = cmp.Or(own.Idle, model.Idle), cmp.Or(own.Peak, model.Peak), PowerStated
		if model.Peak <= model.Idle {
			model.PowerRange = own
		}
	}

	size := facts.Capacity
	nominal, ofGPUs := max(Watt, nominalWatts(size.CPU, size.GPU)), nominalWatts(0, size.GPU)
	if model.Idle == 0 && model.Peak > 0 {
		model.Idle = model.Peak.Part(idlePercent, 100)
	} else if model.Idle == 0 {
		model.Idle = (nominal-ofGPUs).Part(idlePercent, 100-idlePercent) + idleWattsPerGPU.Part(int64(size.GPU), int64(WholeGPU))
	}
	model.Peak = cmp.Or(model.Peak, model.Idle+nominal)
	model.GPUs = model.Span().Part(int64(ofGPUs), int64(nominal))
	return model
}

// PowerModelFrom returns the model of two or more rising draws at evenly spaced loads, from idle to full.
func PowerModelFrom(draws []Watts) PowerModel {
	last := len(draws) - 1
	model := PowerModel{PowerRange: PowerRange{Idle: draws[0], Peak: draws[last]}, Source: PowerOfType}
	for i := range model.Curve {
		at, rest := (i+1)*last/10, (i+1)*last%10
		draw := draws[at] + (draws[at+1]-draws[at]).Part(int64(rest), 10)
		model.Curve[i] = int16(max(1, Watts(FullLoad).Part(int64(draw-model.Idle), int64(model.Span()))))
	}
	return model
}

// Span returns the way from idle to peak.
func (m *PowerModel) Span() Watts { return m.Peak - m.Idle }

// Draw returns what the machine draws at a load of its CPU, with its GPUs idle.
func (m *PowerModel) Draw(load int) Watts {
	curve := cmp.Or(m.Curve, usualCurve)
	point := func(tenth int) int64 {
		if tenth == 0 || tenth > len(curve) {
			return int64(min(tenth, 1)) * FullLoad
		}
		return int64(curve[tenth-1])
	}

	const step = FullLoad / 10
	load = min(max(load, 0), FullLoad)
	below, above := point(load/step), point(load/step+1)
	return m.Idle + (m.Span()-m.GPUs).Part(below*step+(above-below)*int64(load%step), FullLoad*step)
}

// Estimate returns what so much of the machine's capacity adds to its idle draw when it is busy.
func (m *PowerModel) Estimate(cpu CPU, gpu GPU, capacity Resources) Watts {
	return (m.Span()-m.GPUs).Part(int64(cpu), int64(capacity.CPU)) + m.GPUs.Part(int64(gpu), int64(capacity.GPU))
}

func (t *MachineType) powerModel() PowerModel {
	switch {
	case len(t.PowerCurve) > 0:
		return PowerModelFrom(t.PowerCurve)
	case t.PowerIdle+t.PowerPeak > 0:
		return PowerModel{PowerRange: PowerRange{Idle: t.PowerIdle, Peak: t.PowerPeak}, Source: PowerOfType}
	}
	return PowerModel{Source: PowerEstimated}
}

func (t *MachineType) validatePower(p *problems) {
	points := len(t.PowerCurve)
	switch p.add("power_peak", PowerRange{Idle: t.PowerIdle, Peak: t.PowerPeak}.Validate()); {
	case points == 0 || !p.fits("power_curve", points, maxCurvePoints, "entries"):
	case t.PowerIdle+t.PowerPeak > 0:
		p.invalid("power_curve", "begins with the idle draw and ends with the peak, so leave out power_idle and power_peak")
	case t.PowerCurve[0] <= 0 || t.PowerCurve[points-1] <= t.PowerCurve[0] || t.PowerCurve[points-1] > MaxMachineWatts:
		p.invalid("power_curve", "must rise from an idle draw above 0 to a peak of at most %s", MaxMachineWatts)
	default:
		for i := 1; i < points; i++ {
			if t.PowerCurve[i] < t.PowerCurve[i-1] {
				p.invalid("power_curve", "falls from %s to %s", t.PowerCurve[i-1], t.PowerCurve[i])
			}
		}
	}
}
