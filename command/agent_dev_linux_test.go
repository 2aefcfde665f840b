package command

import (
	"strings"
	"testing"

	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs/jobspec"
)

func TestDevAppliesEntitlementsBeforeItRunsJobs(t *testing.T) {
	cluster := apitest.Start(t, 1)
	cluster.Update(furnish)

	const source = "job \"web\" { command = [\"/bin/web\"] }\nentitlement \"team\" {}"
	files, err := jobspec.Parse("-", jobspec.Options{Entitlement: "team", Stdin: strings.NewReader(source)})
	if err != nil {
		t.Fatal(err)
	}

	var text strings.Builder
	err = runDevFiles(t.Context(), cluster.Config, &console{out: &text, err: &text}, files)
	if err != nil || !strings.HasPrefix(text.String(), "entitlement team: created\nteam/web: created") {
		t.Errorf("got %v after\n%s", err, &text)
	}
}
