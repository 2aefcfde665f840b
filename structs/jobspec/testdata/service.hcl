job "store" {
  image          = "registry.example.com/team/store:2"
  registry_login = "registry"
  secret_env     = { PASSWORD = "store-password" }
  secret_files   = { "/run/tls.key" = "store-key" }

  resources { power = "40W" }
  port "http" { tags = ["metrics"] }

  template "/etc/store.conf" {
    text      = "listen {{port \"http\"}}"
    validate  = ["store", "-check"]
    on_change = "signal"
    signal    = "SIGUSR1"
  }

  volume "data" {
    path        = "/data"
    size        = "20GiB"
    rebuildable = true
  }
}

job "backup" {
  type    = "batch"
  command = ["backup"]
  after   = ["store"]

  schedule {
    cron      = "30 2 * * *"
    time_zone = "Europe/Berlin"
    overlap   = "queue"
    catch_up  = "6h"
  }
}
