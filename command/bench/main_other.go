//go:build !linux

package main

import "log"

func main() { log.Fatal("the benchmark runs servers and agents, which need Linux") }
