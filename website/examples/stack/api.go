package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

// runAPI serves a route that needs nothing, and one that adds a row.
func runAPI(ctx context.Context) error {
	var requests atomic.Int64
	key := sha256.Sum256([]byte(os.Getenv("API_KEY")))

	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = fmt.Fprintf(w, "release %s, key %x\n", os.Getenv("RELEASE"), key[:4])
	})
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "stack_api_requests_total", requests.Load())
	})
	routes.HandleFunc("POST /notes", func(w http.ResponseWriter, r *http.Request) {
		if id, err := addNote(r.Context(), r.FormValue("text")); err != nil {
			http.Error(w, "the database is away", http.StatusServiceUnavailable)
		} else {
			_, _ = fmt.Fprintln(w, id)
		}
	})
	return serve(ctx, routes)
}

// addNote connects anew, to whichever task takes writes. A busier API would keep a pool.
func addNote(ctx context.Context, text string) (id int64, err error) {
	conn, err := connect(ctx, strings.Join(databases(), ","), "read-write")
	if err != nil {
		return 0, err
	}
	defer func() { _ = conn.Close(ctx) }()

	err = conn.QueryRow(ctx, "INSERT INTO notes (text) VALUES ($1) RETURNING id", text).Scan(&id)
	return id, err
}

// connect takes the password from PGPASSWORD.
func connect(ctx context.Context, hosts, wanted string) (*pgx.Conn, error) {
	return pgx.Connect(ctx, "postgres://postgres@"+hosts+"/postgres?sslmode=disable&connect_timeout=5&target_session_attrs="+wanted)
}
