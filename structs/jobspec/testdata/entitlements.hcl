variable "machines" { default = 200 }

locals {
  generation = "gen5"
}

machine_type "gen4" {}
machine_type "gen5" { rru = 1.5 }

entitlement "search" {
  datacenters     = ["dc1", "us-east/dc2"]
  buffer          = "msb"
  max_priority    = 80
  policy          = "free_cpu / cpu"
  idle_timeout    = "0s"
  recall_deadline = "5m"
  max_delay       = "2h"

  quota {
    region   = "us-east"
    type     = local.generation
    machines = var.machines
    rru      = 250.5
  }
  quota {
    region = "eu-west"
    cpu    = 64
    memory = "1.5 TiB"
    gpu    = 0
  }
}

entitlement "ranking" {
  parent = "search"
  quota { gpu = 2.5 }
}
