# A small service that needs only /bin/sh.

variable "greeting" {
  default = "Hello"
}

job "hello" {
  count   = 2
  command = ["/bin/sh", "-c", "while :; do echo \"$GREETING from task $TWINE_TASK_INDEX: $(date)\"; sleep 2; done"]
  env     = { GREETING = var.greeting }

  resources {
    cpu    = 0.05
    memory = "32MiB"
  }
}
