package importer

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAChecksumIsFetchedOnlyWhenAskedFor(t *testing.T) {
	const content = "the release"
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.RequestURI() != "/app-1?token=hush" {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, content)
	}))
	defer server.Close()

	job := func(query string) string {
		return fmt.Sprintf(`
			variable "version" { default = "1" }
			job "a" {
			  task "a" {
			    driver = "exec"
			    config { command = "app" }
			    artifact { source = "%s/app-${var.version}?token=hush%s" }
			  }
			}`, server.URL, query)
	}
	if text := importText(t, job("")).Text; !strings.Contains(text, "-fetch-checksums") || requests.Load() > 0 {
		t.Fatalf("%d requests were sent for\n%s", requests.Load(), text)
	}

	for query, failure := range map[string]string{
		"": "",
		fmt.Sprintf("&checksum=md5:%x", md5.Sum([]byte(content))): "",
		fmt.Sprintf("&checksum=md5:%x", md5.Sum(nil)):             "does not have the checksum that the job gave",
		"&checksum=file:SUMS":                                     "is not an MD5",
		"&other":                                                  "answered 404",
	} {
		result, err := Import(t.Context(), "-", Options{Stdin: strings.NewReader(job(query)), FetchChecksums: true})
		must(t, err)
		if notes := fmt.Sprint(result.Notes); !strings.Contains(notes, failure) || strings.Contains(notes, "hush") {
			t.Errorf("%q: the notes are %s", query, notes)
		}

		if failure == "" {
			same(t, "the checksum", jobsOf(t, result)[0].Artifacts[0].Checksum, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))))
		} else if !strings.Contains(result.Text, `"sha256:${var.`) {
			t.Errorf("%q: no checksum is asked for in\n%s", query, result.Text)
		}
	}
}
