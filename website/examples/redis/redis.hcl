# Redis with a primary and two replicas, and its controller. README.md says how to run it.

variable "program" {}
variable "password" {}
variable "release" { default = "1" }

job "redis-controller" {
  command = [var.program, "-job", "redis"]
  env     = { REDISCLI_AUTH = var.password }

  api_identity {}
  resources { memory = "64MiB" }
  port "http" {}
  check { port = "http" }
}

job "redis" {
  count = 3

  # Each starts as a replica of itself, and so takes no write until the controller has given it a role.
  command = ["/bin/sh", "-c", <<-END
    exec redis-server --bind "$TWINE_IP" --port ${port.redis} --save "" \
      --requirepass "$REDISCLI_AUTH" --masterauth "$REDISCLI_AUTH" \
      --replicaof "$TWINE_IP" ${port.redis} --replica-announce-ip "$TWINE_IP" \
      --replica-serve-stale-data no --repl-diskless-sync-delay 0 --min-replicas-to-write 1
  END
  ]
  env = { REDISCLI_AUTH = var.password, RELEASE = var.release }

  port "redis" {}

  # Only the primary and the replicas that are in step with it answer PING.
  check {
    command  = ["redis-cli", "-e", "-h", "${task.ip}", "-p", "${port.redis}", "ping"]
    interval = "2s"
  }

  task_control {
    job  = "redis-controller"
    port = "http"
  }
}
