// Package checkup says what in a cluster needs attention. It judges a server's own copy of the state and
// what the other servers say of themselves, so it needs no leader. It changes nothing, and knows nothing of HTTP.
package checkup

import "github.com/twine/twine/structs"

// Kind is a type of finding.
type Kind struct {
	Type     string
	Severity structs.Severity

	// subject is the kind of its subjects.
	subject         string
	message, advice string
}

// Kinds has every type, in the order in which findings of one severity are listed.
var Kinds []*Kind

func kind(name string, severity structs.Severity, subject, message, advice string) *Kind {
	k := &Kind{Type: name, Severity: severity, subject: subject, message: message, advice: advice}
	Kinds = append(Kinds, k)
	return k
}

const (
	critical = structs.SeverityCritical
	warning  = structs.SeverityWarning
	notice   = structs.SeverityNotice
)

var (
	noLeader = kind("no-leader", critical, "group", "A group has no leader, so it takes no writes and replaces no task",
		"Start its servers, or mend the network between them. Tasks go on meanwhile.")
	noTolerance = kind("no-tolerance", warning, "group", "A group would lose its majority with one more server",
		"Bring back the servers that are away, or join more until three vote. Restart none meanwhile.")
	oneServer = kind("one-server", notice, "server", "The cluster has one server, and stops deciding without it",
		`For production, join two more with "twine agent -server -join".`)
	serverAway = kind("server-away", warning, "server", "A server does not answer",
		`Start it, or mend its network. If it is gone for good, run "twine server remove NAME" and join another.`)
	serverLagging = kind("server-lagging", warning, "server", "A server is behind the others",
		"If it has just started, wait. Otherwise look at its disk, its load and its log.")
	diskFull = kind("server-disk-full", critical, "server", "A server's disk is nearly full, and it exits when a write fails",
		"Make room now, but delete nothing in the data dir.")
	diskLow = kind("server-disk-low", warning, "server", "A server's disk has little room",
		"Make room or grow the file system, but delete nothing in the data dir.")
	clockSkew = kind("clock-skew", warning, "server", "The servers' clocks differ",
		"Check that NTP runs on every server.")
	keyMissing = kind("secret-key-missing", warning, "server", "A server lacks the key of the secrets",
		"It asks the other servers for it. Start one that has it.")
	mixedVersions = kind("mixed-versions", notice, "version", "Members run different versions",
		"Finish the upgrade: servers first, and then agents.")
	notFinalized = kind("upgrade-not-finalized", notice, "cluster", "The servers are upgraded, and the feature level is not raised",
		`Once you will not go back, run "twine operator upgrade finalize".`)
	restoreHeld = kind("restore-held", critical, "cluster", "The cluster was restored, and starts and stops nothing until it is resumed",
		`See what would change with "twine operator resume -dry-run", and then resume it.`)
	backupOld = kind("backup-old", warning, "server", "A server has saved no snapshot for too long",
		`Its log says why. Meanwhile, run "twine operator snapshot save FILE".`)
	noBackups = kind("no-backups", notice, "cluster", "No server takes snapshots",
		`Give the servers a -snapshot-interval, unless something else runs "twine operator snapshot save".`)
	certificateExpiring = kind("certificate-expiring", warning, "server", "A certificate is near its end",
		`Replace the files of -api-cert, or run "twine operator key rotate ca". For a server's own, see its log.`)

	replacementsPaused = kind("replacements-paused", critical, "machine", "Many machines vanished at once, so their tasks are not replaced",
		`Look for a fault in the network. If they are really gone, run "twine operator resume".`)
	machinesDown = kind("machines-down", warning, "machine", "Machines are down",
		`Start their agents, or run "twine machine remove NAME" for those that are gone for good.`)
	machinesUnhealthy = kind("machines-unhealthy", warning, "machine", "Machines fail a health check",
		`"twine machine status NAME" says why.`)
	switchFailed = kind("switch-failed", warning, "machine", "Machines have failed to take a host profile",
		`"twine machine status NAME" says why.`)
	drainStuck = kind("drain-stuck", warning, "machine", "A drain does not end",
		`"twine machine status NAME" says what keeps each task there.`)
	handoffStuck = kind("handoff-stuck", warning, "machine", "A machine that was recalled has not reached its next owner",
		`"twine machine status NAME" shows the tasks that have yet to exit.`)
	migrationStuck = kind("migration-stuck", warning, "entitlement", "A migration does not end",
		"Check that both shards have a leader. Migrating it to the shard that it is in calls the move off.")
	profileStopped = kind("profile-stopped", warning, "profile", "A host profile is halted or paused",
		`"twine profile status NAME" has the failures. Mend it and apply it again, or revert it.`)
	powerOver = kind("power-over-limit", critical, "power_domain", "A power domain draws more than its limit",
		`See "twine power status". If capping does not bring it down, stop or move load there.`)
	powerCapped = kind("power-capped", notice, "power_domain", "Tasks are slowed to keep a power domain within its limit",
		"If that lasts, lower the domain's overcommit, or move load out of it.")

	serviceDown = kind("service-down", warning, "job", "A service has no healthy task",
		`See "twine job status JOB" and "twine job logs JOB".`)
	autoscaleHolding = kind("autoscale-holding", warning, "job", "An autoscaled job does not follow its load",
		`See "twine job autoscale JOB". Mend the metric that is missing, or raise max or the quota.`)
	tasksFailing = kind("tasks-failing", warning, "job", "Tasks keep failing",
		`"twine job status JOB" shows how they ended.`)
	tasksWaiting = kind("tasks-waiting", warning, "job", "Tasks wait for a machine",
		`"twine job explain JOB" says why, and what would make them fit.`)
	tasksUnkillable = kind("tasks-unkillable", warning, "job", "A process outlives SIGKILL",
		"Look on its machine for a hung mount or device, or reboot that.")
	rolloutHalted = kind("rollout-halted", warning, "job", "A rollout is halted",
		`"twine job status JOB" says why. Run a mended file, or "twine job revert JOB".`)
	rolloutSlow = kind("rollout-slow", notice, "job", "A rollout has run for long",
		`"twine job status JOB" says what it waits for.`)
	rolloutPaused = kind("rollout-paused", notice, "job", "Canaries await promotion",
		`Run "twine job promote JOB" or "twine job revert JOB".`)
	stopsBlocked = kind("stops-blocked", warning, "job", "Tasks that are to stop are held at the gate",
		`"twine job status JOB" says whether its budget or its controller holds them.`)
	controllerFailing = kind("controller-failing", warning, "job", "A TaskControl controller does not answer",
		`"twine job status JOB" has the error. Mend the controller before max_delay ends.`)
	launchFailed = kind("launch-failed", warning, "job", "The last launch of a scheduled job failed",
		`See "twine job status JOB" and "twine job logs JOB".`)
	volumesLost = kind("volumes-lost", warning, "job", "Volumes are missing, or on a machine that is down",
		`See "twine volume list". Bring the machine or the directory back; deleting a volume gives up its data.`)
)
