# The data-locality scheduler as a job, and a batch job that it places.
# ../../docs/schedulers.md says how to run it.

variable "program" {}
variable "patience" { default = "10s" }

job "locality" {
  command = [var.program, "-patience", var.patience]

  api_identity { role = "deployer" }
  resources { memory = "64MiB" }
}

job "scan" {
  type    = "batch"
  count   = 4
  command = ["/bin/sh", "-c", "echo block $TWINE_TASK_INDEX of $DATASET, on $TWINE_MACHINE"]
  env     = { DATASET = "logs" }

  resources { memory = "32MiB" }
  scheduler {
    name           = "locality"
    fallback       = "built-in"
    fallback_after = "5m"
  }
}
