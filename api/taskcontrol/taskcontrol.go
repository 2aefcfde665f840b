// Package taskcontrol serves a TaskControl controller: the program that tells Twine which of a job's tasks may stop.
// It checks each call's signature and order, so that a controller is one function from a request to an answer.
package taskcontrol

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/twine/twine/structs"
)

// The messages of the protocol.
type (
	// Request is all that a controller needs to decide on its job's stops.
	Request = structs.ControlRequest
	// Operation is one stop of one task.
	Operation = structs.ControlOperation
	// Notice is advance word of a maintenance window.
	Notice = structs.ControlNotice
	// Choice is what one task does about a Notice.
	Choice = structs.ControlChoice
	// Answer is a controller's decision.
	Answer = structs.ControlAnswer
)

// The actions of a Choice.
const (
	Move = structs.ActionMove
	Stop = structs.ActionStop
	Stay = structs.ActionStay
)

// maxRequestBytes is above the request for the largest job that there can be.
const maxRequestBytes = 16 << 20

// Decide answers a request. An error approves nothing, and shows in the job's status.
type Decide func(ctx context.Context, request Request) (Answer, error)

// Config says whose calls a controller takes.
type Config struct {
	// Keys is what `twine operator control-key` prints.
	Keys string
}

// Handler returns the HTTP handler of a controller.
//
// Decide is called for one request of a job at a time, and never for one that is older than the last. Any job of
// the cluster can name the controller, so one that acts on being asked should check the request's Job.
func Handler(config Config, decide Decide) (http.Handler, error) {
	parsed, err := ParseKeys(config.Keys)
	if err != nil {
		return nil, err
	}
	return &handler{keys: parsed, decide: decide}, nil
}

type handler struct {
	keys   []ed25519.PublicKey
	decide Decide
	// jobs has a *job for each name.
	jobs sync.Map
}

type job struct {
	mutex    sync.Mutex
	sequence uint64
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if err := Verify(r.Header, h.keys, time.Now(), body); err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}

	var request Request
	if err := json.Unmarshal(body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	stored, _ := h.jobs.LoadOrStore(request.Job, &job{})
	known, _ := stored.(*job)
	known.mutex.Lock()
	defer known.mutex.Unlock()

	if request.Sequence <= known.sequence {
		http.Error(w, "a later call has been answered", http.StatusConflict)
		return
	}
	known.sequence = request.Sequence

	answer, err := h.decide(r.Context(), request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // The caller is gone, and will ask again.
}
