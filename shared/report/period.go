package report

import (
	"slices"
	"time"

	"example.com/curfew/shared/schedule"
)

// Period is the half-open interval [From, To).
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// intersect returns the overlap of p and other, which may be empty.
func (p Period) intersect(other Period) Period {
	return Period{schedule.MaxTime(p.From, other.From), minTime(p.To, other.To)}
}

func (p Period) getHours() float64 { return max(p.To.Sub(p.From).Hours(), 0) }

func (p Period) isEmpty() bool { return !p.From.Before(p.To) }

func (p Period) contains(t time.Time) bool { return !t.Before(p.From) && t.Before(p.To) }

func minTime(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
