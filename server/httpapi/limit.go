package httpapi

import (
	"cmp"
	"maps"
	"math"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/twine/twine/structs"
)

const (
	// burstSeconds is how many seconds' worth of requests may come at once.
	burstSeconds = 10
	// maxBodiesBytes bounds the bodies of one caller's requests that are under way together.
	maxBodiesBytes = 8 * structs.MaxRequestBytes
	// adminReserve is the part, as one in so many, of a server's open requests that only an admin may take.
	adminReserve = 10

	// A caller is forgotten after so long, by when all its allowances are whole again.
	forgetAfter = 10 * time.Minute
	// maxAddresses bounds the callers that are remembered when one without a token comes. Any more share one allowance.
	maxAddresses = 100_000

	// Refusals are recorded at this rate, for each token and for all who have none, so that they cannot flush the audit log.
	refusalInterval = 10 * time.Second
	refusalBurst    = 50
)

// strangerLimits are those of each address that signs in.
var strangerLimits = structs.TokenLimits{Rate: 5, Body: 64 * structs.KiB}

// taskLimits are those of all the tasks of one entitlement together, since whoever deploys there chooses how many they are.
var taskLimits = structs.TokenLimits{Rate: 2000, Streams: 3000}

// allowance is what one caller has left on this server.
type allowance struct {
	requests, refusals *rate.Limiter
	used               time.Time

	streams int
	bodies  int64
	// omitted counts the refusals since the last that was recorded.
	omitted int
}

// limiter holds every caller's allowance.
type limiter struct {
	refused *prometheus.CounterVec

	mutex   sync.Mutex
	callers map[string]*allowance
	swept   time.Time
}

func newLimiter() *limiter {
	refused := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "twine_api_limited_total",
		Help: "Requests that were refused for passing a token's limit, by which: rate, streams or bodies.",
	}, []string{"limit"})

	for _, limit := range []string{"rate", "streams", "bodies"} {
		refused.WithLabelValues(limit) // Prometheus sees no rise in a counter that begins at 1.
	}
	return &limiter{callers: map[string]*allowance{}, refused: refused}
}

// with runs use on a caller's allowance, under the lock.
func (l *limiter) with(caller string, use func(*allowance)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	use(l.of(caller))
}

// of returns a caller's allowance. The lock must be held.
func (l *limiter) of(caller string) *allowance {
	now := time.Now()
	if now.Sub(l.swept) > time.Minute {
		l.swept = now
		maps.DeleteFunc(l.callers, func(_ string, a *allowance) bool {
			return a.streams == 0 && a.bodies == 0 && now.Sub(a.used) > forgetAfter
		})
	}
	if l.callers[caller] == nil {
		l.callers[caller] = &allowance{refusals: rate.NewLimiter(rate.Every(refusalInterval), refusalBurst)}
	}

	l.callers[caller].used = now
	return l.callers[caller]
}

func (l *limiter) isFull(caller string) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return len(l.callers) >= maxAddresses && l.callers[caller] == nil
}

// holder names the allowance of the call's token, or is empty if it has none. The runs of a task share one. So do
// the sign-ins of a user, but for those as an admin, whose limits are others.
func (c *call) holder() string {
	switch who := c.identity; {
	case who.Task.Job != "":
		return "task " + who.Task.String()
	case who.User != "" && who.ID != "" && who.Role == structs.RoleAdmin:
		return "admin " + who.User
	case who.User != "" && who.ID != "":
		return "user " + who.User
	default:
		return cmp.Or(who.ID, who.Token)
	}
}

func (c *call) address() string {
	host, _, _ := net.SplitHostPort(c.request.RemoteAddr)
	return host
}

func (c *call) limits() structs.TokenLimits {
	if c.route.access == accessPublic {
		return strangerLimits
	}
	return c.identity.Limits.WithDefaults(c.identity.Role)
}

// account is an allowance that a call draws on, with the words for it in a refusal.
type account struct {
	caller, who string
	limits      structs.TokenLimits
}

// accounts gives the caller's own first, so that what it is refused costs those who share the next nothing.
func (c *call) accounts() []account {
	own := account{c.holder(), "token " + strconv.Quote(c.identity.Token), c.limits()}
	switch entitlement := c.identity.Task.Entitlement; {
	case c.route.access == accessPublic:
		if own.caller, own.who = "address "+c.address(), "this address"; c.handler.limiter.isFull(own.caller) {
			own.caller = "address"
		}
	case c.identity.User != "":
		own.who = "user " + strconv.Quote(c.identity.User)
	case entitlement != "":
		return []account{own, {"tasks " + entitlement, "entitlement " + entitlement + ", with all its tasks,", taskLimits}}
	}
	return []account{own}
}

// charge counts the request against its caller's rate, and its body until the call ends.
func (c *call) charge() (err error) {
	bytes := min(c.request.ContentLength, int64(c.limits().Body))
	if bytes < 0 {
		bytes = int64(c.limits().Body)
	}

	for _, from := range c.accounts() {
		if c.handler.limiter.with(from.caller, func(a *allowance) { err = c.draw(from, a, bytes) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) draw(from account, a *allowance, bytes int64) error {
	perSecond := from.limits.Rate
	if a.requests == nil {
		a.requests = rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond)
	}

	switch {
	case !a.requests.Allow():
		wait := (1 - a.requests.Tokens()) / float64(perSecond)
		return c.limited("rate", wait, "%s has passed its rate of %d requests a second", from.who, perSecond)
	case a.bodies+bytes > maxBodiesBytes:
		return c.limited("bodies", 1, "%s has %s of requests under way, which is its limit", from.who, structs.Bytes(maxBodiesBytes))
	case bytes > 0:
		a.bodies += bytes
		c.refunds = append(c.refunds, func() { c.handler.limiter.with(from.caller, func(a *allowance) { a.bodies -= bytes }) })
	}
	return nil
}

// takeStream counts a blocking read, stream or session against its token and the server, until release is called.
func (c *call) takeStream() (release func(), err error) {
	h, accounts := c.handler, c.accounts()
	h.limiter.mutex.Lock()
	defer h.limiter.mutex.Unlock()

	for _, from := range accounts {
		if limit := from.limits.Streams; h.limiter.of(from.caller).streams >= limit {
			return nil, c.limited("streams", 1, "%s has %d blocking reads, streams and sessions open, which is its limit", from.who, limit)
		}
	}

	room := cap(h.open)
	if c.identity.Role != structs.RoleAdmin {
		room -= room / adminReserve
	}
	if len(h.open) >= room {
		return nil, structs.Errorf(structs.CodeUnavailable,
			"this server has %d blocking reads and streams open, which is its limit; try another", room)
	}

	h.open <- struct{}{}
	for _, from := range accounts {
		h.limiter.of(from.caller).streams++
	}
	return func() {
		<-h.open
		for _, from := range accounts {
			h.limiter.with(from.caller, func(a *allowance) { a.streams-- })
		}
	}, nil
}

// limited returns the refusal of a request that may pass after so many seconds.
func (c *call) limited(limit string, seconds float64, format string, args ...any) error {
	c.handler.limiter.refused.WithLabelValues(limit).Inc()

	refusal := structs.Errorf(structs.CodeRateLimited, format+" on this server: try again soon", args...)
	refusal.RetryAfter = structs.Duration(time.Duration(max(1, math.Ceil(seconds))) * time.Second)
	return refusal
}

// admitRefusal says whether a refusal is to be recorded, and how many before it were not.
func (l *limiter) admitRefusal(caller string) (admitted bool, omitted int) {
	l.with(caller, func(a *allowance) {
		if admitted = a.refusals.Allow(); admitted {
			omitted, a.omitted = a.omitted, 0
		} else {
			a.omitted++
		}
	})
	return admitted, omitted
}
