package taskcontrol_test

import (
	"crypto/ed25519"
	"net/http"
	"testing"
	"time"

	"github.com/twine/twine/api/taskcontrol"
)

func TestASignatureCoversTheBodyTheIDAndTheTime(t *testing.T) {
	public, key, _ := ed25519.GenerateKey(nil)
	retired, _, _ := ed25519.GenerateKey(nil)
	keys, err := taskcontrol.ParseKeys(taskcontrol.FormatKey(retired) + "\r\n" + taskcontrol.FormatKey(public) + "\n")
	if err != nil {
		t.Fatal(err)
	}

	now := time.Date(2030, 1, 5, 10, 0, 0, 0, time.UTC)
	verify := func(header, value, body string, age time.Duration) error {
		signed := http.Header{}
		taskcontrol.Sign(signed, key, "call-41", now, []byte("{}"))
		signed.Set(header, value)
		return taskcontrol.Verify(signed, keys, now.Add(age), []byte(body))
	}

	if err := verify("Other", "x", "{}", time.Minute); err != nil {
		t.Error(err)
	}
	for what, err := range map[string]error{
		"another body": verify("Other", "x", "{ }", 0),
		"another id":   verify("Webhook-Id", "call-42", "{}", 0),
		"another time": verify("Webhook-Timestamp", "1893837601", "{}", 0),
		"an old call":  verify("Other", "x", "{}", 6*time.Minute),
		"no signature": verify("Webhook-Signature", "", "{}", 0),
	} {
		if err == nil {
			t.Errorf("%s was accepted", what)
		}
	}
}

func TestAControllerNeedsAKey(t *testing.T) {
	for _, keys := range []string{"", "whpk_short", "secret"} {
		if _, err := taskcontrol.Handler(taskcontrol.Config{Keys: keys}, nil); err == nil {
			t.Errorf("%q was accepted", keys)
		}
	}
}
