// Package parallel runs independent calls concurrently, and shares results between them.
package parallel

import "sync"

// ForEach calls process for each item, with at most limit calls in flight, and
// returns when all have returned. Unlike errgroup it has no shared error:
// process stores each item's result under its index.
func ForEach[T any](items []T, limit int, process func(index int, item T)) {
	var calls sync.WaitGroup
	slots := make(chan struct{}, limit)
	for i, item := range items {
		slots <- struct{}{}
		calls.Go(func() {
			defer func() { <-slots }()
			process(i, item)
		})
	}
	calls.Wait()
}
