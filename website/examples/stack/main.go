// Command stack is the programs of the example stack: an API, and what keeps a PostgreSQL primary and its standby.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	commands := map[string]func(context.Context) error{"api": runAPI, "db": runDatabase, "may-stop": mayStop}

	err := errors.New("usage: stack api | db | may-stop")
	if len(os.Args) == 2 && commands[os.Args[1]] != nil {
		err = commands[os.Args[1]](ctx)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// databases returns HOST:PORT of each task of the database that is placed, from the file that a template keeps up to date.
func databases() []string {
	text, err := os.ReadFile("databases")
	if err != nil {
		log.Print(err)
	}
	return strings.Fields(string(text))
}

// serve answers on the task's port "http" until ctx ends, and then finishes what it has begun.
func serve(ctx context.Context, handler http.Handler) error {
	address := net.JoinHostPort(os.Getenv("TWINE_IP"), os.Getenv("TWINE_PORT_HTTP"))
	server, failed := &http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: 10 * time.Second}, make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
