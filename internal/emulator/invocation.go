package emulator

import (
	"context"
	"errors"
	"strconv"
)

// ErrKilled is returned by the API calls of a killed invocation.
var ErrKilled = errors.New("emulator: the invocation was killed")

// invocation is one execution of a subscriber or of a function passed to StartInvocation.
type invocation struct {
	name         string
	timeline     *timeline
	cancel       context.CancelCauseFunc
	sleeperCount int
	ended        bool
}

type invocationKey struct{}

func invocationFromContext(ctx context.Context) *invocation {
	inv, _ := ctx.Value(invocationKey{}).(*invocation)
	return inv
}

// GetInvocation returns the name of the invocation that ctx belongs to, such as "worker#12", or "".
func GetInvocation(ctx context.Context) string {
	if inv := invocationFromContext(ctx); inv != nil {
		return inv.name
	}
	return ""
}

// StartInvocation runs f as an invocation: the clock does not advance while f is active, f can be killed,
// and Close waits for it. The returned channel receives the result of f.
func (e *Emulator) StartInvocation(name string, f func(context.Context) error) <-chan error {
	result := make(chan error, 1)
	e.withLock(func() { e.startInvocation(name, f, func(err error) { result <- err }) })
	return result
}

// KillInvocation simulates a crash: it cancels the invocation's context, fails its later calls, and
// retries its delivery.
func (e *Emulator) KillInvocation(invocation string) {
	e.withLock(func() {
		if invocation != "" {
			e.killed[invocation] = true
		}
		if inv := e.invocations[invocation]; inv != nil {
			inv.cancel(ErrKilled)
		}
	})
}

// startInvocation runs f in a goroutine. done is called with the lock held.
func (e *Emulator) startInvocation(name string, f func(context.Context) error, done func(error)) {
	if e.ctx.Err() != nil {
		done(ErrClosed)
		return
	}
	ctx, cancel := context.WithCancelCause(e.ctx)
	inv := &invocation{name: name + "#" + strconv.FormatInt(e.nextID(), 10), timeline: &e.timeline, cancel: cancel}
	e.invocations[inv.name] = inv
	e.activeCount++
	e.goroutines.Go(func() {
		err := f(context.WithValue(ctx, invocationKey{}, inv))
		e.withLock(func() {
			if inv.sleeperCount == 0 {
				e.activeCount--
			}
			inv.ended = true
			delete(e.invocations, inv.name)
			if e.killed[inv.name] {
				err = ErrKilled
			}
			done(err)
		})
		cancel(nil)
	})
}

// trackSleeper updates the counters when a goroutine enters (delta +1) or leaves (delta -1) Sleep.
func (t *timeline) trackSleeper(inv *invocation, delta int) {
	if inv == nil {
		t.anonymousSleepers += delta
		return
	}
	wasActive := inv.sleeperCount == 0
	inv.sleeperCount += delta
	if !inv.ended && wasActive != (inv.sleeperCount == 0) {
		t.activeCount -= delta
	}
}

// markRemote marks the invocation of ctx as running behind a socket, which does not propagate its context.
// Until unmark is called, one anonymous sleeper is attributed to it.
func markRemote(ctx context.Context) (unmark func()) {
	inv := invocationFromContext(ctx)
	if inv == nil {
		return func() {}
	}
	t := inv.timeline
	t.withLock(func() { t.remoteCount++ })
	return func() { t.withLock(func() { t.remoteCount-- }) }
}
