variable "tag" { default = "1.4" }

locals {
  program = "web-${local.tag}"
  tag     = var.tag
}

job "web" {
  entitlement  = "search"
  type         = "service"
  count        = 3
  command      = [local.program, "${port.http}"]
  env          = { MODE = "prod", WORKERS = 4 }
  user         = "www-data"
  stop_delay   = "10s"
  stop_signal  = "SIGQUIT"
  stop_timeout = "0s"

  api_identity {
    role = "deployer"
  }

  require = ["labels.disk == 'ssd'"]
  prefer  = { "type == 'gen5'" = 50 }
  spread {
    by      = "rack"
    max_per = 2
  }
  near "db" { required = true }
  near "cache" { weight = 10 }
  apart "report" {
    by       = "row"
    required = true
  }
  apart "crawler" {
    by     = "zone"
    weight = 20
  }
  near "queue" { by = "msb" }

  resources {
    cpu     = 0.1
    cpu_max = 2
    memory  = "1.5 GiB"

    gpu        = 0.25
    gpu_models = ["T4", "A100*"]
    custom     = { licence = 2, fpga = 1 }
    hugepages  = { "2MiB" = 64 }
  }
  port "http" {}
  port "admin" { static = 8080 }
  check {
    port          = "http"
    path          = "/health"
    interval      = "1s"
    timeout       = "500ms"
    failures      = 2
    restart_after = "1m"
    start_grace   = "80s"
  }
  check { command = ["probe", "${port.admin}"] }
  restart {
    attempts  = 0
    delay     = "2s"
    max_delay = "1m"
  }
  logs { max_size = "1MB" }
  task_control { command = ["./may-i-stop", "${port.http}"] }
  disruption { max_unavailable = "10%" }
  update {
    min_healthy = "5s"
    deadline    = "90s"

    auto_revert  = false
    canary       = 2
    auto_promote = true
    start_first  = true
  }
  before_rollout {
    command    = ["./migrate"]
    time_limit = "2h"
    retries    = 1
    resources { memory = "1GiB" }
  }
}

job "report" {
  type       = "batch"
  command    = ["report"]
  retries    = 0
  time_limit = "1h"
  lease      = "30s"
  priority   = 0
  borrow     = true
  gang       = true

  scheduler {
    name           = "own"
    fallback       = "built-in"
    fallback_after = "30s"
  }

  task_control {
    job         = "boss"
    port        = "http"
    path        = "/decide"
    timeout     = "5s"
    max_delay   = "2h"
    on_deadline = "alert"
  }
}

job "monitor" {
  type    = "system"
  scope   = "fleet"
  command = ["monitor"]

  delegate = true

  task_control { url = "https://boss.example.com/" }
}
