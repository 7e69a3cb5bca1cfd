// Package clock abstracts the time source, so that the emulator can run the
// real functions on simulated time.
package clock

import (
	"context"
	"time"
)

// Clock provides the current time and a cancellable sleep.
//
// Only one goroutine of an invocation calls Sleep, and only while the
// invocation has no other work in flight. An emulator may therefore advance
// the time whenever every invocation is blocked in Sleep.
type Clock interface {
	Now() time.Time
	// Sleep returns after d, or earlier with the context's error.
	Sleep(ctx context.Context, d time.Duration) error
}

// System implements [Clock] with the operating system's clock.
type System struct{}

// Now returns the current time in UTC.
func (System) Now() time.Time { return time.Now().UTC() }

// Sleep implements [Clock].
func (System) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
