package peer_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

func TestATokenSurvivesEditors(t *testing.T) {
	for _, role := range []peer.Role{peer.RoleServer, peer.RoleMachine} {
		token := peer.NewJoinToken(role, peer.Pin{1, 2, 3})
		text := token.String()

		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text + "\r\n")
		check(t, err)

		for _, file := range []string{text, "  " + text + "\n\n", "\ufeff" + text + "\r\n", wide} {
			if got, err := peer.ParseJoinToken(file); err != nil || got != token {
				t.Errorf("%q gave %v, %v", file, got, err)
			}
		}
	}
}

func TestWhatIsNotATokenIsNamedAndNotQuoted(t *testing.T) {
	text := peer.NewJoinToken(peer.RoleMachine, peer.Pin{}).String()

	for _, test := range []struct{ file, words string }{
		{" \n", "is empty"},
		{`{"token": "twine_api_hunter2"}`, "admin.json"},
		{"twine_api_hunter2", "an API token"},
		{"hunter2", "not a join token"},
		{text[:len(text)-1], "cut short"},
		{text + "\n" + text, "one word"},
		{text + "a", "damaged"},
		{text[:20] + "b" + text[21:], "damaged"},
		{strings.Replace(text, "agent", "server", 1), "damaged"},
	} {
		_, err := peer.ParseJoinToken(test.file)
		wantError(t, err, structs.CodeInvalid, test.words)

		if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), text[70:90]) {
			t.Errorf("%q quotes a secret", err)
		}
	}
}

func TestAHashTellsSecretsAndRolesApart(t *testing.T) {
	token := peer.NewJoinToken(peer.RoleMachine, peer.Pin{})
	promoted := token
	promoted.Role = peer.RoleServer

	if token.Hash() == promoted.Hash() || token.Hash() == peer.NewJoinToken(peer.RoleMachine, peer.Pin{}).Hash() {
		t.Error("two different tokens have one hash")
	}
}

func TestTheFirstTokenFormatIsStillRead(t *testing.T) {
	token, err := peer.ParseJoinToken(
		"twine_agent_aedqaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaabaibqibiga4eascqlbqgq4dyqcejbgfavc3iqfupw")
	check(t, err)

	const hash = "c77122aeed752264d4d813484d109a381d551960395c0adbb078adcada10c201"
	if token.Pin != (peer.Pin{7}) || token.Hash() != hash {
		t.Errorf("got the pin %x and the hash %s", token.Pin, token.Hash())
	}
}
