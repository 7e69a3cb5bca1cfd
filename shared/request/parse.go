package request

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
)

const (
	maxValueSize    = 1024 // in bytes
	maxHoldDuration = 10 * 365 * 24 * time.Hour
	// maxClockSkew limits how far in the future a publish time may be, because a request
	// takes precedence over every request that is published before it.
	maxClockSkew = 5 * time.Minute
)

// requestIDPattern matches Pub/Sub message IDs and the IDs that curfew generates.
var requestIDPattern = regexp.MustCompile(`^[A-Za-z0-9_.:-]{1,64}$`)

// Parse parses m as a request of the given kind, which the topic determines. An error
// is permanent; the returned request then has only the fields that could be parsed.
func Parse(m Message, kind Kind, now time.Time) (Request, error) {
	f, err := parseFields(m)
	stamp := Stamp{m.ID, m.PublishedAt}
	if err != nil {
		return new(parser).newRequest(f, stamp, kind), err
	}
	return f.Parse(stamp, kind, now)
}

// Parse is like the function [Parse], for decoded fields.
func (f Fields) Parse(stamp Stamp, kind Kind, now time.Time) (Request, error) {
	var p parser
	r := p.newRequest(f, stamp, kind)
	if f == (Fields{}) {
		return r, errors.New("the message is empty: set cluster, target, schedule or all")
	}
	r.Cancel = p.parseNonEmpty("cancel", f.Cancel)
	if p.parseBool("resume", f.Resume) {
		r.Kind = KindResume
	} else if r.Cancel != "" {
		r.Kind = KindCancel
	}
	r.DryRun = p.parseBool("dry_run", f.DryRun)
	r.Scope = p.parseScope(f)
	r.From = p.parseTime("from", p.parseNonEmpty("from", f.From)).Truncate(time.Second)
	r.Until = p.parseEndTime(f, r)
	return r, errors.Join(append(p.errs, r.Validate(kind, now))...)
}

// Validate returns an error if r is not a request that the topic of topicKind
// can accept at now. It applies to parsed requests and to those in a batch.
func (r Request) Validate(topicKind Kind, now time.Time) error {
	switch {
	case r.Kind != topicKind && r.Kind != KindResume && r.Kind != KindCancel:
		return fmt.Errorf("a %.40q request cannot be published to the topic for %s requests", r.Kind, topicKind)
	case max(len(r.ID), len(r.Actor), len(r.Reason)) > maxValueSize:
		return fmt.Errorf("id, actor and reason are limited to %d bytes each", maxValueSize)
	case r.Published.Unix() <= 0:
		return errors.New("the message has no publish time, which is required to order requests; publish it to the topic")
	case r.IsInFuture(now):
		return fmt.Errorf("the publish time, %s, is more than 5 minutes in the future", r.Published.Format(time.RFC3339))
	case r.Kind == KindCancel && !requestIDPattern.MatchString(r.Cancel):
		return fmt.Errorf("cancel must be the request ID of a hold, as `curfew holds` lists it, not %.80q", r.Cancel)
	case r.Kind != KindCancel && r.Cancel != "":
		return fmt.Errorf("a %s request does not accept cancel", r.Kind)
	}
	return r.validateInterval()
}

func (r Request) validateInterval() error {
	switch {
	case !r.Kind.PlacesHold() && !r.Until.IsZero():
		return fmt.Errorf("%s accepts neither for nor until", r.Kind)
	case !r.From.IsZero() && r.Kind != KindWake:
		return fmt.Errorf("from is valid only in a wake request, not in a %s request", r.Kind)
	case !r.From.IsZero() && (r.Published.Sub(r.From) > maxClockSkew || r.From.Sub(r.Published) > maxHoldDuration):
		return fmt.Errorf("from must not be in the past, and must be within ten years; it is %s", r.From.Format(time.RFC3339))
	case r.Until.IsZero():
	case !r.Until.After(r.Published) || r.Until.Sub(r.Published) > maxHoldDuration:
		return fmt.Errorf("the hold must end after it was published, and within ten years; it would end at %s", r.Until.Format(time.RFC3339))
	case !r.Until.After(r.From):
		return fmt.Errorf("the hold must end after from, %s; it would end at %s", r.From.Format(time.RFC3339), r.Until.Format(time.RFC3339))
	}
	return nil
}

// CheckMaxHold returns an error if r is a wake request whose hold, on a target with
// the schedule s, is longer than maxHold. A maxHold of 0 means no limit, and s may be nil.
func (r Request) CheckMaxHold(maxHold time.Duration, s *schedule.Schedule) error {
	if r.Kind != KindWake || maxHold == 0 {
		return nil
	}
	limit, end := format.FormatDuration(maxHold), newHold(r).resolve(s).Until
	if end.IsZero() {
		return fmt.Errorf("the hold would never expire, and the target's max_hold is %s: set for or until", limit)
	}
	if duration := end.Sub(cmp.Or(r.From, r.Published)); duration > maxHold {
		return fmt.Errorf("the hold would last %s, and the target's max_hold is %s: set an earlier end with for or until", format.FormatDuration(duration), limit)
	}
	return nil
}

// IsInFuture reports whether s.Published is more than maxClockSkew after now.
func (s Stamp) IsInFuture(now time.Time) bool { return s.Published.After(now.Add(maxClockSkew)) }

// parser accumulates the errors of one request.
type parser struct{ errs []error }

func (p *parser) addErrorf(format string, args ...any) {
	p.errs = append(p.errs, fmt.Errorf(format, args...))
}

func (p *parser) parseText(key string, value *string) string {
	if value == nil {
		return ""
	}
	if len(*value) > maxValueSize {
		p.addErrorf("%s is %d bytes; the limit is %d", key, len(*value), maxValueSize)
		return ""
	}
	return strings.ToValidUTF8(*value, "\ufffd")
}

// parseNonEmpty parses a value that may be absent but not empty, because an empty
// value usually comes from an unset shell variable.
func (p *parser) parseNonEmpty(key string, value *string) string {
	if value != nil && strings.TrimSpace(*value) == "" {
		p.addErrorf("%s is empty", key)
	}
	return strings.TrimSpace(p.parseText(key, value))
}

func (p *parser) parseBool(key string, value *string) bool {
	text := p.parseNonEmpty(key, value)
	isTrue, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		p.addErrorf("%s must be true or false, not %.40q", key, text)
	}
	return isTrue
}

// newRequest returns the fields of a request that its rejection record needs.
func (p *parser) newRequest(f Fields, stamp Stamp, kind Kind) Request {
	return Request{Stamp: stamp, Kind: kind, Reason: p.parseText("reason", f.Reason), Actor: p.parseText("actor", f.Actor)}
}

// parseTime returns the zero time if text is empty or invalid.
func (p *parser) parseTime(key, text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	switch {
	case text == "":
	case err != nil:
		p.addErrorf("%s must be an RFC 3339 time with its offset, such as 2027-03-26T18:00:00+01:00, not %.40q", key, text)
	case t.Unix() <= 0: // includes the zero time, which would mean that the key is absent
		p.addErrorf("%s is in the past, but a hold must end after it was published: found %.40q", key, text)
	default:
		return t.UTC()
	}
	return time.Time{}
}

func (p *parser) parseEndTime(f Fields, r Request) time.Time {
	durationText, endText := p.parseNonEmpty("for", f.For), p.parseNonEmpty("until", f.Until)
	if durationText == "" {
		return p.parseTime("until", endText)
	}
	switch duration, err := format.ParseDuration(durationText); {
	case endText != "":
		p.addErrorf("set for or until, not both")
	case err != nil:
		p.addErrorf("for: %w", err)
	default:
		return cmp.Or(r.From, r.Published).Add(duration).UTC()
	}
	return time.Time{}
}
