//go:build !linux

package vault

func inMemory(string) bool { return false }
func isOwnDir(string) bool { return false }
