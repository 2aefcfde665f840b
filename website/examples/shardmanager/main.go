// Shardmanager is a service whose tasks each serve some data shards, and the manager that assigns those. The manager is
// the job's scheduler and its TaskControl controller: it lets a task stop only once that has handed over every data shard.
package main

import (
	"cmp"
	"context"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/scheduler"
	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/structs"
)

func main() {
	managed := flag.String("manage", "", "be the manager of this `job`, and not one of its tasks")
	shards := flag.Int("shards", 24, "the number of data shards")
	overlap := flag.Duration("overlap", time.Second, "how long a task goes on serving a data shard that has moved")
	flag.Parse()

	if *managed == "" {
		log.Fatal(serve(newStore().handler()))
	}
	if err := manage(*managed, *shards, *overlap); err != nil {
		log.Fatal(err)
	}
}

func serve(handler http.Handler) error {
	address := net.JoinHostPort(os.Getenv("TWINE_IP"), os.Getenv("TWINE_PORT_HTTP"))
	return (&http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe()
}

func manage(name string, shards int, overlap time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()

	job, jobErr := structs.ParseJobID(name, "")
	config, configErr := api.ConfigFromEnvironment()
	if err := cmp.Or(jobErr, configErr); err != nil {
		return err
	}
	client, err := api.NewClient(config, api.Options{})
	if err != nil {
		return err
	}
	keys, _, err := client.ControlKeys(ctx, api.ReadOptions{})
	if err != nil {
		return err
	}

	m := &manager{job: job, shards: shards, overlap: overlap}
	controller, err := taskcontrol.Handler(taskcontrol.Config{Keys: strings.Join(keys.Keys, " ")}, m.approve)
	if err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.Handle("POST /control", controller)
	mux.HandleFunc("GET /map", m.serveMap)
	go func() { log.Fatal(serve(mux)) }()

	return scheduler.Run(ctx, client, scheduler.Config{Entitlement: job.Entitlement, Name: "shard-manager"}, m.decide)
}
