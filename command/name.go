package command

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// noun is a kind of thing that a command line names. The word that stands for an argument, or
// for a flag's value, says which: so every name is checked alike, and a misspelt one gets the same hint.
type noun struct {
	check func(text string) error
	// scoped says that the name is ENTITLEMENT/NAME, or a bare NAME in the default entitlement.
	scoped bool
	// known lists the names that exist, as far as one page has them.
	known func(ctx context.Context, client *api.Client, entitlement string) []string
}

var onePage = api.ReadOptions{Limit: structs.MaxPageLimit}

var nouns = map[string]noun{
	"JOB": {check: errorOf(parseJobID), scoped: true, known: func(ctx context.Context, client *api.Client, in string) []string {
		jobs, _, _ := client.Jobs(ctx, in, onePage)
		return namesOf(jobs, func(job structs.JobSummary) string { return job.Name })
	}},
	"QUEUE": {check: errorOf(parseQueueID), scoped: true, known: func(ctx context.Context, client *api.Client, in string) []string {
		queues, _, _ := client.Queues(ctx, in, onePage)
		return namesOf(queues, func(queue structs.QueueSummary) string { return queue.Name })
	}},
	"SECRET": {check: checkSecretName, scoped: true, known: func(ctx context.Context, client *api.Client, in string) []string {
		secrets, _, _ := client.Secrets(ctx, in, onePage)
		return namesOf(secrets, func(secret structs.Secret) string { return secret.Name })
	}},
	"ENTITLEMENT": {check: nameOf("entitlement"), known: func(ctx context.Context, client *api.Client, _ string) []string {
		entitlements, _, _ := client.Entitlements(ctx, onePage)
		return namesOf(entitlements, func(entitlement structs.EntitlementSummary) string { return entitlement.Name })
	}},
	"PROFILE": {check: nameOf("profile"), known: func(ctx context.Context, client *api.Client, _ string) []string {
		profiles, _, _ := client.Profiles(ctx, api.ReadOptions{})
		return namesOf(profiles, func(profile structs.ProfileSummary) string { return profile.Name })
	}},
	"SHARD": {check: nameOf("shard"), known: func(ctx context.Context, client *api.Client, _ string) []string {
		shards, _, _ := client.Shards(ctx, api.ReadOptions{})
		return namesOf(shards, func(shard structs.Shard) string { return shard.Name })
	}},
	"MACHINE": {check: memberNameOf("machine"), known: func(ctx context.Context, client *api.Client, _ string) []string {
		machines, _, _ := client.Machines(ctx, structs.MachineQuery{}, onePage)
		return namesOf(machines, func(machine structs.MachineSummary) string { return machine.Name })
	}},
	"SERVER": {check: memberNameOf("server"), known: func(ctx context.Context, client *api.Client, _ string) []string {
		servers, _, _ := client.Servers(ctx, api.ReadOptions{})
		return namesOf(servers, func(server structs.Server) string { return server.Name })
	}},
	"TOKEN": {check: checkNotSecret, known: func(ctx context.Context, client *api.Client, _ string) []string {
		tokens, _, _ := client.Tokens(ctx, structs.TokenQuery{}, onePage)
		return namesOf(tokens, func(token structs.Token) string { return token.Name })
	}},
}

func errorOf[T any](parse parser[T]) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

func nameOf(kind string) func(string) error {
	return func(text string) error { return structs.ValidateName(kind, text) }
}

func memberNameOf(kind string) func(string) error {
	return func(text string) error { return structs.ValidateMemberName(kind, text) }
}

func namesOf[T any](things []T, name func(T) string) []string {
	names := make([]string, len(things))
	for i, thing := range things {
		names[i] = name(thing)
	}
	return names
}

// suggestNames adds to an answer of "not found" the names that the command line may have meant.
func suggestNames(ctx context.Context, cmd *cli.Command, client *api.Client, notFound error) error {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	values := flagValues(cmd)
	if cmd.Name != "create" && cmd.Name != "put" { // Their argument need not exist.
		values = append(argumentValues(cmd), values...)
	}

	lists := map[string][]string{}
	for _, value := range values {
		kind, named := nouns[value.word]
		if !named {
			continue
		}

		entitlement, name := "", value.text
		if kind.scoped {
			entitlement, name, _ = splitName(value.text) // It has been checked.
		}
		if _, read := lists[value.word]; !read {
			lists[value.word] = kind.known(ctx, client, entitlement)
		}

		if nearest := structs.Nearest(name, lists[value.word]); nearest != "" && !slices.Contains(lists[value.word], name) {
			return fmt.Errorf("%w; did you mean %s %s?", notFound, strings.ToLower(value.word), path.Join(entitlement, nearest))
		}
	}
	return notFound
}
