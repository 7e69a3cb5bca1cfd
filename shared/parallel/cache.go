package parallel

import (
	"math"
	"sync/atomic"
	"time"

	"example.com/curfew/shared/resource"
)

// Cache shares one API read for each key. It keeps results and permanent errors, and shares any
// other error only with concurrent callers. The zero value is empty, and it is safe for concurrent use.
type Cache[K comparable, V any] struct {
	reads Map[K, *cachedRead[V]]
}

type cachedRead[V any] struct {
	startedAt  time.Time
	value      V
	err        Once[error]
	needsRetry atomic.Bool
}

// Get returns the result for key, and calls read if there is none.
func (c *Cache[K, V]) Get(key K, read func() (V, error)) (V, error) {
	return c.GetRecent(key, time.Time{}, math.MaxInt64, read)
}

// GetRecent is like [Cache.Get], and uses only a read that started less than maxAge before now.
func (c *Cache[K, V]) GetRecent(key K, now time.Time, maxAge time.Duration, read func() (V, error)) (V, error) {
	isStale := func(cached *cachedRead[V]) bool {
		return cached.needsRetry.Load() || now.Sub(cached.startedAt) >= maxAge
	}
	cached := c.reads.GetOrReplace(key, isStale, func() *cachedRead[V] { return &cachedRead[V]{startedAt: now} })
	err := cached.err.Get(func() (err error) {
		cached.value, err = read()
		cached.needsRetry.Store(err != nil && !resource.IsPermanent(err))
		return err
	})
	return cached.value, err
}
