package command

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func oidcCommand() *cli.Command {
	const example = "twine oidc set -issuer https://id.example.com -client-id twine -group sre=admin -group shop=deployer:shop,shop-test"
	return &cli.Command{
		Name:        "oidc",
		Usage:       "Let people sign in through an OpenID Connect provider",
		Description: describe("", example, "twine oidc status -out cluster.json"),
		Commands: []*cli.Command{{
			Name:        "set",
			Usage:       "Name the provider, and give groups their roles",
			Description: describe("It replaces the whole configuration, and ends the sign-ins that the new one would refuse.", example),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "issuer", Usage: "The provider's `URL`", Required: true},
				&cli.StringFlag{Name: "client-id", Usage: "The `ID` of a public client at the provider", Required: true},
				&cli.StringSliceFlag{Name: "group", Usage: "A rule, as `GROUP=ROLE[:ENTITLEMENT,...]`; may be repeated"},
				&cli.StringSliceFlag{Name: "oauth-scope", Usage: "Ask for this `SCOPE`; may be repeated", DefaultText: "email, profile, groups"},
				&cli.StringFlag{Name: "user-claim", Usage: "The `CLAIM` that names a user", DefaultText: "email"},
				&cli.StringFlag{Name: "groups-claim", Usage: "The `CLAIM` that lists a user's groups", DefaultText: "groups"},
				&parsedFlag[time.Duration]{
					Name: "ttl", Usage: "A sign-in lasts for this `DURATION`", DefaultText: "8h", Config: aboveZero(parseDuration),
				},
				&cli.StringFlag{Name: "ca", Usage: "Trust the authorities in this PEM `FILE`, and not the system's"},
				&parsedFlag[int]{
					Name: "callback-port", Usage: "Have browsers come back to this `PORT`", DefaultText: "any", Config: wholeNumberIn(1, math.MaxUint16),
				},
				jsonFlag(),
			},
			Action: setOIDC,
		}, {
			Name:        "status",
			Usage:       "Show who may sign in, and as what",
			Description: describe("", "twine oidc status", "twine oidc status -out cluster.json"),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "out", Usage: "Write what people give to twine login, which holds no secret, to this new `FILE`"},
				jsonFlag(),
			},
			Action: showOIDC,
		}, {
			Name:        "delete",
			Usage:       "Turn sign-in off, and end every sign-in",
			Description: describe("", "twine oidc delete"),
			Flags:       []cli.Flag{jsonFlag()},
			Action: connected(func(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
				change, err := client.DeleteOIDC(ctx, api.WriteOptions{})
				return printOIDCChange(out, "Sign-in is off", change, err)
			}),
		}},
	}
}

// parseRule cuts at the last "=", since a directory's groups have names such as cn=sre,ou=groups.
func parseRule(text string) (structs.OIDCRule, error) {
	at := strings.LastIndex(text, "=")
	if at < 0 {
		return structs.OIDCRule{}, usageErrorf("-group %.64q must be GROUP=ROLE, or GROUP=ROLE:ENTITLEMENT,ENTITLEMENT", text)
	}

	role, scope, scoped := strings.Cut(text[at+1:], ":")
	rule := structs.OIDCRule{Group: text[:at], Role: structs.Role(role)}
	if scoped {
		rule.Scope = strings.Split(scope, ",")
	}
	return rule, nil
}

func oidcOf(cmd *cli.Command) (config structs.OIDC, err error) {
	config = structs.OIDC{
		OIDCProvider: structs.OIDCProvider{
			Issuer: cmd.String("issuer"), ClientID: cmd.String("client-id"), Scopes: cmd.StringSlice("oauth-scope"),
			CallbackPort: cmd.Int("callback-port"),
		},
		UserClaim: cmd.String("user-claim"), GroupsClaim: cmd.String("groups-claim"), TTL: structs.Duration(cmd.Duration("ttl")),
	}
	for _, text := range cmd.StringSlice("group") {
		rule, err := parseRule(text)
		if err != nil {
			return config, err
		}
		config.Rules = append(config.Rules, rule)
	}
	if cmd.IsSet("ca") {
		if config.CA, err = readAuthorities(cmd.String("ca")); err != nil {
			return config, err
		}
	}

	if err := config.WithDefaults().Validate(); err != nil {
		return config, usageErrorf("%w\n%s", err, seeHelp(cmd))
	}
	return config, nil
}

func readAuthorities(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), structs.MaxRequestBytes))
	if err == nil && len(text) == 0 {
		err = fmt.Errorf("%s is empty, and must hold certificates in PEM", path)
	}
	return string(text), err
}

func setOIDC(ctx context.Context, cmd *cli.Command) error {
	config, err := oidcOf(cmd)
	if err != nil {
		return err
	}

	out := newConsole(cmd)
	return withClient(ctx, cmd, out, func(client *api.Client) error {
		change, err := client.PutOIDC(ctx, config, api.WriteOptions{})
		return printOIDCChange(out, "Sign-in is set up (`twine oidc status -out FILE` writes what people log in with)", change, err)
	})
}

func printOIDCChange(out *console, done string, change structs.OIDCChange, err error) error {
	if err != nil {
		return err
	}
	out.warnOf(change.Warnings)

	if out.json {
		return out.printJSON(change)
	}
	out.say("%s. That ended %s.", done, counted(change.Ended, "sign-in"))
	return nil
}

func showOIDC(ctx context.Context, cmd *cli.Command) error {
	out := newConsole(cmd)
	return withConfig(ctx, cmd, out, func(config api.Config, client *api.Client) error {
		oidc, _, err := client.OIDC(ctx, api.ReadOptions{})
		if err != nil {
			return err
		}

		destination, finish, err := openOut(cmd, out)
		if err != nil {
			return err
		} else if destination != nil {
			config.Addresses, config.Token, config.SignIn = client.Addresses(), "", true
			if err := finish(printConfig(destination, config)); err != nil || cmd.String("out") == "-" {
				return err
			}
		}
		return printOIDC(out, oidc)
	})
}

func printOIDC(out *console, oidc structs.OIDC) error {
	if out.json {
		return out.printJSON(oidc)
	}

	fields := &table{}
	fields.add("Issuer", oidc.Issuer)
	fields.add("Client", oidc.ClientID)
	fields.add("Scopes", strings.Join(oidc.Scopes, " "))
	fields.add("Claims", oidc.UserClaim+", "+oidc.GroupsClaim)
	fields.add("Lasts", oidc.TTL)
	fields.addIf("Callback port", fmt.Sprint(unlessZero(oidc.CallbackPort)))
	if err := out.printTable(fields); err != nil {
		return err
	}

	out.say("")
	return printList(out, oidc.Rules, newTable("GROUP", "ROLE", "SCOPE"), func(rule structs.OIDCRule) []any {
		return []any{rule.Group, rule.Role, scopeCell(rule.Scope)}
	})
}
