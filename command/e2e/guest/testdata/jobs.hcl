variable "entitlement" {}
variable "pages" {}
variable "program" {}

job "once" {
  entitlement = var.entitlement
  type        = "batch"
  retries     = 0
  command     = ["/bin/sh", "/${var.program}.sh"]

  resources {
    cpu_max   = 0.5
    memory    = "32MiB"
    hugepages = { "2MiB" = var.pages }
  }
}
