package stream

import (
	"cmp"
	"sync"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// maxMembersInFrame keeps a frame within its limit even if each member has as many ports as may be.
const maxMembersInFrame = 4096

// following is the jobs that one stream follows.
type following struct {
	mutex sync.Mutex
	jobs  map[structs.JobID]*followed
}

type followed struct {
	*watch

	// sent is the sight that the agent has, or nil. Only the pusher uses it.
	sent *sight
}

// wish changes what the stream follows. To add a job again is to ask for all of it anew.
func (s *session) wish(wishes *peer.ServiceWishes) error {
	f := &s.following
	f.mutex.Lock()
	defer f.mutex.Unlock()

	for _, id := range wishes.Drop {
		if f.jobs[id] != nil {
			s.hub.unfollow(id, &s.outbox)
			delete(f.jobs, id)
		}
	}

	for _, id := range wishes.Add {
		if err := cmp.Or(structs.ValidateName("entitlement", id.Entitlement), structs.ValidateName("job", id.Name)); err != nil {
			return err
		}
		if f.jobs[id] == nil && len(f.jobs) == peer.MaxServices {
			return structs.Errorf(structs.CodeTooLarge, "an agent may follow %d jobs at most", peer.MaxServices)
		}
		f.jobs[id] = &followed{watch: s.hub.follow(id, &s.outbox)}
		s.outbox.touchService(id)
	}
	return nil
}

func (s *session) unfollowAll() {
	s.following.mutex.Lock()
	defer s.following.mutex.Unlock()

	for id := range s.following.jobs {
		s.hub.unfollow(id, &s.outbox)
	}
	clear(s.following.jobs)
}

// sendServices sends what has changed of the jobs, merged into one piece of news for each.
func (p *pusher) sendServices(ids map[structs.JobID]struct{}) error {
	for id := range ids {
		p.following.mutex.Lock()
		job := p.following.jobs[id]
		p.following.mutex.Unlock()
		if job == nil {
			continue
		}

		var err error
		switch newest := job.newest.Load(); {
		case newest == job.sent:
		case job.sent == nil:
			job.sent, err = newest, p.sendNews(newest.whole)
		case job.sent.number+1 == newest.number:
			job.sent, err = newest, p.sendNews(newest.delta)
		default:
			job.sent, err = newest, p.sendNews(difference(job.sent.whole, newest.whole))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pusher) sendNews(news peer.ServiceNews) error {
	for rest := news.Set; ; news.Whole, news.Gone = false, nil {
		size := min(len(rest), maxMembersInFrame)
		news.Set, rest = rest[:size], rest[size:]
		news.More = len(rest) > 0

		if err := p.send(peer.ServerMessage{Service: new(news)}); err != nil || !news.More {
			return err
		}
	}
}
