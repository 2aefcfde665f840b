package nomad

import (
	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
)

const (
	oneBudget     = "disruption.max_unavailable and update.min_healthy pace drains and updates alike"
	mainOnly      = "the main process's setting holds for the whole task"
	noPropagation = "do not count on later mounts passing between the container and the machine; make them before the task starts"
	noBatchUse    = "it does not apply to this type of job"
	fixedBackOff  = "a task that keeps failing is always placed anew, after a wait that doubles; a batch job has retries"
	fileMode      = "a template is read-only and the task's user's; run a script through its interpreter, or copy it in an init step"
)

// guide says what to do without each field that has no counterpart.
var guide = tree.Guide{
	Advice: map[string]draft.Advice{
		"region":        `one cluster spans its regions; to keep to one, add "region == 'NAME'" to require`,
		"multiregion":   `one cluster spans its regions; use spread { by = "region" }`,
		"all_at_once":   "gang = true places all tasks or none",
		"parameterized": "nothing is dispatched; give the values with -var, and run the job again under a new name or with job restart",
		"meta.*":        "jobs carry no metadata; put it into env if the task reads NOMAD_META_ of it",
		"vault":         "the look-ups in templates are now secrets; a program that calls Vault itself needs its own login",
		"consul":        "a job with a port is a service, with no registry",
		"identity":      "an api_identity block gives the task a token for Twine's API",
		"ui":            "the web pages show no links or descriptions of a job",
		"periodic":      "only a batch job has a schedule",
		"scaling":       "a service's autoscale block needs a target for cpu, memory or a metric; for a task's requests, see rightsize",
		"policy.*":      "autoscale watches the load all the time, and has only targets and shrink_after",
		"migrate":       oneBudget, "migrate.*": oneBudget,
		"service.meta": "it belongs in a port's tags, so give the service a port",
		"update":       noBatchUse, "check": noBatchUse, "check_restart": noBatchUse, "affinity": noBatchUse, "spread": noBatchUse,
		"progress_deadline": "update.deadline holds for each new task, and the first to miss it halts the rollout",
		"health_check":      "a task is healthy when its checks pass, or while it runs if it has none",
		"reschedule":        fixedBackOff, "reschedule.*": fixedBackOff,
		"restart": mainOnly, "kill_timeout": mainOnly, "kill_signal": mainOnly, "shutdown_delay": mainOnly, "logs": mainOnly,
		"readonly_rootfs":  mainOnly,
		"auth":             "only the job's own image has a registry_login; give the agents a login for the others",
		"restart.interval": "attempts counts failures in a row, and a minute of health clears them",
		"restart.*":        "a batch job's failed task is placed anew, up to retries times",
		"ephemeral_disk":   "a task's directory has no limit, and goes when the task is replaced; for data that stays, add a volume",
		"disconnect":       "a lost machine's tasks are replaced; a lease keeps two from overlapping",
		"spread.target":    "each domain gets an equal part; for unequal ones, use prefer or a job for each",
		"spread.weight":    "spread blocks count in the order in which they are written",
		"host_network":     "a port is open on the machine's addresses; restrict it with a firewall",
		"network.mode":     "a task has a network of its own when it has an image, and a port with to",
		"dns":              tree.OwnResolver, "dns_servers": tree.OwnResolver,
		"dns_search_domains": tree.OwnResolver, "dns_options": tree.OwnResolver,
		"hostname":     "have the program read $TWINE_JOB and $TWINE_TASK_INDEX",
		"connect":      "there is no service mesh; call other jobs by their DNS names, not on localhost, and bring your own TLS",
		"tags":         "tags belong to a port, so give the service one",
		"canary_tags":  "a canary has the same tags as the other tasks",
		"address":      "a service is at its machine's address",
		"address_mode": "a service and its checks are at the machine's address and port",
		"check.*":      "a check is a plain GET, a gRPC health call or a connection; for more, give it a command",
		"volume":       "no task mounts it", "volume.*": "a volume is a directory on the task's machine",
		"csi_plugin":       "Twine has no storage plugins; mount network storage on the machines, and use a mount block",
		"dispatch_payload": "nothing is dispatched; give the payload as a template or an artifact",
		"action":           "run the command with twine job exec",
		"perms":            fileMode, "uid": fileMode, "gid": fileMode,
		"wait":       "a template is rendered as soon as an input changes",
		"splay":      "restarts are paced by disruption.max_unavailable",
		"artifact.*": "an artifact is a plain GET; put what the server needs into the URL",
		"options.*":  "an artifact is a plain GET; put what the server needs into the URL",
		"labels":     "containers carry no labels; Traefik's go into a port's tags",
		"logging":    "Twine keeps the output, for twine job logs; ship it with a fleet job",
		"sysctl":     "set it in the entitlement's profile",

		"load":               `name the file on each machine, as image = "docker-archive:/PATH"`,
		"interactive":        "a task has no input; use twine job exec",
		"image_pull_timeout": "update.deadline bounds a pull",
		"network_mode":       "a task's processes share one network",
		"cni":                "Twine sets up a container's network itself; reach other jobs by DNS",
		"stop":               "a job that is run is started; use twine job stop",
		"bind_options":       noPropagation, "propagation_mode": noPropagation,
		"propagation": noPropagation,
	},

	Same: map[string][]string{
		"region": {"global"}, "all_at_once": {"false"}, "health_check": {"checks"},
		"provider": {"consul", "nomad"}, "address_mode": {"auto", "host"}, "on_update": {"require_healthy"}, "cluster": {"default"},
		"host_network": {"default"}, "network.mode": {"host"}, "ignore_warnings": {"false", "true"}, "method": {"GET"},
		"scaling.type": {"horizontal"}, "protocol": {"http"},
		"unlimited": {"true"}, "delay_function": {"exponential"}, "restart.mode": {"fail"}, "render_templates": {"false"},
		"force_pull": {"true", "false"}, "auth_soft_fail": {"true", "false"}, "network_mode": {"bridge"},
		"interactive": {"false"}, "tty": {"false"}, "init": {"false"}, "sticky": {"false"}, "ephemeral_disk.migrate": {"false"},
		"perms": {"644", "0644", "444", "0444"}, "error_on_missing_key": {"true", "false"}, "per_alloc": {"true"},
		"attachment_mode": {"file-system"}, "propagation_mode": {"private"}, "propagation": {"rprivate", "private"},
		"logs.disabled": {"false"}, "logs.enabled": {"true"}, "meta": {""}, "env": {""}, "resources": {""},
	},
}
