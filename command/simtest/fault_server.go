package simtest

import "time"

// someServer is a shard's leader more often than not.
func (w *world) someServer() *server {
	return oneOf(w, w.someShard().leader.server, oneOf(w, w.servers...))
}

func forceElection(w *world) { oneOf(w, w.root, w.someShard(), w.someShard()).elect() }

func crashServer(w *world) { w.takeDown(w.someServer()) }

func crashAllServers(w *world) {
	for _, s := range w.servers {
		w.takeDown(s)
	}
}

func (w *world) takeDown(s *server) { w.takeDownFor(s, w.outage()) }

func (w *world) takeDownFor(s *server, outage time.Duration) {
	if !s.life.alive() {
		return
	}

	if w.chance(40) {
		s.compact()
	}
	s.crash()
	w.undoAfter(outage, s.start)
}

// freezeServer is SIGSTOP: the server keeps its memory, and wakes to a world that has gone on.
func freezeServer(w *world) {
	s, span := w.someServer(), w.outage()
	w.tracef("%s freezes for %s", s.name, span)
	s.life.freeze(span)
}

// lagFollower keeps a follower from applying entries, while it goes on serving its streams.
func lagFollower(w *world) {
	r, span := oneOf(w, oneOf(w, w.root, w.someShard(), w.someShard()).replicas...), w.outage()
	w.tracef("%s lags behind %s for %s", r.server.name, r.group.name, span)
	r.lagUntil = w.now + span
}

// compactLog has a server drop its log for a snapshot, which followers that lag must then be sent.
func compactLog(w *world) {
	if s := w.someServer(); s.life.awake() {
		s.compact()
	}
}

func (s *server) compact() {
	for _, r := range s.replicas() {
		r.takeSnapshot()
	}
}
