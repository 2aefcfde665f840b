package stream

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/gossip"
)

const (
	// roundInterval is how often pool-mates are looked at and probed.
	roundInterval = time.Second
	// maxSeeds bounds the pool-mates that a machine remembers of its own accord.
	maxSeeds = 8
)

// pool keeps what the Welcomes and renewals say, on disk and off the stream's goroutine, and
// the machine's membership of the gossip pool that they name.
type pool struct {
	config    Config
	hosts     *hosts
	hasStream func() bool
	// These hold the newest of each that has not been dealt with.
	welcomes chan *peer.Welcome
	renewals chan *peer.JoinResponse

	// These belong to the goroutine of run. members is nil while the machine is in no pool.
	members *gossip.Pool
	mates   []mate
	// missed counts the rounds in a row that found no stream.
	missed int

	mutex    sync.Mutex
	stored   poolFile
	vouches  []string
	suspects []string
}

func newPool(config Config, hosts *hosts, hasStream func() bool) (*pool, error) {
	stored, err := loadPoolFile(config.Dir, config.Logger)
	if err != nil {
		return nil, err
	}
	return &pool{
		config: config, hosts: hosts, hasStream: hasStream, stored: stored,
		welcomes: make(chan *peer.Welcome, 1), renewals: make(chan *peer.JoinResponse, 1),
	}, nil
}

// heartbeat returns the next beat, and forgets the suspects that it names.
func (p *pool) heartbeat() *peer.Heartbeat {
	p.mutex.Lock()
	defer p.mutex.Unlock()

	beat := &peer.Heartbeat{Vouches: p.vouches, Suspects: p.suspects}
	p.suspects = nil
	return beat
}

func (p *pool) run(ctx context.Context) {
	p.join()
	defer p.leave()

	var rounds <-chan time.Time
	if p.config.Gossip {
		rounds = time.Tick(roundInterval)
	}

	for {
		select {
		case <-ctx.Done():
			return
		case welcome := <-p.welcomes:
			p.accept(welcome)
		case granted := <-p.renewals:
			if err := p.config.Credentials.Renew(*granted); err != nil {
				p.config.Logger.Warn("cannot keep the machine's renewed certificate", "error", err)
			}
			p.useKeys()
		case <-rounds:
			if p.members != nil {
				p.round()
			}
		}
	}
}

func (p *pool) accept(welcome *peer.Welcome) {
	if welcome.Pool != p.stored.Pool {
		p.leave()
	}

	err := p.store(poolFile{Pool: welcome.Pool, Seeds: welcome.Seeds, ServersRevision: welcome.ServersRevision})
	if len(welcome.Servers) > 0 {
		err = errors.Join(err, p.config.Credentials.SetServers(welcome.Servers))
	}
	if err != nil {
		p.config.Logger.Warn("cannot remember the cluster's members for the next start", "error", err)
	}

	p.join()
}

func (p *pool) useKeys() {
	if p.members == nil {
		return
	}
	if err := p.members.SetKeys(p.config.Credentials.GossipKeys()); err != nil {
		p.config.Logger.Error("cannot change the keys of the machine's gossip pool", "error", err)
	}
}

func (p *pool) store(file poolFile) error {
	if file.equal(p.stored) {
		return nil
	}

	p.mutex.Lock()
	p.stored = file
	p.mutex.Unlock()
	return file.save(p.config.Dir)
}

func (p *pool) seeds() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.stored.Seeds
}

// join is tried again with the next Welcome if it fails. The stream works without gossip.
func (p *pool) join() {
	if p.members != nil {
		p.useKeys() // They may have been renewed as the stream was dialled.
		p.members.Rejoin()
		return
	}
	if !p.config.Gossip || p.stored.Pool == "" {
		return
	}

	identity := p.config.Credentials.Identity()
	var err error
	p.members, err = gossip.Start(gossip.Config{
		Cluster: identity.Cluster, Pool: p.stored.Pool, ID: identity.ID,
		Bind: p.config.Bind, Advertise: p.config.Advertise,
		Keys: p.config.Credentials.GossipKeys(), Meta: p.ownNews().encode(), Seeds: p.seeds,
		Logger: p.config.Logger.Named("gossip"),
	})
	if err != nil {
		p.config.Logger.Error("cannot join the machine's gossip pool", "error", err)
	}
}

func (p *pool) leave() {
	if p.members == nil {
		return
	}
	if err := p.members.Close(); err != nil {
		p.config.Logger.Warn("cannot leave the machine's gossip pool", "error", err)
	}
	p.members, p.mates = nil, nil

	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.vouches, p.suspects = nil, nil
}
