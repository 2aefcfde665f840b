package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"
)

// loadTime stands for loading a data shard, which a real service does before it answers add-shard.
const loadTime = 50 * time.Millisecond

// store is one task of the service. It starts with no data shard, and serves those that it is given.
type store struct {
	mutex sync.Mutex
	held  map[int]bool
	// fence is the highest that any manager has shown.
	fence uint64
}

func newStore() *store { return &store{held: map[int]bool{}} }

func (s *store) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /shards/{shard}", s.read)

	mux.HandleFunc("POST /add-shard/{shard}", func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(loadTime)
		s.fenced(func(shard int) { s.held[shard] = true })(w, r)
	})
	mux.Handle("POST /drop-shard/{shard}", s.fenced(func(shard int) { delete(s.held, shard) }))
	mux.Handle("POST /list-shards", s.fenced(func(int) {}))
	return mux
}

func (s *store) read(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	if shard, err := strconv.Atoi(r.PathValue("shard")); err != nil || !s.held[shard] {
		http.NotFound(w, r)
	} else {
		_, _ = fmt.Fprintf(w, "data shard %d, from task %s\n", shard, os.Getenv("TWINE_TASK_INDEX"))
	}
}

// fenced makes a change unless a later manager has called, and answers with the data shards that are then held.
func (s *store) fenced(change func(shard int)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()

		fence, fenceErr := strconv.ParseUint(r.URL.Query().Get("fence"), 10, 64)
		shard, shardErr := strconv.Atoi(r.PathValue("shard"))
		switch {
		case fenceErr != nil || (shardErr != nil && r.PathValue("shard") != ""):
			http.Error(w, "the fence and the data shard must be numbers", http.StatusBadRequest)
		case fence < s.fence:
			http.Error(w, "a later manager has called", http.StatusConflict)
		default:
			s.fence = fence
			change(shard)
			_ = json.NewEncoder(w).Encode(slices.Sorted(maps.Keys(s.held)))
		}
	}
}
