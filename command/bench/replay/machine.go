package replay

import (
	"math/rand/v2"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

// The classes of work, which are also their priorities.
const (
	low = iota
	high
	classes
)

// The most by which a machine differs from its model: at idle, at its peak, and by a bow in the curve, as a share of the span.
const (
	idleError = 0.10
	peakError = 0.05
	bowError  = 0.05
)

// Standard deviations: of a meter, and of one class's load from second to second.
const (
	meterNoise = 0.01
	loadNoise  = 0.10
)

// leastLoad is the share of a machine that a class keeps under any cap.
const leastLoad = 0.01

// loads has a share of a machine's CPU for each class.
type loads [classes]float64

func (l loads) sum() float64 { return l[low] + l[high] }

// machine is the hardware, its work and its agent. Only the hardware knows truth.
type machine struct {
	model, truth structs.PowerModel
	metered      bool
	random       *rand.Rand

	usage [classes]Series
	noise [classes]noise

	// price is the watts for all of the CPU, at the rate that the agent saw last. It turns a cap into a quota.
	price float64
}

func newMachine(draws []structs.Watts, usage []Series, metered bool, random *rand.Rand) *machine {
	m := &machine{model: structs.PowerModelFrom(draws), metered: metered, random: random}
	m.price = float64(m.model.Span())
	for class := range m.usage {
		m.usage[class] = usage[random.IntN(len(usage))]
	}

	within := func(most float64) float64 { return (2*random.Float64() - 1) * most }
	m.truth = m.model
	m.truth.Idle += structs.Watts(float64(m.model.Idle) * within(idleError))
	m.truth.Peak += structs.Watts(float64(m.model.Peak) * within(peakError))

	bow := within(bowError) * structs.FullLoad
	for i := range m.truth.Curve {
		load := float64(i+1) / 10
		m.truth.Curve[i] += int16(4 * bow * load * (1 - load))
	}
	return m
}

// wanted returns what each class would use with no cap, while the fleet is at a load.
func (m *machine) wanted(second int, fleetLoad float64, surge Surge) (wanted loads) {
	for class := range wanted {
		wanted[class] = max(0, fleetLoad/classes*m.usage[class].at(second)*(1+loadNoise*m.noise[class].next(m.random)))
	}
	if sum := wanted.sum(); sum > 1 {
		wanted = loads{wanted[low] / sum, wanted[high] / sum}
	}

	switch surge {
	case LowSurges:
		wanted[low] = 1 - wanted[high]
	case AllSurges:
		wanted = loads{0.5, 0.5}
	}
	return wanted
}

// run spends a second under the caps. It returns what ran and the true draw, and writes what the agent reports.
func (m *machine) run(wanted loads, caps []capping.Cap, report *capping.Reading) (used loads, drawn structs.Watts) {
	used = wanted
	for _, each := range caps {
		used[each.Priority] = min(wanted[each.Priority], max(leastLoad, float64(each.Watts)/m.price))
	}

	load := int(used.sum()*structs.FullLoad + 0.5)
	if drawn = m.truth.Draw(load); m.metered {
		report.Watts = structs.Watts(float64(drawn) * (1 + meterNoise*m.random.NormFloat64()))
	} else {
		report.Watts = m.model.Draw(load)
	}

	rate := float64(max(0, report.Watts-m.model.Idle)) / max(used.sum(), leastLoad)
	if rate > 0 {
		m.price = rate
	}

	report.Classes = report.Classes[:0]
	for class, share := range used {
		report.Classes = append(report.Classes,
			capping.Class{Priority: class, Watts: structs.Watts(share * rate), Throttled: share < wanted[class]})
	}
	return used, drawn
}
