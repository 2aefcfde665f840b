package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twine/twine/server/httpapi/apitest"
)

func TestConfigPrecedence(t *testing.T) {
	emptyHome(t)
	paths := map[string]string{}
	for _, name := range []string{"login", "older", "newer", "variable"} {
		config := apitest.Start(t, 1).Config
		if name != "login" {
			config.Token = name
		}
		paths[name] = filepath.Join(t.TempDir(), "admin.json")
		writeConfig(t, paths[name], config)
	}

	want := func(token string, warns bool) {
		t.Helper()
		var stderr strings.Builder
		config, err := findConfig(&console{err: &stderr})
		if err != nil || config.Token != token || strings.Contains(stderr.String(), "not the stored login") != warns {
			t.Errorf("want %s, got %s, %v and the warning %q", token, config.Token, err, &stderr)
		}
	}
	publish := func(name string) func() {
		remove, err := publishDevConfig(paths[name])
		if err != nil {
			t.Fatal(err)
		}
		return remove
	}

	removeOlder := publish("older")
	want("older", false)

	startCommand(t, "twine login "+paths["login"], "").wantExit(0, "a -dev agent is running")
	stored, _ := loginFile()
	if info, err := os.Stat(stored); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the login is stored as %v, %v", info, err)
	}

	removeNewer := publish("newer")
	want("newer", true)

	t.Setenv(configVariable, paths["variable"])
	want("variable", false)
	t.Setenv(configVariable, "")

	removeNewer()
	want("older", true)
	removeOlder()
	want(apitest.AdminSecret, false)

	// An agent that was killed leaves its file, but not its lock.
	left := filepath.Join(filepath.Dir(stored), "dev-1.path")
	if err := os.WriteFile(left, []byte(paths["older"]), 0o600); err != nil {
		t.Fatal(err)
	}
	startCommand(t, "twine job delete web", "").wantExit(exitFailure, "has died, so nothing was done")
	want(apitest.AdminSecret, false)
	if _, err := os.Stat(left); err == nil {
		t.Error("the dead agent's file is still there")
	}
}
