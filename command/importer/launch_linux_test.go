package importer

import (
	"os"
	"os/exec"
	"path/filepath"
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
		      args     = ["-c", "printf '%s|' \"$URL\" \"$PEER\" \"$PWD\" \"$@\"", "sh", "${NOMAD_ALLOC_INDEX} ${var.word}", "", "$HOME"]
		      work_dir = "/"
		    }
		    env { PEER = "${node.unique.name}:${var.word}" }
		    template {
		      destination = "env"
		      env         = true
		      data        = "URL=\"db://{{key \"password\"}}\""
		    }
		  }
		}`), "word="+hostile)[0]

	directory := t.TempDir()
	same(t, "the template", job.Templates[0].Text, "URL=db://{{secret \"password\"}}\n")
	must(t, os.WriteFile(filepath.Join(directory, "env"), []byte("a.b=c\nURL=db://"+hostile+"\n"), 0o600))

	command := exec.CommandContext(t.Context(), job.Command[0], job.Command[1:]...)
	command.Dir, command.Env = directory, []string{"TWINE_TASK_INDEX=3", "TWINE_MACHINE=m 1"}
	output, err := command.CombinedOutput()
	must(t, err)
	same(t, "what the process got", string(output), "db://"+hostile+"|m 1:"+hostile+"|/|3 "+hostile+"||$HOME|")
}
