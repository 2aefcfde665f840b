package api_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

// collect reads a stream beside the test, up to the item whose text is "end".
func collect[T any](items iter.Seq2[T, error], text func(T) string) <-chan string {
	result := make(chan string, 1)
	go func() {
		var texts []string
		for item, err := range items {
			if err != nil {
				texts = append(texts, err.Error())
			} else if texts = append(texts, text(item)); text(item) == "end" {
				break
			}
		}
		result <- strings.Join(texts, " ")
	}()
	return result
}

// breakStream kills the server of the one open stream, and makes a change before the client can be back.
func breakStream(t *testing.T, cluster *apitest.Cluster, resume chan struct{}, change func(*apitest.State)) {
	cluster.Members[0].Kill()
	cluster.AwaitWatchers(t, 0)
	cluster.Update(change)
	close(resume)
}

func startHeld(t *testing.T) (*apitest.Cluster, *api.Client, chan struct{}) {
	resume := make(chan struct{})
	cluster, client := startWithWeb(t, 2, api.Options{OnReconnect: func(error) { <-resume }})
	return cluster, client, resume
}

func addEvents(messages string) func(*apitest.State) {
	return func(s *apitest.State) {
		for message := range strings.FieldsSeq(messages) {
			s.AddEvent(structs.Event{Message: message})
		}
	}
}

func TestEventsGoOnWhereTheStreamBroke(t *testing.T) {
	for tail, want := range map[int]string{0: "d e f end", 2: "b c d e f end"} {
		cluster, client, resume := startHeld(t)
		cluster.Update(addEvents("a b c"))

		seen := make(chan struct{}, 100)
		got := collect(client.Events(t.Context(), structs.EventQuery{Tail: &tail, Follow: true}),
			func(e structs.Event) string { seen <- struct{}{}; return e.Message })

		cluster.AwaitWatchers(t, 1)
		if tail > 0 {
			<-seen
		}
		breakStream(t, cluster, resume, addEvents("d e f end"))

		if got := <-got; got != want {
			t.Errorf("with a tail of %d: got %q, want %q", tail, got, want)
		}
	}
}

// addLines gives all its lines one time, as when a task writes them at once.
func addLines(index, attempt int, second int64, texts string) func(*apitest.State) {
	return func(s *apitest.State) {
		for text := range strings.FieldsSeq(texts) {
			s.Logs = append(s.Logs, structs.LogLine{
				Index: index, Run: structs.RunID{Placement: 1, Attempt: attempt},
				Time: time.Unix(second, 0), Text: text,
			})
		}
	}
}

func TestFollowedLogsNeitherRepeatNorSkipAcrossABreak(t *testing.T) {
	for name, test := range map[string]struct {
		tail *int
		want string
	}{
		"all":                {nil, "old x x y x x z other rerun end"},
		"a tail within time": {new(1), "y x x z other rerun end"},
		"only new":           {new(0), "x x z other rerun end"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, client, resume := startHeld(t)
			cluster.Update(addLines(0, 0, 1, "old"))
			cluster.Update(addLines(0, 0, 2, "x x y"))

			seen := make(chan string, 100)
			got := collect(client.JobLogs(t.Context(), web, structs.LogQuery{Tail: test.tail, Follow: true}),
				func(line structs.LogLine) string { seen <- line.Text; return line.Text })

			cluster.AwaitWatchers(t, 1)
			for strings.Contains(test.want, "y") && <-seen != "y" {
				continue
			}
			breakStream(t, cluster, resume, func(s *apitest.State) {
				addLines(0, 0, 2, "x x z")(s)
				addLines(1, 0, 1, "other")(s)
				addLines(0, 1, 0, "rerun end")(s)
			})

			if got := <-got; got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestShutdownDoesNotPassForTheEndOfAStream(t *testing.T) {
	cluster, client := startWithWeb(t, 2, api.Options{})
	got := collect(client.Events(t.Context(), structs.EventQuery{Follow: true}),
		func(e structs.Event) string { return e.Message })

	cluster.AwaitWatchers(t, 1)
	if err := cluster.Members[0].HTTP.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
	cluster.Update(addEvents("end"))

	if got := <-got; got != "end" {
		t.Errorf("got %q", got)
	}
}

func TestStreamEndsWithItsError(t *testing.T) {
	cluster, client := startWithWeb(t, 1, api.Options{})
	cluster.Update(addEvents("a b"))

	// The second is retried, but not for ever.
	for _, code := range []structs.Code{structs.CodeConflict, structs.CodeUnavailable} {
		cluster.Update(func(s *apitest.State) { s.StreamError = structs.Errorf(code, "failed") })
		events := client.Events(t.Context(), structs.EventQuery{})
		if got := <-collect(events, func(e structs.Event) string { return e.Message }); got != "a b failed" {
			t.Errorf("%s: got %q", code, got)
		}
	}

	cluster.Update(func(s *apitest.State) { s.StreamError = nil })
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	var last error
	for _, last = range client.Events(ctx, structs.EventQuery{Follow: true}) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("a cancelled follow ended with %v", last)
	}
}
