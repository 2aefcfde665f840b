package compose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// defaultMemory is the limit of a service that has none. Common databases do not start within Twine's own default.
const defaultMemory = "512MiB"

// count returns "" for one task, and for a system job.
func (s *service) count() string {
	count := cmp.Or(s.deploy.Text("replicas"), s.block.Text("scale"))
	if count == "1" || s.out.Type == structs.JobSystem {
		return ""
	}
	return count
}

func (s *service) translateDeploy() {
	s.out.Count = s.count()
	s.translateResources()
	s.translateRestart()
	s.translatePlacement(s.deploy.Get("placement"))
	if s.out.Type != structs.JobBatch {
		s.translateUpdate(s.deploy.Get("update_config"))
	}
}

func (s *service) translateResources() {
	resources := s.deploy.Get("resources")
	limits, reserved := resources.Get("limits"), resources.Get("reservations")

	block := s.out.Settings.One("resources").Set("cpu", draft.Bare(reserved.Text("cpus")))
	block.Set("cpu_max", draft.Bare(cmp.Or(limits.Text("cpus"), s.block.Text("cpus"))))

	memory := cmp.Or(limits.Text("memory"), s.block.Text("mem_limit"))
	if memory == "" {
		memory = cmp.Or(reserved.Text("memory"), s.block.Text("mem_reservation"), defaultMemory)
		s.out.Note(s.block.Line, "the service had no limit on memory, and a task must: raise memory if it needs more than %s", draft.Size(memory))
	}
	block.Set("memory", draft.Quote(draft.Size(memory)))

	for _, device := range append(reserved.All("devices"), s.block.All("gpus")...) {
		count := device.Text("count")
		if device.Has("capabilities") && !slices.Contains(device.Texts("capabilities"), "gpu") {
			device.Skip()
			s.out.Note(device.Line, "the device is left out: count it in resources.custom, and name its path in container.devices")
			continue
		}

		if count == "" || count == "-1" {
			count = "1"
			s.out.Note(device.Line, "the task gets one GPU, and not all of the machine's: raise gpu for more")
		}
		block.Set("gpu", draft.Bare(count))
	}
}

func (s *service) translateRestart() {
	policy := s.deploy.Get("restart_policy")
	condition, attempts, _ := strings.Cut(cmp.Or(policy.Fixed("condition"), s.block.Fixed("restart")), ":")
	attempts = cmp.Or(policy.Text("max_attempts"), attempts)
	never := condition == "no" || condition == "none"

	if s.out.Type == structs.JobBatch {
		if s.out.Retries = attempts; never || condition == "" {
			s.out.Retries = "0"
		}
		return
	}

	if never || condition == "on-failure" {
		s.out.Note(s.block.LineOf("restart"), `a service's task is restarted however it exits: for work that ends, set type = "batch"`)
	}
	s.out.Settings.One("restart").Set("attempts", draft.Bare(attempts))
	if delay := policy.Text("delay"); delay != "0s" {
		s.out.Settings.One("restart").Set("delay", draft.Quote(delay)).Set("max_delay", draft.Quote(delay))
	}
}

func (s *service) translateUpdate(config *tree.Node) {
	if parallel := config.Text("parallelism"); parallel == "0" {
		s.out.Settings.One("disruption").Set("max_unavailable", `"100%"`)
	} else {
		s.out.Settings.One("disruption").Set("max_unavailable", draft.Bare(parallel))
	}

	update := s.out.Settings.One("update").Set("min_healthy", draft.Quote(cmp.Or(config.Text("monitor"), config.Text("delay"))))
	switch action := config.Fixed("failure_action"); action {
	case "continue":
		s.out.Note(config.LineOf("failure_action"), "a rollout that fails halts: mend the job, and run it again")
		fallthrough
	case "pause":
		update.Set("auto_revert", "false")
	}
	if !s.out.HasVolumes() && s.out.Type == structs.JobService {
		update.Set("start_first", draft.True(config.Fixed("order") == "start-first"))
	}
}

var constraintPattern = regexp.MustCompile(`^\s*node\.(hostname|labels\.[\w./-]+)\s*(==|!=)\s*([\w./-]+)\s*$`)

func (s *service) translatePlacement(placement *tree.Node) {
	for _, constraint := range placement.Items("constraints") {
		match := constraintPattern.FindStringSubmatch(constraint.Value)
		if match == nil {
			s.out.Note(constraint.Line, "%s is left out: label the machines that meet it, and name the label in require", constraint.Value)
			continue
		}

		fact := "name"
		if label, is := strings.CutPrefix(match[1], "labels."); is {
			fact = "labels['" + label + "']"
		}
		s.out.Require = append(s.out.Require, fact+" "+match[2]+" '"+match[3]+"'")
	}

	if s.out.Type == structs.JobSystem {
		return
	}
	for _, preference := range placement.All("preferences") {
		s.out.Settings.Add("spread", "").Set("by", draft.Quote(strings.TrimPrefix(preference.Text("spread"), "node.")))
	}
	if most := placement.Text("max_replicas_per_node"); most != "" {
		s.out.Settings.Add("spread", "").Set("by", `"machine"`).Set("max_per", draft.Bare(most))
	}
}
