package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func parseLifetime(text string) (time.Duration, error) {
	lifetime, err := parseDuration(text)
	if err != nil {
		return 0, err
	}
	// In a request, zero means that none is given.
	return lifetime, structs.RotateKeyRequest{CertificateLifetime: structs.Duration(max(lifetime, 1))}.Validate(structs.KeyCA)
}

func rotateKey(ctx context.Context, cmd *cli.Command) error {
	kind, out := structs.KeyKind(cmd.Args().First()), newConsole(cmd)
	request := structs.RotateKeyRequest{CertificateLifetime: structs.Duration(cmd.Duration("certificate-lifetime"))}
	if err := request.Validate(kind); err != nil {
		return usageErrorf("%w", err)
	}

	ctx, stop := untilInterrupted(ctx)
	defer stop()

	return withClient(ctx, cmd, out, func(client *api.Client) error {
		rotated, err := client.RotateKey(ctx, kind, request, api.WriteOptions{})
		if err != nil {
			return explainWrite(ctx, err)
		}

		var old []structs.Key
		if rotated.Secret == "" && !cmd.Bool("detach") {
			if old, err = followRotation(ctx, client, out, rotated, cmd.Duration("timeout")); err != nil {
				return err
			}
		}
		return sayRotated(out, rotated, old)
	})
}

func sayRotated(out *console, rotated structs.RotateKeyResponse, old []structs.Key) error {
	switch {
	case out.json:
		return out.printJSON(rotated)
	case rotated.Secret != "":
		out.writeLine(out.err, `Made %s %s, which is shown only now. The old one works until "twine operator key retire %[1]s".`,
			rotated.Kind, rotated.ID)
		_, err := fmt.Fprintln(out.out, rotated.Secret)
		return err
	}

	out.say(`Made %s key %s. The old one is accepted until "twine operator key retire %[1]s".`, rotated.Kind, rotated.ID)
	for _, key := range old {
		if key.DependentCount > 0 {
			out.say("These still depend on %s: %s.", key.ID, dependentsOf(key))
		}
	}
	return nil
}

// followRotation returns the old keys of the kind, once the new one is in use and nothing more moves by itself.
func followRotation(
	ctx context.Context, client *api.Client, out *console, rotated structs.RotateKeyResponse, timeout time.Duration,
) (old []structs.Key, _ error) {
	// Each read of the keys is in the audit log, so these block until something changes.
	var options api.ReadOptions
	err := poll(ctx, out, timeout, goesOn("operator key list"), func(ctx context.Context, _ *progress) (bool, error) {
		keys, meta, err := client.Keys(ctx, options)
		if err != nil || slices.Contains(meta.Behind, "root") {
			return false, cmp.Or(err, error(errNoLeader))
		}
		options.Cursor = meta.Cursor

		keys = slices.DeleteFunc(keys, func(key structs.Key) bool { return key.Kind != rotated.Kind })
		switch {
		case !slices.ContainsFunc(keys, func(key structs.Key) bool { return key.ID == rotated.ID }):
			return true, fmt.Errorf("%s key %s was retired meanwhile", rotated.Kind, rotated.ID)
		case slices.ContainsFunc(keys, func(key structs.Key) bool { return key.State == structs.KeyStaged || key.Settling }):
			return false, nil
		}
		old = slices.DeleteFunc(keys, func(key structs.Key) bool { return key.State != structs.KeyOld })
		return true, nil
	})
	return old, err
}
