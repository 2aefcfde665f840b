package command

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/twine/twine/structs"
)

const entitlementVariable = "TWINE_ENTITLEMENT"

// defaultEntitlement returns the entitlement of a job that names none.
func defaultEntitlement() (string, error) {
	name := cmp.Or(os.Getenv(entitlementVariable), structs.DefaultEntitlement)
	if err := structs.ValidateName("entitlement", name); err != nil {
		return "", usageErrorf("%s: %w", entitlementVariable, err)
	}
	return name, nil
}

// splitName takes ENTITLEMENT/NAME apart, and puts a bare NAME in the default entitlement.
func splitName(text string) (entitlement, name string, err error) {
	if entitlement, name, qualified := strings.Cut(text, "/"); qualified {
		return entitlement, name, nil
	}
	entitlement, err = defaultEntitlement()
	return entitlement, text, err
}

func parseJobID(text string) (structs.JobID, error) {
	entitlement, err := defaultEntitlement()
	if err != nil {
		return structs.JobID{}, err
	}

	id, err := structs.ParseJobID(text, entitlement)
	if err != nil {
		return id, usageErrorf("%w", err)
	}
	return id, nil
}

func parseQueueID(text string) (id structs.QueueID, err error) {
	if id.Entitlement, id.Name, err = splitName(text); err != nil {
		return id, err
	}
	return id, id.Validate()
}

// checkSecretName does not repeat what it refuses, which may be a value that was typed in the name's place.
func checkSecretName(text string) error {
	entitlement, name, err := splitName(text)
	if err == nil && cmp.Or(structs.ValidateName("entitlement", entitlement), structs.ValidateName("secret", name)) != nil {
		err = errors.New(`a secret is NAME or ENTITLEMENT/NAME, in lower-case letters and digits, with "-" or "_" only between them`)
	}
	return err
}
