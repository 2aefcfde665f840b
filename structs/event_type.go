package structs

import (
	"slices"
	"strings"
)

// EventTypes are all the values of Event.Type.
var EventTypes = []string{
	"cluster.founded", "cluster.restored", "cluster.resumed", "cluster.upgraded",
	"server.joined", "server.updated", "server.removed",
	"entitlement.created", "entitlement.updated", "entitlement.deleted",
	"entitlement.migrating", "entitlement.migrated", "entitlement.stayed", "shard.created", "shard.reseated", "shard.deleted",
	"machine.joined", "machine.updated", "machine.down", "machine.up", "machine.resumed",
	"machine.granted", "machine.recalled", "machine.swapped", "machine.released", "machine.omitted",
	"machine.cordoned", "machine.draining", "machine.drained", "machine.undrained", "machine.removed",
	"machine.unhealthy", "machine.healthy", "machine.rebooting", "machine.switched", "machine.failed", "machine.drifted",
	"profile.created", "profile.updated", "profile.completed", "profile.halted", "profile.paused", "profile.deleted",
	"maintenance.scheduled", "maintenance.preparing", "maintenance.started", "maintenance.ended", "maintenance.completed",
	"maintenance.cancelled",
	"job.created", "job.updated", "job.scaled", "job.restarted", "job.reverted", "job.stopped", "job.forced", "job.deleted",
	"job.stops_first", "job.launched", "job.skipped",
	"job.moving", "job.moved", "job.stayed", "job.inferred",
	"job.autoscaled", "job.holding", "job.rightsized",
	"controller.failed", "controller.overdue",
	"scheduler.registered", "scheduler.resigned", "scheduler.lapsed", "job.fell_back", "task.reserved",
	"rollout.completed", "rollout.halted", "rollout.reverted", "rollout.pinned", "rollout.prepared", "rollout.paused", "rollout.promoted",
	"task.placed", "task.started", "task.healthy", "task.unhealthy", "task.stopping", "task.forced", "task.stopped",
	"task.succeeded", "task.failed", "task.lost", "task.lease_ended", "task.unkillable", "task.entered", "task.forwarded", "task.omitted",
	"task.template_failed", "task.adopted",
	"job.suspended", "job.resumed", "task.suspended", "task.resumed", "task.evicted",
	"token.created", "token.revoked", "oidc.updated", "oidc.deleted",
	"key.staged", "key.rotated", "key.retired",
	"secret.created", "secret.updated", "secret.deleted",
	"power.updated", "power.deleted", "power.capped", "power.released", "power.exceeded", "rebalance.suggested",
	"volume.created", "volume.missing", "volume.found", "volume.abandoned", "volume.deleting", "volume.deleted",
	"event.missed",
}

// ValidateEventFilter refuses an EventQuery.Type that no event could ever match.
func ValidateEventFilter(filter string) error {
	wanted, _, _ := strings.Cut(filter, ".")

	var nouns, ofNoun []string
	for _, kind := range EventTypes {
		noun, _, _ := strings.Cut(kind, ".")
		if !slices.Contains(nouns, noun) {
			nouns = append(nouns, noun)
		}
		if noun == wanted {
			ofNoun = append(ofNoun, kind)
		}
	}

	known := slices.Concat(EventTypes, nouns)
	if filter == "" || slices.Contains(known, filter) {
		return nil
	}

	hint := DidYouMean(filter, known)
	switch {
	case hint != "":
	case len(ofNoun) > 0:
		hint = "; there are " + strings.Join(ofNoun, ", ")
	default:
		hint = "; give NOUN.VERB or one of the nouns " + strings.Join(nouns, ", ")
	}
	return invalid("there is no event type %s%s", quote(filter), hint)
}
