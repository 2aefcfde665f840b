package rotation

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// RetireKeys drops keys that nothing depends on, or that the request forces.
func (s *Service) RetireKeys(
	ctx context.Context, key string, kind structs.KeyKind, request structs.RetireKeysRequest,
) (retired structs.RetireKeysResponse, err error) {
	cluster, err := s.currentCluster(ctx)
	if err != nil {
		return retired, err
	}

	// A refusal is left to the log, which knows whether this is a repeat.
	command := &root.RetireKeys{KeyKind: kind, Request: request}
	records, _ := cluster.ToRetire(kind, request.ID)
	if err := s.checkUnneeded(ctx, records, request.Force); err != nil {
		return retired, err
	}
	for _, record := range records {
		command.Cleared = append(command.Cleared, record.ID)
	}

	err = fsm.Commit(ctx, s.Replicas.Root.Impatient(), fsm.Origin{Key: key}, command, &retired)
	return retired, err
}

func (s *Service) checkUnneeded(ctx context.Context, records []root.Key, force bool) error {
	records = slices.DeleteFunc(slices.Clone(records), func(key root.Key) bool { return key.State != structs.KeyOld || key.Hash != "" })
	if len(records) == 0 {
		return nil
	}

	counted := s.takeCensus(ctx, s.Replicas.Root.Store.State())
	var behind []string
	if records[0].Kind == structs.KeySecret {
		syncing, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		behind = s.Replicas.SyncAll(syncing)
	}

	for _, record := range records {
		if err := counted.checkRetire(record, counted.dependentsOf(record, s.Replicas, behind), force); err != nil {
			return err
		}
	}
	return nil
}

// checkRetire says why an old key that has these dependents must stay.
func (c *census) checkRetire(key root.Key, d dependents, force bool) error {
	switch {
	// To force it would destroy values that can still be saved.
	case d.values && c.holders(key.ID) > 0:
		return refusal(key, d, "they are being sealed again, which -force cannot skip")
	case d.count > 0 && !force:
		unforced := refusal(key, d, "bring them back or replace them, or use -force")
		unforced.Field = "force"
		return unforced
	}
	return nil
}

func refusal(key root.Key, d dependents, advice string) *structs.Error {
	names := strings.Join(d.names, ", ")
	if more := d.count - len(d.names); more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	if d.settling && !d.values {
		advice = "try again in a moment"
	}
	return structs.Errorf(structs.CodeConflict,
		"nothing was retired, because these still depend on %s key %s: %s; %s", key.Kind, key.ID, names, advice)
}
