variable "stack" { default = "/usr/local/bin/stack" }
variable "release" { default = "1" }

locals {
  path      = "/usr/lib/postgresql/15/bin:/usr/bin:/bin"
  databases = "{{range tasks \"db\"}}{{.HostPort \"sql\"}}\n{{end}}"
}

job "db" {
  count        = 2
  user         = "postgres"
  command      = [var.stack, "db"]
  env          = { PATH = local.path }
  secret_env   = { PGPASSWORD = "db-password" }
  secret_files = { password = "db-password" }

  volume "data" { size = "1GiB" }
  spread {
    by      = "machine"
    max_per = 1
  }

  port "sql" { static = 15432 }
  port "http" { tags = ["metrics"] }
  check {
    command  = ["sh", "-c", "pg_isready -h $TWINE_IP -p ${port.sql} -U postgres"]
    interval = "1s"
  }
  task_control { command = [var.stack, "may-stop"] }

  template "databases" {
    text      = local.databases
    on_change = "none"
  }
  template "pg_hba.conf" { text = "host all all all scram-sha-256\nhost replication all all scram-sha-256\n" }
  template "postgresql.conf" {
    on_change = "none" # A task stays with its volume, so the other's address is the same at each start.
    text      = <<-END
      listen_addresses = '{{env "TWINE_IP"}}'
      port = {{port "sql"}}
      unix_socket_directories = ''
      dynamic_shared_memory_type = mmap
      shared_buffers = 32MB
      wal_keep_size = 256MB
      wal_retrieve_retry_interval = 500ms
      {{range tasks "db"}}{{if ne .Address (env "TWINE_IP") -}}
      primary_conninfo = 'host={{.Address}} port={{port "sql"}} user=postgres'
      {{end}}{{end}}
    END
  }
}

job "api" {
  count      = 3
  after      = ["db"]
  command    = [var.stack, "api"]
  env        = { RELEASE = var.release }
  secret_env = { PGPASSWORD = "db-password", API_KEY = "api-key" }
  resources { memory = "64MiB" }

  port "http" { tags = ["metrics"] }
  check {
    port     = "http"
    path     = "/"
    interval = "1s"
  }
  template "databases" {
    text      = local.databases
    on_change = "none"
  }
}

job "web" {
  count       = 2
  after       = ["api"]
  command     = ["/usr/sbin/nginx", "-p", ".", "-c", "nginx.conf", "-e", "stderr"]
  stop_signal = "SIGQUIT"
  resources { memory = "64MiB" }

  port "http" { tags = ["metrics"] }
  check {
    port     = "http"
    path     = "/metrics"
    interval = "1s"
  }
  template "nginx.conf" {
    text     = file("nginx.conf.tmpl")
    validate = ["/usr/sbin/nginx", "-t", "-q", "-p", ".", "-c", "nginx.conf", "-e", "stderr"]
    signal   = "SIGHUP"
  }
}

job "backup" {
  type       = "batch"
  command    = ["sh", "-ec", file("backup.sh")]
  env        = { PATH = local.path }
  secret_env = { PGPASSWORD = "db-password" }

  volume "dumps" { size = "1GiB" }
  template "databases" { text = local.databases }
  schedule {
    cron      = "0 3 * * *"
    time_zone = "Europe/Berlin"
  }
}

job "prometheus" {
  command = ["sh", "-c", "exec prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=$TWINE_IP:${port.http}"]
  api_identity {}

  port "http" { tags = ["metrics"] }
  check {
    port = "http"
    path = "/-/ready"
  }
  template "ca.pem" { text = "{{(api).CA}}" }
  template "prometheus.yml" {
    text   = file("prometheus.yml.tmpl")
    signal = "SIGHUP"
  }
}
