package command

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"

	encryption "filippo.io/age"
)

const maxKeyFileBytes = 64 * structs.KiB

// withRecipient never quotes the key, which may be a secret one that was given by mistake.
func withRecipient(recipients []encryption.Recipient, key string) ([]encryption.Recipient, error) {
	parsed, err := encryption.ParseRecipients(strings.NewReader(key))
	if err != nil {
		return nil, errors.New(`it is not an age public key, which begins with "age1"`)
	}

	recipients = append(recipients, parsed...)
	_, err = encryption.Encrypt(io.Discard, recipients...) // Not all kinds of key go together.
	return recipients, err
}

func readPassphrase(cmd *cli.Command) (string, error) {
	text, err := jobspec.ReadText(cmd.String("passphrase-file"), maxKeyFileBytes)
	if text = strings.TrimSpace(text); err == nil && (text == "" || strings.Contains(text, "\n")) {
		err = errors.New("it must hold one line")
	}
	if err != nil {
		return "", fmt.Errorf("-passphrase-file: %w", err)
	}
	return text, nil
}

func recipientsOf(cmd *cli.Command) (recipients []encryption.Recipient, err error) {
	for _, key := range cmd.StringSlice("recipient") {
		if recipients, err = withRecipient(recipients, key); err != nil {
			return nil, usageErrorf("-recipient: %w", err)
		}
	}
	if !cmd.IsSet("passphrase-file") {
		return recipients, nil
	}
	if len(recipients) > 0 {
		return nil, usageErrorf("give -recipient or -passphrase-file, not both")
	}

	passphrase, err := readPassphrase(cmd)
	if err != nil {
		return nil, err
	}
	recipient, err := encryption.NewScryptRecipient(passphrase)
	return []encryption.Recipient{recipient}, err
}

func identitiesOf(cmd *cli.Command) (identities []encryption.Identity, _ error) {
	if cmd.IsSet("identity-file") {
		text, err := jobspec.ReadText(cmd.String("identity-file"), maxKeyFileBytes)
		if err != nil {
			return nil, fmt.Errorf("-identity-file: %w", err)
		}
		if identities, err = encryption.ParseIdentities(strings.NewReader(text)); err != nil {
			return nil, errors.New(`-identity-file: it does not hold an age secret key, which begins with "AGE-SECRET-KEY-"`)
		}
	}
	if !cmd.IsSet("passphrase-file") {
		return identities, nil
	}

	passphrase, err := readPassphrase(cmd)
	if err != nil {
		return nil, err
	}
	identity, err := encryption.NewScryptIdentity(passphrase)
	return append(identities, identity), err
}
