package api_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/httpapi/apitest"
)

func configText(t *testing.T, config api.Config) string {
	text, err := json.MarshalIndent(config, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func load(t *testing.T, text string) (api.Config, error) {
	path := filepath.Join(t.TempDir(), "admin.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return api.LoadConfig(path)
}

func TestConfigSavedOnWindowsIsTheSame(t *testing.T) {
	want := apitest.Start(t, 1).Config
	crlf := strings.ReplaceAll(configText(t, want), "\n", "\r\n")

	texts := []string{crlf, "\ufeff" + crlf}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, text)
	}

	for _, text := range texts {
		if got, err := load(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.12q gave %v, %v", text, got, err)
		}
	}
}

func TestWrongConfigNamesItsCauseAndNoSecret(t *testing.T) {
	good := apitest.Start(t, 1).Config
	with := func(change func(*api.Config)) string {
		config := good
		change(&config)
		return configText(t, config)
	}

	for text, want := range map[string]string{
		" \r\n":                        "is empty",
		"twine-agent-secret.abc\r\n":   "join token",
		`{"token": "a-secret", "addr`:  "not a whole JSON object",
		strings.Repeat("secret ", 1e6): "over 1 MiB",

		with(func(c *api.Config) { c.Addresses = nil }):                            `"addresses" is empty`,
		with(func(c *api.Config) { c.Addresses = []string{"http://10.0.0.1"} }):    "https://10.0.0.1:7646",
		with(func(c *api.Config) { c.Addresses = []string{"https://a:secret@b"} }): `"addresses"[0]`,
		with(func(c *api.Config) { c.CA = "secret" }):                              "no certificate",
		with(func(c *api.Config) { c.Token = "" }):                                 `"token" is empty`,
		with(func(c *api.Config) { c.Token = "secret\r\nX-Other: 1" }):             "no token has",
	} {
		_, err := load(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "admin.json: ") ||
			strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q gave %v, want %q", text, err, want)
		}
	}
}
