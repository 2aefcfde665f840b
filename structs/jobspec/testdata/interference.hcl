job "index" {
  command = ["/opt/index"]

  resources {
    cpu       = 2
    exclusive = true
  }
  interference {
    latency_sensitive = true
    heavy_on          = ["memory_bandwidth", "disk"]
    infer             = false
  }
}
