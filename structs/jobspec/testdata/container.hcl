job "boxed" {
  image = "registry.example.com:5000/team/web:1.4"
  args  = ["--listen", ":${port.http}"]
  user  = "1000:50"

  env_files = ["app.env"]
  work_dir  = "${task.dir}/model"

  template "app.env" { text = "A=1" }
  port "http" { to = 80 }
  check {
    port         = "http"
    grpc         = true
    grpc_service = "shop.v1.Cart"
    tls          = true
    server_name  = "shop.example.com"
  }

  container {
    read_only    = true
    privileged   = true
    host_pid     = true
    shm_size     = "1GiB"
    ulimits      = { nofile = 4096, memlock = -1 }
    capabilities = ["NET_ADMIN"]
    devices      = ["/dev/fuse", "vendor.com/class=name"]

    tmpfs "/tmp" { size = "8MiB" }
    mount "/data" {
      source    = "/srv/data"
      read_only = true
    }
  }

  init "config" {
    image   = "oci:/srv/tools:2"
    command = ["render"]
    args    = ["all"]
    env     = { MODE = "init" }
    user    = "root"

    env_files = ["app.env"]
    work_dir  = "/srv"
  }
  sidecar "proxy" {
    image   = "proxy@sha256:0f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a69788796a5b4c3d2e1f0"
    command = ["proxy"]
    args    = ["${port.http}"]
    env     = { MODE = "sidecar" }
    user    = "proxy"

    env_files = ["app.env"]
    work_dir  = "model"
  }
  artifact "model" {
    url      = "https://example.com/model.zip"
    checksum = "sha256:0f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a69788796a5b4c3d2e1f0"
    unpack   = true
  }
}
