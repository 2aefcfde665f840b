package importer

import (
	"os/exec"
	"testing"
)

func TestTheShellThatStartsAProcessKeepsEveryValueAsItIs(t *testing.T) {
	const hostile = `it's "$(exit 1)" *`
	job := jobsOf(t, importText(t, `
		variable "word" {}
		job "a" {
		  task "b" {
		    driver = "raw_exec"
		    config {
		      command  = "/bin/sh"
		      args     = ["-c", "printf '%s|' \"$PWD\" \"$@\"", "sh", "${URL} ${var.word}", "", "$HOME"]
		      work_dir = "${ROOT}"
		    }
		    template {
		      destination = "env"
		      env         = true
		      data        = "URL=\"db://{{key \"password\"}}\"\nROOT=/{{key \"root\"}}"
		    }
		  }
		}`), "word="+hostile)[0]

	same(t, "the template", job.Templates[0].Text, "URL=db://{{secret \"password\"}}\nROOT=/{{secret \"root\"}}\n")
	same(t, "env_files", job.EnvFiles, []string{"env"})

	command := exec.CommandContext(t.Context(), job.Command[0], job.Command[1:]...)
	command.Env = []string{"URL=" + hostile, "ROOT=/"}
	output, err := command.CombinedOutput()
	must(t, err)
	same(t, "what the process got", string(output), "/|"+hostile+" "+hostile+"||$HOME|")
}
