package pools

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// probeInterval is how often one cluster tests a project whose write quota is exhausted.
	probeInterval = 2 * time.Second
	// For contentionWindow after a rejection or a refill, resizes take precedence over settings.
	contentionWindow = 10 * time.Second
)

// writeQuota tracks one project's GKE write quota, as far as one invocation can observe it.
type writeQuota struct {
	isShared bool // other invocations may be waiting for the same quota

	mu              sync.Mutex
	probes          *rate.Limiter // nil unless the quota is exhausted
	lastThrottledAt time.Time
}

func (q *writeQuota) recordThrottling(now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.probes, q.lastThrottledAt = rate.NewLimiter(rate.Every(probeInterval), 1), now
	q.probes.AllowN(now, 1) // the rejected write counts as the first probe
}

func (q *writeQuota) recordSuccess() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.probes = nil
}

// allow reports whether a cluster may write: every cluster while quota remains, and otherwise one per probeInterval.
func (q *writeQuota) allow(now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.probes == nil || q.probes.AllowN(now, 1)
}

func (q *writeQuota) isExhausted() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.probes != nil
}

func (q *writeQuota) wasRecentlyThrottled(now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return now.Sub(q.lastThrottledAt) < contentionWindow
}

// isContended reports whether resizes may be waiting for the quota, in this or another
// invocation. Google refills rate quotas at the start of each minute.
func (q *writeQuota) isContended(now time.Time) bool {
	return q.wasRecentlyThrottled(now) || q.isShared && now.Sub(now.Truncate(time.Minute)) < contentionWindow
}
