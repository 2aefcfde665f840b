package command

import (
	"cmp"
	"errors"
	"time"

	encryption "filippo.io/age"
)

// The defaults of scheduled snapshots.
const (
	snapshotInterval = time.Hour
	snapshotsKept    = 24
)

// snapshotOptions are a server's flags for scheduled snapshots.
type snapshotOptions struct {
	interval   *time.Duration
	keep       int
	dir        string
	recipients []encryption.Recipient
}

func (o *snapshotOptions) flags() []agentFlag {
	return []agentFlag{
		{"snapshot-interval", agentFlagText, "With -server, save a snapshot every `DURATION`, or with 0s never (default: 1h)",
			storeIn(&o.interval, pointerTo(parseSnapshotInterval))},
		{"snapshot-keep", agentFlagText, "Keep this `NUMBER` of the server's snapshots (default: 24)",
			storeIn(&o.keep, wholeNumberIn(1, 100_000))},
		{"snapshot-dir", agentFlagPath, "Save snapshots in `DIR` (default: snapshots, in the data dir)", storeIn(&o.dir, parsePath)},
		{"snapshot-recipient", agentFlagRepeated, "Encrypt snapshots to this age public `KEY`; may be repeated", o.addRecipient},
	}
}

func parseSnapshotInterval(text string) (time.Duration, error) {
	interval, err := parseDuration(text)
	if err == nil && interval != 0 && interval < time.Second {
		err = errors.New("it must be 1s or more, or 0s for no snapshots")
	}
	return interval, err
}

func (o *snapshotOptions) addRecipient(key string) (err error) {
	o.recipients, err = withRecipient(o.recipients, key)
	return err
}

func (o *snapshotOptions) tuned() bool { return o.keep != 0 || o.dir != "" || len(o.recipients) > 0 }

// every returns the interval. A -dev cluster takes snapshots only if it is asked to.
func (o *snapshotOptions) every(dev bool) time.Duration {
	if dev && o.interval == nil && !o.tuned() {
		return 0
	}
	return *cmp.Or(o.interval, new(snapshotInterval))
}

// conflict says why the options make no sense, or returns "".
func (o *snapshotOptions) conflict(server bool) string {
	switch {
	case !server && (o.interval != nil || o.tuned()):
		return "the -snapshot flags are for a server"
	case o.tuned() && o.every(false) == 0:
		return "no snapshot is saved with a -snapshot-interval of 0s, so the other -snapshot flags have no use"
	}
	return ""
}
