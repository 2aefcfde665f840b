package agent

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/agent/vault"
	"github.com/twine/twine/api/peer"
)

func TestAFileOfANewerReleaseIsRefusedUntouched(t *testing.T) {
	r := newRig(t)
	newer := []byte(`{"format": 2}`)
	must(t, os.MkdirAll(r.config.DataDir, 0o711))
	memory, err := vault.Ensure(r.config.memoryLink())
	must(t, err)
	defer func() { must(t, vault.Remove(r.config.memoryLink())) }()

	paths := []string{filepath.Join(memory, "secrets.json")}
	for _, name := range []string{
		"credentials.json", "pool.json", "host.json", "gpus.json", "services.json", "power.json", "rapl.json",
		"volumes.json", "volumes/.twine-volumes", "images/records/any.json",
	} {
		paths = append(paths, filepath.Join(r.config.DataDir, name))
	}

	// The supervisor reads its own only as it starts.
	for _, path := range append([]string{filepath.Join(r.config.supervisorDir(), "users", "70000")}, paths...) {
		must(t, os.MkdirAll(filepath.Dir(path), 0o711))
		must(t, os.WriteFile(path, newer, 0o600))

		ctx, cancel := context.WithTimeout(t.Context(), patience)
		err := Run(ctx, r.config)
		cancel()
		if left, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), path+" has format 2") || !bytes.Equal(left, newer) {
			t.Errorf("%s gives %v, and holds %s", path, err, left)
		}
		must(t, os.Remove(path))
	}
}

// A field without a name of its own goes by its Go name, so that renaming it would change the format.
func TestEveryFieldThatIsStoredOrSentHasANameOfItsOwn(t *testing.T) {
	for _, value := range []any{
		peer.AgentMessage{}, peer.ServerMessage{}, peer.JoinRequest{}, peer.Callback{}, peer.Call{}, peer.ExecResult{}, peer.LogBatch{},
		peer.ImageResult{}, peer.UsageResult{}, peer.Inventory{}, reconcile.Stored{},
	} {
		checkNames(t, reflect.TypeOf(value), map[reflect.Type]bool{}, "codec", "json")
	}
	for _, value := range []any{
		supervisor.RunSpec{}, supervisor.RunState{}, runMeta{}, peer.PowerOrder{}, peer.Secret{}, peer.ServiceMember{},
	} {
		checkNames(t, reflect.TypeOf(value), map[reflect.Type]bool{}, "json")
	}
}

var fieldName = regexp.MustCompile(`^(-|[a-z][a-z0-9_]*)(,|$)`)

func checkNames(t *testing.T, kind reflect.Type, seen map[reflect.Type]bool, tags ...string) {
	switch kind.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		checkNames(t, kind.Elem(), seen, tags...)
	case reflect.Struct:
		if seen[kind] || kind == reflect.TypeFor[time.Time]() {
			return
		}
		seen[kind] = true

		for field := range kind.Fields() {
			named := field.Anonymous || !field.IsExported()
			for _, tag := range tags {
				named = named || fieldName.MatchString(field.Tag.Get(tag))
			}
			if !named {
				t.Errorf("%s.%s has no tag of %q", kind, field.Name, tags)
			}
			if field.IsExported() {
				checkNames(t, field.Type, seen, tags...)
			}
		}
	default:
	}
}
