package render_test

import (
	"strings"
	"testing"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/render"
)

func rendered(t *testing.T, text string) (string, error) {
	parsed, err := render.Parse(structs.Template{Path: "f", Text: text}, "shop")
	if err != nil {
		return "", err
	}

	task := func(index int, address string, healthy bool) render.Task {
		return render.Task{Endpoint: structs.Endpoint{Index: index, Address: address, Ports: map[string]int{"http": 80}}, Healthy: healthy}
	}
	content, err := parsed.Render(t.Context(), render.Inputs{
		Secrets: map[string][]byte{"login": []byte(`{"user": "ann", "id": 12345678901}`)},
		Jobs:    map[structs.JobID][]render.Task{{Entitlement: "shop", Name: "api"}: {task(0, "10.0.0.1", false), task(1, "fd00::2", true)}},
		Env:     map[string]string{"MODE": "prod"}, Ports: map[string]int{"http": 21000},
	})
	return string(content), err
}

func TestFunctions(t *testing.T) {
	for text, want := range map[string]string{
		`{{range service "api"}}{{.HostPort "http"}}{{end}}`:                           "[fd00::2]:80",
		`{{range tasks "shop/api"}}{{.Index}} {{.Healthy}} {{end}}`:                    "0 false 1 true ",
		`{{add 1 "2"}} {{add (fromJSON "4") -1}}`:                                      "3 3",
		`{{range service "other/api"}}x{{else}}none{{end}}`:                            "none",
		`{{with secret "login" | fromJSON}}{{.user | toJSON}} {{.id}}{{end}}`:          `"ann" 12345678901`,
		`{{env "MODE" | toUpper}} {{printf "%07d%%" (port "http")}}`:                   "PROD 0021000%",
		`{{define "x"}}{{. | base64Encode | base64Decode}}{{end}}{{template "x" "a"}}`: "a",
	} {
		if got, err := rendered(t, text); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", text, got, err, want)
		}
	}
}

func TestBadAndEndlessTemplatesFail(t *testing.T) {
	for text, want := range map[string]string{
		`{{secret (env "MODE")}}`:                               "one name in quotes",
		`{{"login" | secret}}`:                                  "one name in quotes",
		`{{if true}}{{len service}}{{end}}`:                     "one name in quotes",
		`{{service "A B"}}`:                                     "lower-case",
		`{{env "NONE"}}`:                                        `no variable "NONE"`,
		`{{range service "api"}}{{.HostPort "htp"}}{{end}}`:     `no port "htp"`,
		`{{printf "%999v" (fromJSON "[1]")}}`:                   "not for a list",
		`{{range (fromJSON (secret "login")).user}}{{end}}`:     "the cause is left out",
		`{{env (secret "login")}}`:                              "the cause is left out",
		`{{range}}`:                                             "f:1",
		`{{range 9999999}}0123456789{{end}}`:                    "more than 1MiB",
		`{{range 999999999999}}{{end}}`:                         "more than 2s",
		`{{$x := "a"}}{{range 99}}{{$x = print $x $x}}{{end}}`:  "more than 1MiB",
		`{{$x := "\""}}{{range 99}}{{$x = toJSON $x}}{{end}}`:   "more than 1MiB",
		`{{printf "%999999d" 1}}`:                               "width of 999",
		`{{define "a"}}{{template "a"}}{{end}}{{template "a"}}`: "template",
	} {
		if _, err := rendered(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "ann") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
