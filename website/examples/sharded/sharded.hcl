# A service of nine tasks whose data shards have three replicas each, and its controller.
# README.md says how to run it.

variable "program" {}
variable "key" {}
variable "release" { default = "1" }

job "store-controller" {
  command = [var.program, "-control", var.key]

  resources { memory = "64MiB" }
  port "http" {}
  check { port = "http" }
}

job "store" {
  count   = 9
  command = [var.program]
  env     = { RELEASE = var.release }

  resources { memory = "64MiB" }
  port "http" {}
  check { port = "http" }

  task_control {
    job  = "store-controller"
    port = "http"
  }
}
