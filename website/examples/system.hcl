# One task on each machine of the cluster, which logs the machine's load.

job "load" {
  type    = "system"
  scope   = "fleet"
  command = ["/bin/sh", "-c", "while :; do echo \"$TWINE_MACHINE $(cat /proc/loadavg)\"; sleep 10; done"]

  resources {
    cpu    = 0.01
    memory = "16MiB"
  }
  disruption {
    max_unavailable = "25%"
  }
}
