package compose

import (
	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
)

const (
	byJobName  = "others find the job by its own name, so have them use that"
	renamed    = "the other jobs' URLs now have the job's own name; change any other place that has this one"
	noNetworks = "all jobs can reach each other's ports; keep them apart with a firewall"
	oneMemory  = "resources.memory is both the limit and what is reserved"
)

// guide says what to do without each field that has no counterpart.
var guide = tree.Guide{
	Advice: map[string]draft.Advice{
		"container_name": renamed, "hostname": renamed, "links": byJobName, "external_links": byJobName, "domainname": byJobName,
		"dns": tree.OwnResolver, "dns_search": tree.OwnResolver, "dns_opt": tree.OwnResolver,
		"networks":        noNetworks,
		"mem_reservation": oneMemory, "reservations.memory": oneMemory, "memswap_limit": oneMemory,
		"host_ip":  "the port is open on all of the machine's addresses; keep others out with a firewall",
		"profiles": "every job of the file is run; move this one to a file of its own",
		"labels":   "containers carry no labels; put what Prometheus needs into a port's tags",
		"labels.*": "containers carry no labels; put what Prometheus needs into a port's tags",
		"logging":  "Twine keeps the output, for twine job logs; logs.max_size bounds it",
		"sysctls":  "set them in the entitlement's profile",

		"stdin_open":   "a task has no input; use twine job exec",
		"healthcheck":  "a batch job has no checks; time_limit ends a task that hangs",
		"volumes_from": "jobs share no volumes; mount one directory of the machine in both, or make one a sidecar of the other",
		"volumes":      "no service mounts them",
		"external":     "Twine makes the volume anew; copy the data into it, or mount its directory",
		"driver":       "a volume is a directory on the task's machine; mount other storage there, and use a mount block",
		"driver_opts":  "a volume is a directory on the task's machine; mount other storage there, and use a mount block",
		"read_only":    "a volume is writable; use a mount block for files that must not change",
		"restart":      "a job is not restarted with another; a template that reads the other's endpoints does that",
		"order":        "a job with a volume, or a system job, stops a task before it starts the next",
		"develop":      "nothing watches files; push the image, and run the job again",
		"pre_start":    "give the job an init block", "post_start": "give the job a sidecar block",
		"pre_stop": "do its work in the program's handler of the stop signal",
	},

	Same: map[string][]string{
		"protocol": {"tcp", "udp"}, "ports.mode": {"ingress", "host"}, "host_ip": {"0.0.0.0"}, "create_host_path": {"true"},
		"bind": {""}, "volume": {""}, "networks": {""}, "ipam": {""}, "default.name": {"imported_default"}, "placement": {""}, "resources": {""},
		"permissions": {"rwm"}, "pull_policy": {"always", "missing", "if_not_present"}, "driver": {"local", "nvidia"},
		"order": {"stop-first"}, "security_opt.": {"no-new-privileges", "no-new-privileges:true", "no-new-privileges=true"}, "init": {"false"},
	},
}
