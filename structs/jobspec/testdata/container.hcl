job "boxed" {
  image = "registry.example.com:5000/team/web:1.4"
  args  = ["--listen", ":${port.http}"]
  user  = "1000:50"

  port "http" { to = 80 }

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
  }
  sidecar "proxy" {
    image   = "proxy@sha256:0f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a69788796a5b4c3d2e1f0"
    command = ["proxy"]
    args    = ["${port.http}"]
    env     = { MODE = "sidecar" }
    user    = "proxy"
  }
  artifact "model" {
    url      = "https://example.com/model.zip"
    checksum = "sha256:0f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a69788796a5b4c3d2e1f0"
    unpack   = true
  }
}
