package service

import (
	"fmt"
	"regexp"
	"time"

	"example.com/curfew/shared/schedule"
)

// relativeDay matches a time that counts from the current date, and so never from the start of a hold.
var relativeDay = regexp.MustCompile(`(?i)today|tomorrow`)

// resolveLocalTimes sets From and Until of each part to the input's values in RFC 3339.
func (s *Submission) resolveLocalTimes(now time.Time) (err error) {
	var from, until time.Time
	if text := s.input.Fields.From; text != nil {
		if from, err = s.parseLocalTime(*text, now); err != nil {
			return fmt.Errorf("from: %w", err)
		}
	}
	if text := s.input.Fields.Until; text != nil {
		base := now
		if from.After(now) && !relativeDay.MatchString(*text) {
			base = from // "from Sat 09:00 until 18:00" ends on Saturday
		}
		if until, err = s.parseLocalTime(*text, base); err != nil {
			return fmt.Errorf("until: %w", err)
		}
	}
	for _, part := range s.Parts {
		if part.Fields.From != nil {
			part.Fields.From = new(from.Format(time.RFC3339))
		}
		if part.Fields.Until != nil {
			part.Fields.Until = new(until.Format(time.RFC3339))
		}
	}
	return nil
}

// parseLocalTime accepts a time without a zone only if it is the same instant for every target.
func (s *Submission) parseLocalTime(text string, base time.Time) (time.Time, error) {
	result, err := schedule.ParseLocalTime(text, base.UTC())
	if inOtherZone, _ := schedule.ParseLocalTime(text, base.In(time.FixedZone("", 3600))); err != nil || inOtherZone.Equal(result) {
		return result, err // text does not depend on the zone
	}
	ambiguousErr := fmt.Errorf("%.40q is ambiguous because the targets' schedules do not define a single time zone: use a duration, or an RFC 3339 time such as 2027-03-26T18:00:00+01:00", text)
	result = time.Time{}
	for _, part := range s.Parts {
		if len(part.Entries) == 0 || s.storedConfig.Err != nil {
			return time.Time{}, ambiguousErr
		}
		for _, entry := range part.Entries {
			local, err := schedule.ParseLocalTime(text, toScheduleTime(base, entry, s.storedConfig.Config))
			if err != nil {
				return time.Time{}, err
			} else if entry.Desired.Membership.Schedule == "" || !result.IsZero() && !local.Equal(result) {
				return time.Time{}, ambiguousErr
			}
			result = local
		}
	}
	return result, nil
}
