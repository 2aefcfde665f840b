package supervisor

import "github.com/twine/twine/structs"

func (s *server) sample(keys []Key, thorough bool) []*Sample {
	samples := make([]*Sample, len(keys))
	for i, key := range keys {
		if r, err := s.find(key); err == nil {
			samples[i] = r.sample(thorough)
		}
	}
	return samples
}

func (r *run) sample(thorough bool) *Sample {
	// An init step takes memory as the main process does, and no command can run beside it.
	now, admitted := r.admitExec()
	if admitted {
		defer r.execs.Add(-1)
	} else if now.Step == nil || now.Exit != nil {
		return nil
	}

	usage, err := r.sandbox.Usage()
	if err != nil {
		return nil
	}
	sample := &Sample{At: BootClock(), CPUTime: usage.CPUTime, Memory: usage.Memory, Processes: usage.Processes}
	sample.CPUMax = r.spec.Resources.CPUMax
	sample.Cap, sample.Throttled = r.sandbox.Throttling(sample.CPUMax)
	if thorough {
		r.addTotals(sample)
	}
	return sample
}

func (r *run) addTotals(sample *Sample) {
	if in, out, known := r.sandbox.Traffic(); known {
		sample.Network = &structs.Traffic{In: structs.Bytes(in), Out: structs.Bytes(out)}
	}
	if in, out, known := r.sandbox.Storage(); known {
		sample.Disk = &structs.Traffic{In: structs.Bytes(in), Out: structs.Bytes(out)}
	}
	if cpu, memory, io, known := r.sandbox.Stalled(); known {
		sample.Stalled = &Stalled{CPU: cpu, Memory: memory, IO: io}
	}
}
