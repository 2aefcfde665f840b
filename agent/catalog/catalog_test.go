package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

var web, db = job("web"), job("db")

func job(name string) structs.JobID { return structs.JobID{Entitlement: "default", Name: name} }

func open(t *testing.T, dir string) *Catalog {
	t.Helper()
	c, err := Open(dir, hclog.NewNullLogger())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func connected(t *testing.T, dir string) *Catalog {
	c := open(t, dir)
	c.SetConnected(true)
	return c
}

func members(indexes ...int) (set []peer.ServiceMember) {
	for _, index := range indexes {
		set = append(set, peer.ServiceMember{Endpoint: structs.Endpoint{Index: index}, Listed: true})
	}
	return set
}

// peek is a Lookup that does not wait.
func peek(c *Catalog, id structs.JobID) (*Service, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return c.Lookup(ctx, id)
}

func follow(c *Catalog, id structs.JobID, indexes ...int) {
	_, _ = peek(c, id)
	c.Wishes()
	c.Hear(&peer.ServiceNews{Job: id, Whole: true, Exists: len(indexes) > 0, Set: members(indexes...)})
}

// expect takes "unknown", "absent" or the indexes of the listed members.
func expect(t *testing.T, c *Catalog, id structs.JobID, want string) {
	t.Helper()
	got := "unknown"
	if service, err := peek(c, id); err == nil && !service.Exists {
		got = "absent"
	} else if err == nil {
		var indexes []int
		for _, member := range service.Members {
			if member.Listed {
				indexes = append(indexes, member.Index)
			}
		}
		got = fmt.Sprint(indexes)
	}
	if got != want {
		t.Errorf("%s is %s, want %s", id, got, want)
	}
}

func TestAJobShowsOnlyOnceItsNewsIsWhole(t *testing.T) {
	c := connected(t, t.TempDir())
	expect(t, c, web, "unknown")
	if wishes := c.Wishes(); wishes == nil || !slices.Equal(wishes.Add, []structs.JobID{web}) {
		t.Fatalf("it wishes for %+v", wishes)
	}

	c.Hear(&peer.ServiceNews{Job: web, Exists: true, Set: members(9)})
	c.Hear(&peer.ServiceNews{Job: web, Exists: true, Whole: true, More: true, Set: members(2, 0)})
	expect(t, c, web, "unknown")
	c.Hear(&peer.ServiceNews{Job: web, Exists: true, Set: members(1)})
	expect(t, c, web, "[0 1 2]")
	c.Hear(&peer.ServiceNews{Job: web, Exists: true, Set: members(3), Gone: []int{0}})
	expect(t, c, web, "[1 2 3]")

	if wishes := c.Wishes(); wishes != nil {
		t.Errorf("it still wishes for %+v", wishes)
	}
}

func TestANewStreamIsAskedAgainAndMayNotGoBackInTime(t *testing.T) {
	c := connected(t, t.TempDir())
	follow(c, web, 0, 1)

	c.SetConnected(false)
	expect(t, c, web, "[0 1]")
	c.SetConnected(true)
	if wishes := c.Wishes(); wishes == nil || !slices.Equal(wishes.Add, []structs.JobID{web}) {
		t.Fatalf("it wishes for %+v", wishes)
	}

	c.Hear(&peer.ServiceNews{Job: web, Exists: true, Whole: true, Stale: true, Set: members(7)})
	expect(t, c, web, "[0 1]")
	c.Hear(&peer.ServiceNews{Job: web, Exists: true, Whole: true, Set: members(1)})
	expect(t, c, web, "[1]")
}

func TestOnlyWhatIsOfUseOutlastsARestart(t *testing.T) {
	dir := t.TempDir()
	c := connected(t, dir)
	changed := c.Pin(t.Context(), []structs.JobID{db})
	follow(c, web, 0, 1)
	follow(c, job("typo"))
	if len(changed) != 0 {
		t.Error("a template was woken for a job that it does not read")
	}
	if follow(c, db); len(changed) != 1 {
		t.Error("a template was not woken")
	}
	if err := c.save(); err != nil {
		t.Fatal(err)
	}

	c = open(t, dir)
	expect(t, c, web, "[0 1]")
	expect(t, c, db, "absent")
	expect(t, c, job("typo"), "unknown")

	if err := os.Truncate(filepath.Join(dir, fileName), 20); err != nil {
		t.Fatal(err)
	}
	expect(t, open(t, dir), web, "unknown")
}

func TestAnUnusedJobIsForgottenOnlyWhileItCouldBeHadAgain(t *testing.T) {
	c, later := connected(t, t.TempDir()), time.Now().Add(2*keepKnown)
	c.Pin(t.Context(), []structs.JobID{db})
	follow(c, db, 0)
	follow(c, web, 0)

	c.SetConnected(false)
	c.forgetUnused(later)
	expect(t, c, web, "[0]")

	c.SetConnected(true)
	c.Wishes()
	c.forgetUnused(later)
	if wishes := c.Wishes(); wishes == nil || !slices.Equal(wishes.Drop, []structs.JobID{web}) {
		t.Errorf("it wishes for %+v", wishes)
	}
	expect(t, c, db, "[0]")
}

func TestAFloodOfNamesDisplacesNoJob(t *testing.T) {
	c := connected(t, t.TempDir())
	follow(c, web, 0)
	for i := range peer.MaxServices + 10 {
		_, _ = peek(c, job(fmt.Sprint("typo-", i)))
	}
	if expect(t, c, web, "[0]"); len(c.entries) != peer.MaxServices {
		t.Errorf("it follows %d jobs", len(c.entries))
	}

	for id := range c.entries {
		c.Pin(t.Context(), []structs.JobID{id})
	}
	if _, err := peek(c, db); !errors.Is(err, ErrFull) {
		t.Errorf("one more gives %v", err)
	}
}
