# A service of four tasks that share 24 data shards, and their manager.
# ../../docs/schedulers.md says how to run it.

variable "program" {}
variable "release" { default = "1" }

job "shard-manager" {
  command = [var.program, "-manage", "store", "-shards", "24"]

  api_identity { role = "deployer" }
  resources { memory = "64MiB" }
  port "http" {}
  check { port = "http" }
}

job "store" {
  count   = 4
  command = [var.program]
  env     = { RELEASE = var.release }

  # The manager has moved a task's clients before it approves its stop.
  stop_delay = "0s"

  resources { memory = "64MiB" }
  port "http" {}
  check { port = "http" }
  disruption { max_unavailable = 1 }

  scheduler { name = "shard-manager" }
  task_control {
    job  = "shard-manager"
    port = "http"
    path = "/control"
  }
}
