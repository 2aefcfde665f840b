job "web" {
  command = ["./serve"]
  port "http" {}

  autoscale {
    min          = 2
    max          = 20
    cpu          = 0.6
    shrink_after = "10m"
    predict      = true
    start_up     = "3m"

    metric "requests_total" {
      target = 200
      port   = "http"
      path   = "/stats"
      labels = { method = "GET" }
    }
    metric "backlog" {
      target  = 50
      max_age = "5m"
    }
  }
  rightsize {
    observe    = "12h"
    min_memory = "64MiB"
    max_memory = "2GiB"
  }
}
