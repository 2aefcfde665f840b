// Twine turns a fleet of Linux machines into one shared computer. This one
// program is its server, its agent and its command line.
package main

import (
	"context"
	"os"

	"github.com/twine/twine/command"
)

func main() {
	os.Exit(command.Run(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr))
}
