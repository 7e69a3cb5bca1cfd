package parallel_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
)

func TestCacheRepeatsOnlyExpiredAndRetryableReads(t *testing.T) {
	const maxAge = time.Minute
	for name, test := range map[string]struct {
		err               error
		delay             time.Duration
		expectedReadCount int32
	}{
		"result":          {nil, 0, 1},
		"expired result":  {nil, maxAge, 2},
		"permanent error": {resource.NewErrorf(resource.PermissionDenied, "denied"), 0, 1},
		"retryable error": {resource.NewErrorf(resource.Throttled, "throttled"), 0, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			var cache parallel.Cache[string, int32]
			var readCount atomic.Int32
			read := func() (int32, error) {
				time.Sleep(time.Second) // lets the concurrent callers arrive
				return readCount.Add(1), test.err
			}
			for _, expected := range []int32{1, test.expectedReadCount} {
				parallel.ForEach(make([]int, 3), 3, func(int, int) {
					if actual, err := cache.GetRecent("key", time.Now(), maxAge, read); actual != expected || !errors.Is(err, test.err) {
						t.Errorf("%s: the cache returned read %d with error %v, expected read %d", name, actual, err, expected)
					}
				})
				time.Sleep(test.delay)
			}
		})
	}
}
