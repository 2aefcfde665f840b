# Four tasks that each add up their own quarter of the numbers to 100,000.

job "sum" {
  type       = "batch"
  count      = 4
  retries    = 1
  time_limit = "5m"

  command = ["/bin/sh", "-c", <<-END
    n=$((TWINE_TASK_INDEX + 1)) sum=0
    while [ "$n" -le 100000 ]; do
      sum=$((sum + n)) n=$((n + TWINE_TASK_COUNT))
    done
    echo "part $TWINE_TASK_INDEX is $sum"
  END
  ]

  resources {
    memory = "32MiB"
  }
}
