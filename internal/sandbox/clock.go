package sandbox

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"time"

	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/gcp"
)

// ClockEnvVar is the environment variable that holds the URL of the sandbox clock.
const ClockEnvVar = "CURFEW_CLOCK"

// offsetClock is the system clock shifted by offset.
type offsetClock struct {
	clock.System
	offset time.Duration
}

func (c offsetClock) Now() time.Time { return c.System.Now().Add(c.offset) }

// ReadClock returns a clock that matches the sandbox clock at url until that clock is advanced.
func ReadClock(ctx context.Context, url string) (clock.Clock, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	now, err := callClock(ctx, http.MethodGet, url, nil)
	return offsetClock{offset: time.Until(now)}, err
}

// AdvanceClock runs all sandbox events up to target and returns the new sandbox time.
func AdvanceClock(ctx context.Context, url string, target time.Time) (time.Time, error) {
	return callClock(ctx, http.MethodPost, url, fmt.Appendf(nil, `{"to":%q}`, target.Format(time.RFC3339Nano)))
}

func callClock(ctx context.Context, method, url string, body []byte) (time.Time, error) {
	if err := gcp.CheckLoopback(url); err != nil {
		return time.Time{}, fmt.Errorf("%s: %w", ClockEnvVar, err)
	}
	conn, err := gcp.Connect(ctx, url)
	if err != nil {
		return time.Time{}, err
	}
	defer conn.HTTP.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return time.Time{}, err
	}
	response, err := conn.HTTP.Do(request)
	if err != nil {
		return time.Time{}, fmt.Errorf("cannot reach the emulator: restart `curfew emulate` and apply its new export lines, or open a new shell to stop using it: %w", err)
	}
	defer response.Body.Close()
	var clockState struct {
		Now time.Time `json:"now"`
	}
	if json.UnmarshalRead(response.Body, &clockState) != nil || clockState.Now.IsZero() {
		return time.Time{}, fmt.Errorf("%s does not point to a `curfew emulate` clock: response with status %s contains no time", ClockEnvVar, response.Status)
	}
	return clockState.Now, nil
}
