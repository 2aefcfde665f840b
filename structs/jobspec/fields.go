package jobspec

import "github.com/twine/twine/structs"

// jobFields says what a job block may hold, and where each part goes. The names
// are those of the job's JSON, by which a problem is traced back to its line.
func jobFields(job *structs.Job) []field {
	return []field{
		attribute("entitlement", &job.Entitlement, nonZero(text)),
		attribute("type", &job.Type, nonZero(word[structs.JobType])),
		attribute("scope", &job.Scope, nonZero(word[structs.JobScope])),
		attribute("count", &job.Count, pointer(wholeNumber)),
		attribute("priority", &job.Priority, pointer(wholeNumber)),
		attribute("borrow", &job.Borrow, boolean),
		attribute("gang", &job.Gang, boolean),
		attribute("opportunistic", &job.Opportunistic, boolean),
		attribute("image", &job.Image, nonZero(text)),
		attribute("command", &job.Command, command),
		attribute("args", &job.Args, arguments),
		attribute("env", &job.Env, environment),
		attribute("env_files", &job.EnvFiles, texts(`["app.env"]`)),
		attribute("work_dir", &job.WorkDir, argument),
		attribute("secret_env", &job.SecretEnv, mapOf(`{ PGPASSWORD = "db-password" }`, text)),
		attribute("secret_files", &job.SecretFiles, mapOf(`{ "tls/key.pem" = "tls-key" }`, text)),
		attribute("registry_login", &job.RegistryLogin, nonZero(text)),
		attribute("after", &job.After, texts(`["migrate"]`)),
		attribute("user", &job.User, text),
		attribute("delegate", &job.Delegate, boolean),
		attribute("stop_delay", &job.StopDelay, pointer(duration)),
		attribute("stop_signal", &job.StopSignal, nonZero(text)),
		attribute("stop_timeout", &job.StopTimeout, pointer(duration)),
		attribute("retries", &job.Retries, pointer(wholeNumber)),
		attribute("time_limit", &job.TimeLimit, duration),
		attribute("lease", &job.Lease, nonZero(duration)),
		attribute("require", &job.Require, requirements),
		attribute("prefer", &job.Prefer, preferences),

		blocks("spread", "spread", &job.Spread, spreadFields),
		namedBlocks("near", "near", &job.Near, affinityFields),
		namedBlocks("apart", "apart", &job.Apart, affinityFields),
		optionalBlock("interference", &job.Interference, interferenceFields),
		optionalBlock("scheduler", &job.Scheduler, schedulerFields),
		namedBlocks("port", "ports", &job.Ports, portFields),
		blocks("check", "checks", &job.Checks, checkFields),
		namedBlocks("init", "init", &job.Init, processFields),
		namedBlocks("sidecar", "sidecars", &job.Sidecars, processFields),
		namedBlocks("artifact", "artifacts", &job.Artifacts, artifactFields),
		namedBlocks("template", "templates", &job.Templates, templateFields),
		namedBlocks("volume", "volumes", &job.Volumes, volumeFields),
		optionalBlock("schedule", &job.Schedule, scheduleFields),
		block("container", &job.Container, containerFields),
		optionalBlock("api_identity", &job.APIIdentity, identityFields),
		block("resources", &job.Resources, resourceFields),
		block("restart", &job.Restart, restartFields),
		block("logs", &job.Logs, logFields),
		block("disruption", &job.Disruption, disruptionFields),
		optionalBlock("task_control", &job.TaskControl, taskControlFields),
		block("update", &job.Update, updateFields),
		optionalBlock("autoscale", &job.Autoscale, autoscaleFields),
		optionalBlock("rightsize", &job.Rightsize, rightsizeFields),
		optionalBlock("before_rollout", &job.BeforeRollout, stepFields),
	}
}

func portFields(port *structs.Port, name string) []field {
	port.Name = name
	return []field{
		attribute("static", &port.Static, nonZero(wholeNumber)),
		attribute("to", &port.To, nonZero(wholeNumber)),
		attribute("tags", &port.Tags, texts(`["metrics"]`)),
	}
}

func checkFields(check *structs.Check) []field {
	return []field{
		attribute("port", &check.Port, nonZero(text)),
		attribute("path", &check.Path, nonZero(text)),
		attribute("grpc", &check.GRPC, boolean),
		attribute("grpc_service", &check.GRPCService, text),
		attribute("tls", &check.TLS, boolean),
		attribute("server_name", &check.ServerName, text),
		attribute("command", &check.Command, command),
		attribute("interval", &check.Interval, nonZero(duration)),
		attribute("timeout", &check.Timeout, nonZero(duration)),
		attribute("failures", &check.Failures, nonZero(wholeNumber)),
		attribute("restart_after", &check.RestartAfter, duration),
		attribute("start_grace", &check.StartGrace, duration),
	}
}

func restartFields(restart *structs.Restart) []field {
	return []field{
		attribute("attempts", &restart.Attempts, pointer(wholeNumber)),
		attribute("delay", &restart.Delay, nonZero(duration)),
		attribute("max_delay", &restart.MaxDelay, nonZero(duration)),
	}
}

func identityFields(identity *structs.APIIdentity) []field {
	return []field{attribute("role", &identity.Role, nonZero(word[structs.Role]))}
}

func logFields(logs *structs.LogLimits) []field {
	return []field{attribute("max_size", &logs.MaxSize, nonZero(size))}
}

func disruptionFields(disruption *structs.Disruption) []field {
	return []field{attribute("max_unavailable", &disruption.MaxUnavailable, budget)}
}

func taskControlFields(control *structs.TaskControl) []field {
	return []field{
		attribute("command", &control.Command, command),
		attribute("url", &control.URL, text),
		attribute("job", &control.Job, text),
		attribute("port", &control.Port, text),
		attribute("path", &control.Path, text),
		attribute("timeout", &control.Timeout, nonZero(duration)),
		attribute("max_delay", &control.MaxDelay, nonZero(duration)),
		attribute("on_deadline", &control.OnDeadline, nonZero(word[structs.OnDeadline])),
	}
}

func schedulerFields(scheduler *structs.JobScheduler) []field {
	return []field{
		attribute("name", &scheduler.Name, nonZero(text)),
		attribute("fallback", &scheduler.Fallback, nonZero(text)),
		attribute("fallback_after", &scheduler.FallbackAfter, pointer(duration)),
	}
}

func stepFields(step *structs.Step) []field {
	return []field{
		attribute("command", &step.Command, command),
		attribute("time_limit", &step.TimeLimit, nonZero(duration)),
		attribute("retries", &step.Retries, wholeNumber),
		optionalBlock("resources", &step.Resources, resourceFields),
	}
}

func updateFields(update *structs.Update) []field {
	return []field{
		attribute("min_healthy", &update.MinHealthy, pointer(duration)),
		attribute("deadline", &update.Deadline, nonZero(duration)),
		attribute("auto_revert", &update.AutoRevert, pointer(boolean)),
		attribute("canary", &update.Canary, wholeNumber),
		attribute("auto_promote", &update.AutoPromote, boolean),
		attribute("start_first", &update.StartFirst, boolean),
	}
}
