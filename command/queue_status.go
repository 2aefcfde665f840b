package command

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func queueListCommand() *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "List the queues of every entitlement",
		Description: describe("", "twine queue list", "twine queue list -entitlement default -json"),
		Flags:       []cli.Flag{filterFlag("entitlement"), jsonFlag()},
		Action: connected(func(ctx context.Context, cmd *cli.Command, client *api.Client, out *console) error {
			queues, err := client.AllQueues(ctx, cmd.String("entitlement"))
			if err != nil {
				return err
			}

			columns, now := newTable("NAME", "ENTITLEMENT", "DISPATCHER", "WORKERS", "OPPORTUNISTIC", "AGE"), time.Now()
			return printList(out, queues, columns, func(q structs.QueueSummary) []any {
				return []any{q.Name, q.Entitlement, q.Dispatcher, q.Workers, unlessZero(q.Opportunistic), age(q.CreatedAt, now)}
			}, "OPPORTUNISTIC")
		}),
	}
}

// expectedIn says after a lead how far off a time is, or nothing for no time.
func expectedIn(lead string, when time.Time) string {
	if when.IsZero() {
		return ""
	}
	return strings.TrimPrefix(fmt.Sprintf("%s in %s", lead, roughly(time.Until(when))), " ")
}

func describeItems(counts structs.ItemCounts) string {
	var parts []string
	numbers := []int{counts.Waiting, counts.Running, counts.Succeeded, counts.Failed, counts.Cancelled}
	for i, state := range structs.ItemStates() {
		if numbers[i] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", numbers[i], state))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func queueStatusCommand() *cli.Command {
	return &cli.Command{
		Name:        "status",
		Usage:       "Show a queue's workers, users and batches, and the expected wait",
		ArgsUsage:   "QUEUE",
		Description: describe("", "twine queue status q", "twine queue status q -json"),
		Flags:       []cli.Flag{jsonFlag()},
		Action:      onQueue(func(ctx context.Context, q *queueCall) error { return q.status(ctx) }),
	}
}

func (q *queueCall) status(ctx context.Context) error {
	status, err := q.client.QueueStatus(ctx, q.id)
	if err != nil {
		return err
	}
	if q.out.json {
		return q.out.printJSON(status)
	}

	spec, fields := status.Spec, &table{}
	fields.add("Queue", q.id)
	fields.add("Policy", spec.Policy)
	fields.add("Workers", fmt.Sprintf("%d to %d, each with %s CPU and %s",
		spec.MinWorkers, spec.MaxWorkers, spec.WorkerCPU, spec.WorkerMemory))
	fields.add("Items", describeItems(status.Items))
	err = q.out.printTable(fields)

	pools, users := poolTables(status.Pools)
	for _, rows := range []*table{pools, users, batchTable(status.Batches)} {
		if err == nil && len(*rows) > 1 {
			q.out.say("")
			err = q.out.printTable(rows)
		}
	}
	q.out.warnOf(status.Warnings)
	return err
}

func poolTables(all []structs.QueuePool) (pools, users *table) {
	pools = newTable("JOB", "READY", "WANTED", "RUNNING", "WAITING", "EXPECTED-WAIT")
	users = newTable("USER", "JOB", "WEIGHT", "GUARANTEE", "SHARE", "RUNNING", "WAITING")
	for _, pool := range all {
		var wait any = "unknown"
		if pool.ExpectedWait != nil {
			wait = roughly(pool.ExpectedWait.Std())
		}
		pools.add(pool.Job, pool.Workers, pool.Wanted, pool.Running, pool.Waiting, wait)

		for _, user := range pool.Users {
			users.add(user.Name, pool.Job, user.Weight, onlyIf(user.GuaranteePercent > 0, fmt.Sprintf("%d%%", user.GuaranteePercent)),
				fmt.Sprintf("%.0f%%", 100*user.DominantShare), user.Running, user.Waiting)
		}
	}
	return pools, users
}

func batchTable(batches []structs.Batch) *table {
	rows := newTable("BATCH", "USER", "ITEMS", "STARTS", "ENDS", "DEADLINE", "LATE")
	for _, batch := range batches {
		rows.add(batch.Name, batch.User, describeItems(batch.Items), expectedIn("", batch.ExpectedStart), expectedIn("", batch.ExpectedEnd),
			expectedIn("", batch.Deadline), batch.Late)
	}
	rows.dropIfEmpty("STARTS", "DEADLINE", "LATE")
	return rows
}
