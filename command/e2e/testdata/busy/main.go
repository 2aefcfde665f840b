// Busy is an HTTP service that spends the same CPU time on each request, however fast or crowded the machine is.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const workPerRequest = 10 * time.Millisecond

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	return time.Duration(now.Nano())
}

func main() {
	var served atomic.Int64

	http.HandleFunc("/", func(http.ResponseWriter, *http.Request) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for until := threadTime() + workPerRequest; threadTime() < until; {
		}
		served.Add(1)
	})
	http.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "# TYPE requests_total counter\nrequests_total{code=\"200\"} %d\n", served.Load())
	})
	log.Fatal(http.ListenAndServe(net.JoinHostPort(os.Getenv("TWINE_IP"), os.Getenv("TWINE_PORT_HTTP")), nil))
}
