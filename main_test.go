package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/twine/twine/"

// imports returns, for each package's directory, what its files other than tests import on any platform.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	found := map[string][]string{}

	err := filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}

		dir := filepath.ToSlash(filepath.Dir(name))
		for _, spec := range file.Imports {
			found[dir] = append(found[dir], strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	})
	if err != nil || len(found) < 20 {
		t.Fatalf("read %d packages: %v", len(found), err)
	}
	return found
}

func top(dir string) string { return strings.Split(dir, "/")[0] }

// supportsTests reports whether a package exists only for tests and benchmarks.
func supportsTests(dir string) bool {
	return strings.HasSuffix(dir, "test") || strings.HasPrefix(dir, "command/e2e") || strings.HasPrefix(dir, "command/bench")
}

func TestImportsRunOneWay(t *testing.T) {
	below := map[string][]string{
		".":       {"command"},
		"command": {"server", "agent", "api", "fsm", "structs"},
		"server":  {"api", "fsm", "structs"},
		"agent":   {"api", "structs"},
		"api":     {"structs"},
		"fsm":     {"structs"},
		"website": {"api", "structs"},
	}
	wiring := []string{"server", "agent", "command"}
	public := []string{"structs", "api", "api/taskcontrol"}

	for dir, imported := range imports(t) {
		for _, name := range imported {
			own, ours := strings.CutPrefix(name, module)

			var fault string
			switch {
			case dir == "structs" && strings.Contains(top(name), "."):
				fault = "structs uses only the standard library"
			case strings.HasPrefix(name, "github.com/hashicorp/raft") && dir != "server/consensus":
				fault = "only server/consensus knows Raft"
			case !ours:
			case dir == "website/reference" && (own == "command" || own == "server/httpapi"):
				// The references are made from the command tree and the route table themselves, so that they cannot drift.
			case top(own) != top(dir) && !slices.Contains(below[top(dir)], top(own)):
				fault = "that is not a layer below"
			case own == top(dir) && slices.Contains(wiring, own):
				fault = "no package imports the parent that wires it"
			case supportsTests(own) && !supportsTests(dir):
				fault = "the product imports no test support"
			case dir == "fsm/root" && own == "fsm/shard", dir == "fsm/shard" && (own == "fsm/root" || own == "fsm/broker"):
				fault = "root and shard know nothing of each other"
			case strings.HasPrefix(dir, "command/queue") && !strings.HasPrefix(own, "command/queue") && !slices.Contains(public, own):
				fault = "the work queue is built only on the public API and the SDKs"
			case dir == "command" && path.Dir(own) != "." && top(own) == "server", dir == "command" && top(own) == "fsm":
				fault = "the command line reaches a cluster only through the public client"
			}

			if fault != "" {
				t.Errorf("%s imports %s: %s", dir, name, fault)
			}
		}
	}
}

func TestStateMachinesAndPureCoresReadNoClock(t *testing.T) {
	patterns := []string{
		"fsm/*.go", "fsm/broker/*.go", "fsm/fit/*.go", "fsm/root/*.go", "fsm/shard/*.go", "agent/reconcile/*.go",
		"server/allocator/*.go", "server/discovery/*.go", "server/gate/*.go", "server/view/*.go", "server/preview/*.go",
		"server/scheduler/*.go", "server/handoff/*.go", "server/promise/*.go", "server/rebalance/*.go", "structs/capping/*.go",
		"server/delegation/*.go",
		"command/queue/decide/*.go",
		"server/power/warden.go", "server/power/shed.go", "server/power/status.go",
		"agent/power/core.go", "agent/power/use.go", "agent/power/draw.go", "agent/power/quota.go", "agent/power/limiter.go",
		"server/taskcontrol/caller.go", "server/taskcontrol/command.go", "server/taskcontrol/remote.go", "server/taskcontrol/turn.go",
		"server/liveness/tracker.go", "server/liveness/mass_loss.go", "server/liveness/roll.go", "server/interference/*.go",
		"agent/guard/*.go", "server/reclaim/*.go",
		"server/usage/tracker.go", "server/usage/period.go", "server/usage/credible.go", "server/autoscale/*.go",
	}

	for _, pattern := range patterns {
		names, err := filepath.Glob(pattern)
		if err != nil || len(names) == 0 {
			t.Fatalf("%s matches nothing: %v", pattern, err)
		}
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") || filepath.Base(name) == "run.go" && strings.HasPrefix(name, "server") {
				continue // run.go is a core's loop.
			}
			source, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			if use := impure.Find(source); use != nil {
				t.Errorf("%s uses %q", name, use)
			}
		}
	}
}

var impure = regexp.MustCompile(`time\.(Now|Since|Until|After|Sleep|Tick|NewTimer)\(|pace\.(Alarm|Wait|Sleep|Every)\(|` +
	`"(os|net|crypto/rand)"|\n\s*go `)
