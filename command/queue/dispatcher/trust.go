package dispatcher

import (
	"context"
	"crypto/ed25519"
	"net/http"
	"strings"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/taskcontrol"
)

// trust is what follows from one version of the cluster's control keys.
type trust struct {
	text       string
	keys       []ed25519.PublicKey
	controller http.Handler
}

// refresh asks for the keys, at most once a second. Until that succeeds the old ones hold.
func (f *front) refresh(ctx context.Context) error {
	f.refreshing.Lock()
	defer f.refreshing.Unlock()
	if time.Since(f.refreshed) < time.Second {
		return nil
	}
	defer func() { f.refreshed = time.Now() }()

	keys, _, err := f.client.ControlKeys(ctx, api.ReadOptions{})
	next := &trust{text: strings.Join(keys.Keys, " ")}
	if last := f.trusted.Load(); err != nil || last != nil && last.text == next.text {
		return err
	}

	if next.keys, err = taskcontrol.ParseKeys(next.text); err != nil {
		return err
	}
	if next.controller, err = taskcontrol.Handler(taskcontrol.Config{Keys: next.text}, f.control); err == nil {
		f.trusted.Store(next)
	}
	return err
}

func (f *front) keepTrust(ctx context.Context) {
	repeat(ctx, func() time.Duration {
		if err := f.refresh(ctx); err != nil && ctx.Err() == nil {
			f.logger.Warn("cannot read the cluster's control keys", "error", err)
		}
		if f.trusted.Load() == nil {
			return time.Second
		}
		return recountInterval
	})
}

func (f *front) verify(r *http.Request, body []byte) error {
	check := func() error {
		var keys []ed25519.PublicKey
		if trusted := f.trusted.Load(); trusted != nil {
			keys = trusted.keys
		}
		return taskcontrol.Verify(r.Header, keys, time.Now(), body)
	}

	if check() == nil {
		return nil
	}
	if err := f.refresh(r.Context()); err != nil {
		return err
	}
	return check()
}
