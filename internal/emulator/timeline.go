package emulator

import (
	"container/heap"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// timeline holds the clock, the event queue and the emulator's mutex. Events run in order with the mutex
// held, before any call at or after their time.
type timeline struct {
	mode         TimeMode
	start        time.Time
	runningSince atomic.Pointer[time.Time] // real time; nil while the clock is stopped
	offset       atomic.Int64

	ctx        context.Context // canceled by Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu           sync.Mutex
	now          time.Time // time of the event or call that holds the mutex
	events       eventQueue
	lastSequence uint64
	timer        *time.Timer
	timerAt      time.Time
	deferred     []func()

	invocations       map[string]*invocation
	activeCount       int // invocations that are not in Sleep, plus running hooks
	remoteCount       int // invocations whose context is not propagated to Sleep
	anonymousSleepers int // Sleep calls whose context has no invocation
	idle              chan struct{}
}

type event struct {
	at       time.Time
	sequence uint64
	index    int // heap index, or -1 if not queued
	run      func()
}

// Now returns the emulated time in UTC.
func (t *timeline) Now() time.Time {
	if t.mode == SystemTime {
		return time.Now().UTC()
	}
	now := t.start.Add(time.Duration(t.offset.Load()))
	if since := t.runningSince.Load(); since != nil {
		return now.Add(time.Since(*since))
	}
	return now
}

// Close stops event processing, cancels in-flight deliveries and waits for them to return.
func (t *timeline) Close() {
	t.mu.Lock()
	t.cancel()
	if t.timer != nil {
		t.timer.Stop()
	}
	t.mu.Unlock()
	t.goroutines.Wait()
}

func (t *timeline) lock() {
	t.mu.Lock()
	t.runDueEvents(t.Now())
}

func (t *timeline) unlock() {
	t.runDueEvents(t.now)
	t.resetTimer()
	deferred := t.deferred
	t.deferred = nil
	if len(deferred) > 0 {
		t.activeCount++
	}
	if t.idle != nil && t.isIdle() {
		close(t.idle)
		t.idle = nil
	}
	t.mu.Unlock()
	if len(deferred) == 0 {
		return
	}
	for _, f := range deferred {
		f()
	}
	t.withLock(func() { t.activeCount-- })
}

func (t *timeline) withLock(f func()) {
	t.lock()
	defer t.unlock()
	f()
}

// runAfterUnlock defers f until the mutex is released. Hooks must be called this way.
func (t *timeline) runAfterUnlock(f func()) { t.deferred = append(t.deferred, f) }

func (t *timeline) runDueEvents(now time.Time) {
	for len(t.events) > 0 && !t.events[0].at.After(now) && t.ctx.Err() == nil {
		ev := heap.Pop(&t.events).(*event)
		t.now = ev.at
		ev.run()
	}
	t.now = now
}

// resetTimer sets the timer to the time of the next event.
func (t *timeline) resetTimer() {
	if t.mode != SystemTime && t.runningSince.Load() == nil || len(t.events) == 0 || t.events[0].at.Equal(t.timerAt) || t.ctx.Err() != nil {
		return
	}
	t.timerAt = t.events[0].at
	wait := t.timerAt.Sub(t.Now())
	if t.timer != nil {
		t.timer.Reset(wait)
		return
	}
	t.timer = time.AfterFunc(wait, func() { t.withLock(func() { t.timerAt = time.Time{} }) })
}

func (t *timeline) scheduleEvent(d time.Duration, run func()) *event {
	t.lastSequence++
	ev := &event{at: t.now.Add(max(d, 0)), sequence: t.lastSequence, run: run}
	heap.Push(&t.events, ev)
	return ev
}

// cancelEvent removes ev from the queue. ev may be nil or may have already run.
func (t *timeline) cancelEvent(ev *event) {
	if ev.isPending() {
		heap.Remove(&t.events, ev.index)
	}
}

func (ev *event) isPending() bool { return ev != nil && ev.index >= 0 }

type eventQueue []*event

func (q eventQueue) Len() int { return len(q) }

func (q eventQueue) Less(i, j int) bool {
	c := q[i].at.Compare(q[j].at)
	return c < 0 || c == 0 && q[i].sequence < q[j].sequence
}

func (q eventQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *eventQueue) Push(x any) {
	ev := x.(*event)
	ev.index = len(*q)
	*q = append(*q, ev)
}

func (q *eventQueue) Pop() any {
	last := len(*q) - 1
	ev := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	ev.index = -1
	return ev
}
