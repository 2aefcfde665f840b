package main

import "flag"

// traceFolder defines -data. The function that it returns gives the folder, and ends the trial if none was named.
func traceFolder(flags *flag.FlagSet) func(*trial) string {
	dir := flags.String("data", "", "the `folder` of traces that website/docs/power-sizing.md describes")
	return func(t *trial) string {
		if *dir == "" {
			t.Fatalf("-data FOLDER is missing; website/docs/power-sizing.md says what it holds")
		}
		return *dir
	}
}
