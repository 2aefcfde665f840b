// Sharded is a service that keeps three replicas of each data shard, and the controller that lets
// Twine stop its tasks without ever taking a second replica from any of them.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/twine/twine/api/taskcontrol"
)

func main() {
	key := flag.String("control", "", "serve the controller, with this `key` from twine operator control-key")
	tasks := flag.Int("tasks", 9, "the number of the service's tasks")
	shards := flag.Int("shards", 30, "the number of data shards")
	group := flag.Int("group", 3, "the number of tasks that share their data shards")
	flag.Parse()

	layout := newLayout(*tasks, *shards, max(1, *group))
	handler, err := service(layout), error(nil)
	if *key != "" {
		if handler, err = taskcontrol.Handler(taskcontrol.Config{Keys: *key}, controller{layout}.decide); err != nil {
			log.Fatal(err)
		}
	}

	address := net.JoinHostPort(os.Getenv("TWINE_IP"), os.Getenv("TWINE_PORT_HTTP"))
	log.Fatal((&http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe())
}

// service answers GET /shards/N for the data shards that this task holds.
func service(layout *layout) http.Handler {
	task, _ := strconv.Atoi(os.Getenv("TWINE_TASK_INDEX")) // Outside Twine, it is task 0.

	mux := http.NewServeMux()
	mux.HandleFunc("GET /shards/{shard}", func(w http.ResponseWriter, r *http.Request) {
		if shard, err := strconv.Atoi(r.PathValue("shard")); err != nil || !layout.holds(task, shard) {
			http.NotFound(w, r)
		} else {
			_, _ = fmt.Fprintf(w, "data shard %d, from task %d\n", shard, task)
		}
	})
	return mux
}
