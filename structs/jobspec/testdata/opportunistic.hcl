job "reindex" {
  type          = "batch"
  opportunistic = true
  command       = ["./reindex"]
}
