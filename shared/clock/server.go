package clock

import (
	"net/http"
	"sync"
	"time"
)

// ServerResolution is the resolution of the HTTP Date header, and so the most by which a [Server] clock lags.
const ServerResolution = time.Second

// Server is a [Clock] that follows the Date header of HTTP responses, so that an error in the
// local clock has no effect. It is never ahead of the server, and after the first response it
// never moves backward. It is also the [http.RoundTripper] that observes the responses.
type Server struct {
	Clock // sleeps, and provides the time until the first response
	Next  http.RoundTripper

	mu         sync.Mutex
	date       time.Time // the Date header that gives the latest current time
	receivedAt time.Time // when date was received; only its monotonic reading is used
}

// Now returns the server's time.
func (s *Server) Now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.date.IsZero() {
		return s.Clock.Now()
	}
	return s.date.Add(time.Since(s.receivedAt))
}

// RoundTrip implements [http.RoundTripper].
func (s *Server) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.Next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		// Each header is a lower bound of the server's time, so the latest bound is the most accurate.
		if s.date.IsZero() || date.After(s.date.Add(time.Since(s.receivedAt))) {
			s.date, s.receivedAt = date.UTC(), time.Now()
		}
	}
	return response, nil
}
