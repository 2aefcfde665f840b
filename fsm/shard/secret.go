package shard

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// maxSecrets bounds those of an entitlement.
const maxSecrets = 10_000

// TopicSecret changes with the named secret.
const TopicSecret fsm.Topic = "secret"

// Secret is a secret's record. A stored one is never changed, only replaced.
type Secret struct {
	Name string `codec:"name"`
	// Values are the newest, and those that a version of a job still has, oldest first.
	Values []SecretValue `codec:"values"`
}

// SecretValue is one version of a secret.
type SecretValue struct {
	Version   int       `codec:"version"`
	CreatedAt time.Time `codec:"created_at"`
	Sealed    Sealed    `codec:"sealed"`
	// CopyOf is, in the fleet jobs' store, the version that it has at home.
	CopyOf int `codec:"copy_of,omitempty"`
}

// Sealed is a value that was encrypted before it entered the log, with a key that no log holds.
type Sealed struct {
	KeyID string `codec:"key_id"`
	Box   []byte `codec:"box"`
	// Fingerprint is equal for equal values of one secret, and tells nothing without the key.
	Fingerprint []byte `codec:"fingerprint"`
}

var secretTable = fsm.MapTable("secrets",
	func(e *Entitlement) *fsm.Map[string, *Secret] { return &e.secrets },
	func(secret *Secret) string { return secret.Name })

// Secret returns the named secret, or nil.
func (a *Account) Secret(name string) *Secret { return a.secrets.Get(name) }

// SecretsAfter yields, in order, the secrets whose names come after name.
func (a *Account) SecretsAfter(name string) iter.Seq2[string, *Secret] { return a.secrets.After(name) }

// SecretCount returns the number of secrets.
func (a *Account) SecretCount() int { return a.secrets.Len() }

// Value returns a version of a secret, or with 0 the newest. It is nil if there is none, also for a nil secret.
func (s *Secret) Value(version int) *SecretValue {
	if s == nil {
		return nil
	}
	for i := len(s.Values) - 1; i >= 0; i-- {
		if version == 0 || s.Values[i].Version == version {
			return &s.Values[i]
		}
	}
	return nil
}

// PutSecret gives a secret a new value, and rolls it out. It answers with a structs.SecretChange.
type PutSecret struct {
	Entitlement string `codec:"entitlement"`
	Name        string `codec:"name"`
	Sealed      Sealed `codec:"sealed"`
	// Version is set for the copy that the fleet jobs' store keeps. An older one is skipped.
	Version int `codec:"version,omitempty"`
	// CallerRole is empty for an admin.
	CallerRole structs.Role `codec:"caller_role,omitempty"`
}

// Kind implements fsm.Command.
func (*PutSecret) Kind() string { return "secret.put" }

// Apply implements fsm.Command.
func (c *PutSecret) Apply(step *fsm.Step, s *State) (any, error) {
	// A request that is repeated has been sealed anew.
	return writeAs(step, s, c.Entitlement, append([]byte(c.Name), c.Sealed.Fingerprint...), func(tx *txn) (any, error) {
		change := structs.SecretChange{Name: c.Name, Entitlement: tx.Name, Outcome: structs.OutcomeUnchanged}
		old := tx.Secret(c.Name).Value(0)
		if old != nil && (bytes.Equal(old.Sealed.Fingerprint, c.Sealed.Fingerprint) || (c.Version < old.CopyOf)) {
			change.Version = old.Version
			return change, nil
		}
		if err := tx.CheckPutSecret(c.CallerRole, c.Name); err != nil {
			return nil, err
		}

		if change.Version = tx.storeSecret(c); old == nil {
			change.Outcome = structs.OutcomeCreated
			tx.secretEvent("secret.created", c.Name, fmt.Sprint("was created, as version ", change.Version))
		} else {
			change.Outcome = structs.OutcomeUpdated
			tx.secretEvent("secret.updated", c.Name, fmt.Sprint("was updated, as version ", change.Version))
		}
		change.Jobs = tx.rollSecret(c.Name)
		return change, nil
	})
}

// CheckPutSecret says why a caller with the role may not change a secret now.
func (e *Entitlement) CheckPutSecret(role structs.Role, name string) error {
	switch {
	case e.Closed():
		return structs.Errorf(structs.CodeConflict, "entitlement %s is being deleted", e.Name)
	case e.Secret(name) == nil && e.SecretCount() >= maxSecrets:
		return structs.Errorf(structs.CodeTooLarge, "entitlement %s has its limit of %d secrets", e.Name, maxSecrets)
	}

	for job := range e.SecretUsers(name) {
		if err := e.CheckChange(role, job); err != nil {
			return err
		}
		if err := e.checkSettled(job); err != nil {
			return err
		}
	}
	return nil
}

// SecretUsers yields the jobs whose newest version names the secret, but not their steps.
func (a *Account) SecretUsers(name string) iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		for job := range a.Jobs() {
			if job.Parent == "" && !job.Deleting && job.Newest().Spec.NamesSecret(name) && !yield(job) {
				return
			}
		}
	}
}

// storeSecret adds a value, and forgets those that no job has. Its number is one that no job remembers, even of a deleted secret.
func (tx *txn) storeSecret(c *PutSecret) int {
	pinned, highest := map[int]bool{}, 0
	for job := range tx.Jobs() {
		for _, version := range job.Versions {
			number := version.Spec.SecretVersions[c.Name]
			pinned[number], highest = true, max(highest, number)
		}
	}

	secret := &Secret{Name: c.Name}
	if old := tx.Secret(c.Name); old != nil {
		secret.Values = slices.DeleteFunc(slices.Clone(old.Values), func(value SecretValue) bool { return !pinned[value.Version] })
		highest = max(highest, old.Value(0).Version)
	}
	added := SecretValue{Version: max(highest+1, c.Version), CreatedAt: tx.step.Now, Sealed: c.Sealed, CopyOf: c.Version}
	secret.Values = append(secret.Values, added)

	tx.secrets.Set(c.Name, secret)
	tx.changed(TopicSecret, c.Name)
	return added.Version
}

func (tx *txn) secretEvent(kind, name, what string) {
	if tx.Owner.Name != Everyone {
		tx.event(structs.Event{Type: kind, Message: fmt.Sprintf("secret %s/%s %s", tx.Name, name, what)})
	}
}

// DeleteSecret removes a secret that no job needs, with all its versions.
type DeleteSecret struct {
	Entitlement string `codec:"entitlement"`
	Name        string `codec:"name"`
}

// Kind implements fsm.Command.
func (*DeleteSecret) Kind() string { return "secret.delete" }

// Apply implements fsm.Command.
func (c *DeleteSecret) Apply(step *fsm.Step, s *State) (any, error) {
	return write(step, s, c.Entitlement, func(tx *txn) (any, error) {
		if tx.Secret(c.Name) == nil {
			return nil, structs.Errorf(structs.CodeNotFound, "secret %s/%s does not exist: see `twine secret list`", tx.Name, c.Name)
		}
		if err := tx.CheckDeleteSecret(c.Name); err != nil {
			return nil, err
		}

		tx.secrets.Delete(c.Name)
		tx.changed(TopicSecret, c.Name)
		tx.secretEvent("secret.deleted", c.Name, "was deleted")
		return nil, nil
	})
}

// CheckDeleteSecret refuses while a task has the secret, or could start with it unasked.
func (a *Account) CheckDeleteSecret(name string) error {
	for job := range a.Jobs() {
		for _, version := range job.Versions {
			if version.Spec.NamesSecret(name) && (version == job.Newest() || version.Number == job.Proven || job.runs(version)) {
				return structs.Errorf(structs.CodeConflict,
					"secret %s/%s is needed by version %d of job %s: first run the job without it, or delete the job",
					a.Name, name, version.Number, job.Name)
			}
		}
	}
	return nil
}

func (j *Job) runs(version *Version) bool {
	for _, task := range j.Tasks() {
		if task.Placed() && task.Version == version.Number {
			return true
		}
	}
	return false
}
