package supervisor

func (s *server) sample(keys []Key) []*Sample {
	samples := make([]*Sample, len(keys))
	for i, key := range keys {
		if r, err := s.find(key); err == nil {
			samples[i] = r.sample()
		}
	}
	return samples
}

func (r *run) sample() *Sample {
	if _, admitted := r.admitExec(); !admitted {
		return nil
	}
	defer r.execs.Add(-1)

	usage, err := r.sandbox.Usage()
	if err != nil {
		return nil
	}
	sample := &Sample{At: BootClock(), CPUTime: usage.CPUTime, Memory: usage.Memory, Processes: usage.Processes}
	sample.CPUMax = r.spec.Resources.CPUMax
	sample.Cap, sample.Throttled = r.sandbox.Throttling(sample.CPUMax)
	return sample
}
