package command

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twine/twine/structs"
)

// pollFor returns the exit code and all the output of a wait whose looks have the results, and then find no end.
func pollFor(ctx context.Context, timeout time.Duration, results ...func() (bool, error)) (int, string) {
	var text strings.Builder
	err := poll(ctx, &console{out: &text, err: &text}, timeout, goesOn("job status", "web"), func(context.Context, *progress) (bool, error) {
		if len(results) == 0 {
			return false, nil
		}
		next := results[0]
		results = results[1:]
		return next()
	})
	return report(&text, err), text.String()
}

func TestEveryWaitEndsInOneOfFourWays(t *testing.T) {
	result := func(ended bool, err error) []func() (bool, error) {
		return []func() (bool, error){func() (bool, error) { return ended, err }}
	}
	outage := slices.Repeat(result(false, errNoLeader), 20)

	for _, c := range []struct {
		looks []func() (bool, error)
		code  int
		says  string
	}{
		{slices.Concat(outage, result(true, nil)), 0, "still waiting, though the servers have no leader\n"},
		{result(true, errors.New("it halted")), 1, "Error: it halted\n"},
		{result(false, structs.Errorf(structs.CodeForbidden, "no")), 1, "Error: the change is committed, but cannot be followed: no\n"},
		{nil, 3, "Stopped waiting after 1h. The change goes on; \"twine job status web\" shows it.\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			if code, says := pollFor(t.Context(), time.Hour, c.looks...); code != c.code || says != c.says {
				t.Errorf("got %d and %q, want %d and %q", code, says, c.code, c.says)
			}
		})
	}
}

func TestAWaitThatFollowsAnotherNamesTheWholeTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := within(t.Context(), time.Hour)
		defer cancel()
		time.Sleep(59 * time.Minute)

		if _, says := pollFor(ctx, 0); !strings.HasPrefix(says, "Stopped waiting after 1h.") {
			t.Errorf("got %q", says)
		}
	})
}
