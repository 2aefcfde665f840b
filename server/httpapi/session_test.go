package httpapi_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/twine/twine/server/httpapi/apitest"
	"github.com/twine/twine/structs"
)

const execCat = `{"exec": {"command": ["cat", "-"]}}`

type socket struct {
	t    *testing.T
	conn *websocket.Conn
}

func (f *fixture) dialExec(header http.Header) (*socket, error) {
	f.ok("POST /v1/jobs", webJob)
	server := httptest.NewServer(f.handler)
	f.t.Cleanup(server.Close)

	header.Set("Authorization", "Bearer "+f.secret)
	//nolint:bodyclose // The library closes it.
	conn, _, err := websocket.Dial(f.t.Context(), server.URL+"/v1/jobs/default/web/exec", &websocket.DialOptions{HTTPHeader: header})
	if err == nil {
		f.t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return &socket{t: f.t, conn: conn}, err
}

// exec opens a session and sends the messages, as text if they start with a brace.
func (f *fixture) exec(messages ...string) *socket {
	s, err := f.dialExec(http.Header{})
	for _, message := range messages {
		kind := websocket.MessageBinary
		if strings.HasPrefix(message, "{") {
			kind = websocket.MessageText
		}
		if err == nil {
			err = s.conn.Write(f.t.Context(), kind, []byte(message))
		}
	}
	if err != nil {
		f.t.Fatal(err)
	}
	return s
}

func (s *socket) next() string {
	_, payload, err := s.conn.Read(s.t.Context())
	if err != nil {
		s.t.Fatal(err)
	}
	return string(payload)
}

func (s *socket) wantError(phrase string) {
	s.t.Helper()

	got := s.next()
	for !strings.HasPrefix(got, `{"error"`) {
		got = s.next()
	}
	if !strings.Contains(got, phrase) {
		s.t.Errorf("got %s, want %q in it", got, phrase)
	}
}

func TestASessionSpeaksTheDocumentedMessages(t *testing.T) {
	s := newFixture(t).exec(execCat, "\x00hello\xff", `{"eof": true}`)
	const started = `{"started":{"index":0,"run":{"placement":1,"attempt":0},"machine":"m1"}}`
	for _, want := range []string{started, "\x01hello\xff", `{"exit_code":2}`} {
		if got := s.next(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASessionNamesWhatIsWrongWithAMessage(t *testing.T) {
	for phrase, messages := range map[string][]string{
		"the first message must be":  {"\x00ls"},
		"not a session's JSON":       {`{"exec": {"command": "ls"}}`},
		"the command is empty":       {`{"exec": {}}`},
		"NUL byte":                   {`{"exec": {"command": ["a\u0000"]}}`},
		"a terminal's type":          {`{"exec": {"command": ["sh"], "terminal": {"type": "a\nb"}}}`},
		"must start with the byte":   {execCat, "\x09"},
		"the limit is 32768":         {execCat, "\x00" + strings.Repeat("x", structs.MaxSessionData+1)},
		"only input, resize and eof": {execCat, execCat},
	} {
		newFixture(t).exec(messages...).wantError(phrase)
	}
}

func TestASessionIsCountedByHowItEnds(t *testing.T) {
	for result, messages := range map[string][]string{"completed": {execCat, `{"eof": true}`}, "failed": {`{"exec": {}}`}} {
		f := newFixture(t)
		if s := f.exec(messages...); strings.HasPrefix(s.next(), `{"started"`) {
			s.next()
		}

		want := `twine_api_sessions_total{kind="exec",result="` + result + `"} 1`
		if body := f.ok("GET /v1/metrics", "").Body.String(); !strings.Contains(body, want) {
			t.Errorf("want %s in\n%s", want, body)
		}
	}
}

func TestASessionEndsWithItsToken(t *testing.T) {
	f := newFixture(t).as(structs.RoleOperator, "default")
	s := f.exec(execCat)
	s.next()

	f.Update(func(state *apitest.State) { delete(state.Tokens, f.secret) })
	s.wantError(string(structs.CodeUnauthenticated))
}

func TestAPageOfAnotherSiteOpensNoSession(t *testing.T) {
	if _, err := newFixture(t).dialExec(http.Header{"Origin": {"https://example.com"}}); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("got %v", err)
	}
}
