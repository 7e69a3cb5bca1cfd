package parallel

import "sync"

// Once is like [sync.OnceValue], but blocks on a channel, which lets the fake time of testing/synctest advance.
type Once[T any] struct {
	start sync.Once
	done  chan struct{}
	value T
}

// Get returns the result of compute, which only the first call runs.
func (o *Once[T]) Get(compute func() T) T {
	o.start.Do(func() {
		o.done = make(chan struct{})
		go func() {
			defer close(o.done)
			o.value = compute()
		}()
	})
	<-o.done
	return o.value
}
