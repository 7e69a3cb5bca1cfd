package emulator

import (
	"context"
	"encoding/json/v2"
	"errors"
	"net/http"
	"time"
)

// Clock provides the current time and sleeps. [Emulator] implements it.
type Clock interface {
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}

// ErrClosed is returned by sleeps and API calls after [Emulator.Close].
var ErrClosed = errors.New("emulator: closed")

// Sleep blocks for d of emulated time or until ctx is done. An invocation must pass a context derived from
// its own, so that AdvanceTo can detect that it is sleeping.
func (e *Emulator) Sleep(ctx context.Context, d time.Duration) error {
	if err := ctx.Err(); err != nil || d <= 0 {
		return err
	}
	if e.mode == SystemTime {
		timer := time.NewTimer(d)
		defer timer.Stop()
		return waitForChannel(ctx, e.ctx, timer.C)
	}
	inv, elapsed := invocationFromContext(ctx), make(chan struct{})
	var timerEvent *event
	e.withLock(func() {
		e.trackSleeper(inv, +1)
		timerEvent = e.scheduleEvent(d, func() {
			e.trackSleeper(inv, -1)
			close(elapsed)
		})
	})
	err := waitForChannel(ctx, e.ctx, elapsed)
	if err != nil {
		e.withLock(func() {
			if timerEvent.isPending() {
				e.cancelEvent(timerEvent)
				e.trackSleeper(inv, -1)
			}
		})
	}
	return err
}

func waitForChannel[T any](ctx, emulatorCtx context.Context, done <-chan T) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-emulatorCtx.Done():
		return ErrClosed
	}
}

// AdvanceTo runs all events up to t in order. It advances the clock whenever every invocation has returned
// or is in Sleep, and returns when that is true at t. With SystemTime it sleeps until t.
func (e *Emulator) AdvanceTo(t time.Time) {
	if e.mode == SystemTime {
		_ = e.Sleep(e.ctx, t.Sub(e.Now())) // Fails only after Close.
		return
	}
	for reached := false; !reached && e.ctx.Err() == nil; {
		var idle chan struct{}
		e.withLock(func() {
			if e.isIdle() {
				reached = !e.advanceToNextEvent(t)
				return
			}
			if e.idle == nil {
				e.idle = make(chan struct{})
			}
			idle = e.idle
		})
		if idle != nil {
			_ = waitForChannel(e.ctx, e.ctx, idle) // The loop condition handles Close.
		}
	}
}

// Advance calls AdvanceTo with Now() + d.
func (e *Emulator) Advance(d time.Duration) { e.AdvanceTo(e.Now().Add(d)) }

// StartClock makes a ManualTime clock advance in real time from now on, like OffsetTime. timings apply to
// operations that start later.
func (e *Emulator) StartClock(timings Timings) {
	e.withLock(func() {
		e.runningSince.CompareAndSwap(nil, new(time.Now()))
		e.timings = timings
	})
}

// RunAt calls f at time t without the lock held. f must not sleep; use StartInvocation from f for that.
func (e *Emulator) RunAt(t time.Time, f func()) {
	e.withLock(func() { e.scheduleEvent(t.Sub(e.now), func() { e.runAfterUnlock(f) }) })
}

// advanceToNextEvent sets the clock to the earlier of the next event and limit, and reports whether the
// clock changed.
func (t *timeline) advanceToNextEvent(limit time.Time) bool {
	if len(t.events) > 0 && t.events[0].at.Before(limit) {
		limit = t.events[0].at
	}
	if !limit.After(t.now) {
		return false
	}
	t.offset.Add(int64(limit.Sub(t.now)))
	t.now, t.timerAt = limit, time.Time{}
	return true
}

func (t *timeline) isIdle() bool {
	return len(t.deferred) == 0 && t.activeCount <= min(t.remoteCount, t.anonymousSleepers)
}

func (e *Emulator) serveClock(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		var body struct {
			To time.Time `json:"to"`
		}
		if err := json.UnmarshalRead(r.Body, &body); err != nil || body.To.IsZero() {
			WriteError(w, Errorf(http.StatusBadRequest, `Send {"to":"TIME"}, with an RFC 3339 time.`))
			return
		}
		if e.mode == SystemTime {
			WriteError(w, newFailedPrecondition("This emulator runs on system time, which cannot jump."))
			return
		}
		e.AdvanceTo(body.To)
	}
	WriteJSON(w, jsonObject{"now": e.Now()})
}
