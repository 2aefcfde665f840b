package promise

// prices says what one machine of each class is worth to the promises as a whole: its share of each
// of the fleet's resources, weighted by how much of that resource is asked for.
func (p *problem) prices() []float64 {
	var asked [resources]float64
	for _, d := range p.demands {
		for _, t := range d.terms {
			asked[t.resource] += float64(t.need)
		}
	}

	// Even what nobody asks for has a price, so that of two machines that would do, the smaller is taken.
	const leastPressure = 0.01

	prices := make([]float64, len(p.kinds))
	for r := range resources {
		total := float64(p.total(p.offering[r], r))
		for class := range p.offering[r].all() {
			prices[class] += min(leastPressure+asked[r]/total, 1) * float64(p.each[class][r]) / total
		}
	}
	return prices
}

// fill gives a claim free machines until it is met or none helps, those that do most for their price first.
func (s *solver) fill(c *claim) {
	for !c.met() {
		best, bestValue := noClass, 0.0
		for class := range c.classes.common(s.available) {
			if value := s.progress(c, class) / s.prices[class]; value > bestValue {
				best, bestValue = class, value
			}
		}
		if best == noClass {
			return
		}

		// Another class may suit the last machine better, or the balance of the terms as it shifts.
		count := s.wanted(c, best)
		if len(c.terms) > 1 {
			count /= 2
		} else if c.sized() {
			count--
		}
		s.take(c, best, min(max(count, 1), s.free[best]))
	}
	s.trim(c, noClass)
}

// progress returns how much of a claim's goal one machine of the class covers. A term counts for more the further behind it is.
func (s *solver) progress(c *claim, class int) (sum float64) {
	for i := range c.terms {
		if left := c.goal[i] - c.got[i]; left > 0 {
			goal := float64(c.goal[i])
			sum += float64(min(s.gain(&c.terms[i], class), left)) / goal * float64(left) / goal
		}
	}
	return sum
}
