package harness

// Launch starts any program in a directory below Dir, which then stands for its machine.
func (c *Cluster) Launch(title, dir string, env []string, line ...string) *Program {
	c.t.Helper()
	return c.launch(title, dir, env, line...)
}

// PowerOff kills at one moment all that was launched in the directory, with its descendants, and removes their cgroups.
func (c *Cluster) PowerOff(dir string) {
	c.t.Helper()
	c.check(killEverything(dir))
}

// ProcessesIn returns all that was launched in the directory, with its descendants.
func ProcessesIn(dir string) []Process { return pick(processesIn(dir), everyone) }

// CheckLog holds the log of a member that was started some other way to the rules for all, and shows its end if the test has failed.
func (c *Cluster) CheckLog(title, log string) {
	if found := forbiddenInLogs.FindString(log); found != "" {
		c.t.Errorf("%q is in the log of %s:\n%s", found, title, log)
	}
	if c.t.Failed() {
		c.showLog(title, log)
	}
}
