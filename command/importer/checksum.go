package importer

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

// The bounds on one download. No agent takes a larger one unless it is told to.
const (
	maxDownloadTime  = 10 * time.Minute
	maxDownloadBytes = 64 * structs.GiB
	maxRedirects     = 10
)

// otherHashes has those that Nomad also takes, by their number of digits.
var otherHashes = map[int]func() hash.Hash{2 * md5.Size: md5.New, 2 * sha1.Size: sha1.New, 2 * sha512.Size: sha512.New}

// fetchChecksum keeps nothing of the download, and holds it to a checksum of another kind that was stated.
// No error has the URL, which may hold a secret.
func fetchChecksum(ctx context.Context, address, stated string) (string, error) {
	digits := strings.ToLower(stated[strings.IndexByte(stated, ':')+1:])
	newOther := otherHashes[len(digits)]
	if _, err := hex.DecodeString(digits); stated != "" && (newOther == nil || err != nil) {
		return "", errors.New("the job's own checksum is not an MD5, SHA-1 or SHA-512 that a download could be held to")
	}

	own := sha256.New()
	other, both := own, io.Writer(own)
	if stated != "" {
		other = newOther()
		both = io.MultiWriter(own, other)
	}

	if err := download(ctx, address, both); err != nil {
		return "", fmt.Errorf("the download failed (%.200w)", err)
	}
	if stated != "" && hex.EncodeToString(other.Sum(nil)) != digits {
		return "", errors.New("the download does not have the checksum that the job gave")
	}
	return fmt.Sprintf("sha256:%x", own.Sum(nil)), nil
}

func download(ctx context.Context, address string, into io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("its URL is not valid")
	}

	response, err := (&http.Client{Timeout: maxDownloadTime, CheckRedirect: keepSecure}).Do(request)
	if failed, is := errors.AsType[*url.Error](err); is {
		return failed.Err
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", request.URL.Host, response.StatusCode)
	}

	size, err := io.Copy(into, io.LimitReader(response.Body, int64(maxDownloadBytes)+1))
	if size > int64(maxDownloadBytes) {
		return fmt.Errorf("it is larger than %s", maxDownloadBytes)
	}
	return err
}

func keepSecure(next *http.Request, earlier []*http.Request) error {
	switch {
	case len(earlier) > maxRedirects:
		return errors.New("it is redirected too often")
	case earlier[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it is redirected to plain HTTP")
	}
	return nil
}
