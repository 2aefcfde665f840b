profile "modern" {
  kernel                = "6.12"
  boot_args             = ["audit=0"]
  hugepages             = { "2MiB" = 16 }
  transparent_hugepages = "never"
  scratch_filesystem    = "xfs"
  cgroup_controllers    = ["io"]
  modules               = ["tcp_bbr"]
  irq_affinity          = { "ttyS*" = "1" }

  sysctl = { "vm.swappiness" = 7, "net.ipv4.tcp_congestion_control" = "bbr" }

  nic "eth0" {
    mtu      = 1400
    offloads = { gro = false }
  }
}

# This one needs no reboot, so what the next owner sees has been undone, not reset.
profile "plain" {
  hugepages             = { "2MiB" = 4 }
  transparent_hugepages = "madvise"
  scratch_filesystem    = "ext4"
  cgroup_controllers    = ["io"]
  modules               = ["tcp_bbr"]
  irq_affinity          = { "ttyS*" = "0" }

  sysctl = { "vm.dirty_bytes" = 8388608 }

  nic "eth0" {
    mtu      = 1300
    tx_ring  = 128
    offloads = { gro = false }
  }
}

# The guest's initial file system panics at this argument.
profile "doomed" {
  kernel    = "6.12"
  boot_args = ["nodisk"]
}

entitlement "modern" {
  profile      = "modern"
  idle_timeout = "0s"
  quota { machines = 1 }
}

entitlement "plain" {
  profile      = "plain"
  idle_timeout = "0s"
  quota { machines = 1 }
}

entitlement "doomed" {
  profile      = "doomed"
  idle_timeout = "0s"
  quota { machines = 1 }
}
