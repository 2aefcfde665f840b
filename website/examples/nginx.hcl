# The host's nginx, with no privileges, on a port that Twine picks.

variable "count" {
  default = 2
}

job "nginx" {
  count = var.count

  # The task starts in its own directory. With exec, nginx gets the stop signal.
  command = ["/bin/sh", "-c", <<-END
    printf '%s' "$CONFIG" > nginx.conf
    echo "listen $TWINE_IP:$TWINE_PORT_HTTP;" > listen.conf
    exec nginx -p "$TWINE_TASK_DIR" -e stderr -c nginx.conf
  END
  ]
  env = { CONFIG = file("nginx.conf") }

  # On SIGQUIT, nginx finishes the requests that it has.
  stop_signal = "SIGQUIT"

  resources {
    memory = "64MiB"
  }
  port "http" {}
  check {
    port = "http"
    path = "/"
  }
}
