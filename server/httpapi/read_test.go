package httpapi_test

import (
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi"
	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

// start runs a request beside the test, until it blocks or ends. Time is synctest's.
func (f *fixture) start(line string) <-chan *httptest.ResponseRecorder {
	done := make(chan *httptest.ResponseRecorder, 1)
	go func() { done <- f.do(line, "") }()
	synctest.Wait()
	return done
}

func (f *fixture) blockOnWeb(wait string) (cursor string, done <-chan *httptest.ResponseRecorder) {
	cursor = f.ok("GET /v1/jobs/default/web", "").Header().Get(api.HeaderCursor)
	return cursor, f.start("GET /v1/jobs/default/web?cursor=" + cursor + "&wait=" + wait)
}

func TestBlockingReadEndsOnlyWhenItsAnswerChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.ok("POST /v1/jobs", webJob)
		cursor, done := f.blockOnWeb("10m")

		f.ok("POST /v1/jobs", strings.ReplaceAll(webJob, "web", "other"))
		time.Sleep(time.Minute)
		if len(done) > 0 {
			t.Fatal("another job's change ended the read")
		}

		changedAt := time.Now()
		f.ok("POST /v1/jobs/default/web/scale", `{"count": 5}`)
		response := <-done
		if response.Header().Get(api.HeaderCursor) == cursor ||
			!strings.Contains(response.Body.String(), `"placed":5`) {
			t.Errorf("the read gave %s", response.Body)
		}
		if late := time.Since(changedAt); late != 0 {
			t.Errorf("the answer was held for %v", late)
		}

		if len(f.start("GET /v1/jobs/default/web?cursor="+cursor)) == 0 {
			t.Error("a read with an old cursor blocked")
		}

		_, done = f.blockOnWeb("10m")
		f.ok("DELETE /v1/jobs/default/web", "")
		wantError(t, <-done, structs.CodeNotFound, "", "no job")
	})
}

func TestBlockingReadIsPacedAndEndsAtItsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.ok("POST /v1/jobs", webJob)
		started := time.Now()
		cursor, done := f.blockOnWeb("1s")

		for range 999 {
			f.Update(func(*apitest.State) {})
			time.Sleep(time.Millisecond)
		}

		if got := (<-done).Header().Get(api.HeaderCursor); got != cursor || time.Since(started) != time.Second {
			t.Errorf("cursor %q became %q after %v", cursor, got, time.Since(started))
		}
		if reads := apitest.Look(f.Backend, func(s *apitest.State) int { return s.Reads }); reads > 60 {
			t.Errorf("999 wake-ups cost %d reads", reads)
		}
		f.AwaitWatchers(t, 0)
	})
}

func TestOpenRequestsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.handler = httpapi.NewWithBounds(f.HandlerConfig(), time.Second, 1)
		f.ok("POST /v1/jobs", webJob)

		_, done := f.blockOnWeb("1s")
		wantError(t, f.do("GET /v1/events", ""), structs.CodeUnavailable, "", "its limit")
		f.ok("GET /v1/jobs", "")

		<-done
		f.ok("GET /v1/events", "")
	})
}

func TestPageTokenServesOnlyItsOwnList(t *testing.T) {
	f := newFixture(t)
	f.ok("POST /v1/jobs", webJob)

	token := f.ok("GET /v1/jobs/default/web?limit=2", "").Header().Get(api.HeaderNextPage)
	last := f.ok("GET /v1/jobs/default/web?limit=2&page="+token, "")
	if body := last.Body.String(); last.Header().Get(api.HeaderNextPage) != "" ||
		strings.Count(body, `"index"`) != 1 || !strings.Contains(body, `"index":2`) {
		t.Errorf("the last page is %s", body)
	}

	wantError(t, f.do("GET /v1/machines?page="+token, ""), structs.CodeInvalid, "page", "same list")
}

func TestStreamKeepsAliveUntilItsTokenIsRevoked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		done := f.start("GET /v1/events?follow")

		time.Sleep(2*api.KeepAliveInterval + time.Second)
		f.Update(func(s *apitest.State) {
			s.AddEvent(structs.Event{Type: "job.created"})
			delete(s.Tokens, apitest.AdminSecret)
		})

		lines := strings.Split((<-done).Body.String(), "\n")
		if len(lines) != 5 || lines[0]+lines[1] != "" || !strings.Contains(lines[2], "job.created") ||
			!strings.HasPrefix(lines[3], `{"error":{"code":"unauthenticated"`) {
			t.Errorf("the stream was %q", lines)
		}
	})
}

func TestStreamErrorIsAStatusBeforeTheStartAndALineAfter(t *testing.T) {
	f := newFixture(t)
	wantError(t, f.do("GET /v1/jobs/default/web/logs", ""), structs.CodeNotFound, "", "no job")

	f.Update(func(s *apitest.State) { s.StreamError = structs.Errorf(structs.CodeConflict, "too slow") })
	const want = `{"error":{"code":"conflict","message":"too slow"}}` + "\n"
	if got := f.ok("GET /v1/events", "").Body.String(); got != want {
		t.Errorf("the stream was %q", got)
	}
}
