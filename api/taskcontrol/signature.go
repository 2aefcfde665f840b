package taskcontrol

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Calls are signed as the Standard Webhooks specification says for Ed25519.
const (
	headerID        = "Webhook-Id"
	headerTimestamp = "Webhook-Timestamp"
	headerSignature = "Webhook-Signature"

	keyPrefix       = "whpk_"
	signaturePrefix = "v1a,"
)

// maxAge is how far a call's time may be from the controller's, which bounds how long a recorded call could be replayed.
const maxAge = 5 * time.Minute

// FormatKey returns a public key as `twine operator control-key` prints it.
func FormatKey(key ed25519.PublicKey) string {
	return keyPrefix + base64.StdEncoding.EncodeToString(key)
}

// ParseKeys reads one or more public keys, with white space between them.
func ParseKeys(text string) (keys []ed25519.PublicKey, _ error) {
	for field := range strings.FieldsSeq(text) {
		encoded, prefixed := strings.CutPrefix(field, keyPrefix)
		key, err := base64.StdEncoding.DecodeString(encoded)
		if !prefixed || err != nil || len(key) != ed25519.PublicKeySize {
			return nil, fmt.Errorf("%.60q is not a key that `twine operator control-key` printed", field)
		}
		keys = append(keys, key)
	}

	if len(keys) == 0 {
		return nil, errors.New("no key is given: `twine operator control-key` prints it")
	}
	return keys, nil
}

// Sign adds to a call's header what Verify checks. A controller needs it only to test itself.
func Sign(header http.Header, key ed25519.PrivateKey, id string, now time.Time, body []byte) {
	header.Set(headerID, id)
	header.Set(headerTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(headerSignature, signaturePrefix+base64.StdEncoding.EncodeToString(ed25519.Sign(key, signed(header, body))))
}

// Verify returns an error unless a call was signed with one of the keys, at about the time now.
func Verify(header http.Header, keys []ed25519.PublicKey, now time.Time, body []byte) error {
	seconds, err := strconv.ParseInt(header.Get(headerTimestamp), 10, 64)
	if err != nil {
		return errors.New("the call is not signed")
	}
	if now.Sub(time.Unix(seconds, 0)).Abs() > maxAge {
		return fmt.Errorf("the call's time is more than %s from the controller's clock", maxAge)
	}

	content := signed(header, body)
	for field := range strings.FieldsSeq(header.Get(headerSignature)) {
		encoded, known := strings.CutPrefix(field, signaturePrefix)
		signature, err := base64.StdEncoding.DecodeString(encoded)
		if known && err == nil && slices.ContainsFunc(keys, func(key ed25519.PublicKey) bool { return ed25519.Verify(key, content, signature) }) {
			return nil
		}
	}
	return errors.New("the call is not signed with the controller's key")
}

func signed(header http.Header, body []byte) []byte {
	return append([]byte(header.Get(headerID)+"."+header.Get(headerTimestamp)+"."), body...)
}
