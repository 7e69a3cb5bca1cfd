package resource

import "time"

// Backoff is an exponential delay between attempts.
type Backoff struct{ Initial, Max time.Duration }

// GetNextDelay returns twice the previous delay, within Initial and Max.
func (b Backoff) GetNextDelay(previous time.Duration) time.Duration {
	return min(max(2*previous, b.Initial), b.Max)
}

// GetDelay returns the delay after failureCount consecutive failures.
func (b Backoff) GetDelay(failureCount int) time.Duration {
	delay := b.Initial
	for ; failureCount > 1 && delay < b.Max; failureCount-- {
		delay = b.GetNextDelay(delay)
	}
	return delay
}
