// Redis is the controller of a Redis job. It keeps one task the primary and the others its replicas,
// and lets Twine stop a task only when that loses no write. It stores nothing: Twine knows the tasks, and they know their roles.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/structs"
)

func main() {
	name := flag.String("job", "redis", "the `name` of the Redis job, in the controller's own entitlement")
	flag.Parse()
	log.Fatal(run(context.Background(), structs.JobID{Entitlement: os.Getenv("TWINE_ENTITLEMENT"), Name: *name}))
}

func run(ctx context.Context, job structs.JobID) error {
	config, err := api.ConfigFromEnvironment()
	if err != nil {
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

	c := &controller{twine: client, job: job}
	handler, err := taskcontrol.Handler(taskcontrol.Config{Keys: strings.Join(keys.Keys, " ")}, c.decide)
	if err != nil {
		return err
	}
	go c.keepRoles(ctx)

	address := net.JoinHostPort(os.Getenv("TWINE_IP"), os.Getenv("TWINE_PORT_HTTP"))
	return (&http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe()
}
