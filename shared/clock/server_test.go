package clock_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/shared/clock"
)

// dateServer responds with the Date header of a clock that is offset from the local one.
type dateServer struct{ offset time.Duration }

func (s *dateServer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Header: http.Header{"Date": {time.Now().Add(s.offset).UTC().Format(http.TimeFormat)}}, Body: http.NoBody}, nil
}

func TestServerClockIsAMonotonicLowerBound(t *testing.T) {
	for _, offset := range []time.Duration{-time.Hour - 300*time.Millisecond, 700 * time.Millisecond, 24 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			serverClock := &clock.Server{Clock: clock.System{}, Next: &dateServer{offset}}
			if actual := serverClock.Now(); !actual.Equal(time.Now()) {
				t.Errorf("Now() = %v before the first response, expected the local time", actual)
			}
			previousLag := clock.ServerResolution
			for range 20 {
				time.Sleep(130 * time.Millisecond)
				if _, err := serverClock.RoundTrip(new(http.Request)); err != nil { //nolint:bodyclose // the stub response has no body
					t.Fatal(err)
				}
				lag := time.Now().Add(offset).Sub(serverClock.Now())
				if lag < 0 || lag > previousLag {
					t.Fatalf("offset %v: lag is %v, expected 0 to %v", offset, lag, previousLag)
				}
				previousLag = lag
			}
			if previousLag >= 130*time.Millisecond {
				t.Errorf("offset %v: final lag is %v, expected less than the interval between responses", offset, previousLag)
			}
		})
	}
}
