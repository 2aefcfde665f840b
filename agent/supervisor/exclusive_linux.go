package supervisor

// recoverCores must come before any run is resumed, since one that ends has the cores of all the others set anew.
// A run that has recorded no process may not have had its cores yet, and is about to be ended.
func (s *server) recoverCores(records []record) {
	var holders []string
	for _, r := range records {
		started := len(r.progress.Processes) > 0 || r.progress.Step != nil
		if r.intent.Spec.Resources.Exclusive && started && r.progress.Exit == nil {
			holders = append(holders, runName(r.intent.Key()))
		}
	}

	if err := s.host.RecoverCores(holders); err != nil {
		s.warn("some tasks may run on cores that are another's: %v", err)
	}
}
