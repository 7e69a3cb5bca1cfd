package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
	"uuid"

	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/controller"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/pubsub"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// resolveTimeout limits the inventory lookup that validates a request. A request can be published without it.
const resolveTimeout = 20 * time.Second

// RequestInput is a request as a person writes it.
type RequestInput struct {
	Kind request.Kind
	// Fields may have local times in From and Until. It has a scope only if Selector is zero.
	Fields request.Fields
	// Selector, unless it is zero, makes one request for each target that it selects.
	Selector Selector
	// Direct means that this process executes the request, in [Service.WaitForRequest] or [Service.RecordDryRun].
	Direct bool
}

// Submission is the validated requests of one [RequestInput].
type Submission struct {
	Parts []*SubmissionPart
	// ResolveErr is why the entries of Parts may be incomplete. It is non-nil if a part has none.
	ResolveErr error

	input        RequestInput
	storedConfig state.StoredConfig
	partByRef    map[resource.Ref]*SubmissionPart
	// overriddenNamespaces have no request of their own, and sleep because a request names their cluster.
	overriddenNamespaces []inventory.Entry
}

// SubmissionPart is one request and the targets that it applies to.
type SubmissionPart struct {
	Fields  request.Fields // with From and Until in RFC 3339
	Request request.Request
	Entries []inventory.Entry // the targets as they were before the request
}

// ListEntries returns the targets of all parts.
func (s *Submission) ListEntries() (entries []inventory.Entry) {
	for _, part := range s.Parts {
		entries = append(entries, part.Entries...)
	}
	return entries
}

// addPart adds a request whose entries no other part has.
func (s *Submission) addPart(part *SubmissionPart) {
	if s.partByRef == nil {
		s.partByRef = map[resource.Ref]*SubmissionPart{}
	}
	s.Parts = append(s.Parts, part)
	for _, entry := range part.Entries {
		s.partByRef[entry.Ref] = part
	}
}

// PrepareRequest is [Service.PrepareSubmission] for one request that has its scope in fields.
func (s *Service) PrepareRequest(ctx context.Context, kind request.Kind, fields request.Fields) (*Submission, error) {
	return s.PrepareSubmission(ctx, RequestInput{Kind: kind, Fields: fields})
}

// PrepareSubmission resolves the targets and the local times of input, and validates
// the requests as the functions would. It changes nothing.
func (s *Service) PrepareSubmission(ctx context.Context, input RequestInput) (*Submission, error) {
	if input.Direct {
		// Pub/Sub does not timestamp a direct request, and the clock can lag Google's by its resolution.
		// After this delay its time is later than that of any request published before the command.
		if err := s.Clock.Sleep(ctx, clock.ServerResolution); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	submission := &Submission{input: input}
	if err := s.resolveParts(ctx, submission); err != nil {
		return nil, err
	}
	if input.Direct && len(submission.ListEntries()) == 0 {
		return nil, submission.ResolveErr
	}
	now := s.Clock.Now()
	if input.Kind == request.KindCancel {
		// The outcome depends on the holds that the cancelled one covers.
		if err := s.loadSubmissionHolds(ctx, submission, now); err != nil {
			return nil, err
		}
	}
	if err := submission.resolveLocalTimes(now); err != nil {
		return nil, InputError{err}
	}
	if err := submission.setPublishTime(now); err != nil {
		return nil, err
	}
	for _, part := range submission.Parts {
		if len(part.Entries) != 1 {
			continue // the function rejects the request for single targets, and accepts it for the others
		}
		if err := part.checkLimits(part.Entries[0]); err != nil {
			return nil, ProblemError{fmt.Errorf("%s: %w", part.Entries[0].Ref, err)}
		}
	}
	return submission, nil
}

// checkLimits returns the error with which entry would reject the request.
func (p *SubmissionPart) checkLimits(entry inventory.Entry) error {
	_, _, err := entry.Stored.Requests.AddRequest(p.Request)
	return cmp.Or(entry.Desired.CheckMaxHold(p.Request), err)
}

// setPublishTime parses each request as if it were published at now.
func (s *Submission) setPublishTime(now time.Time) (err error) {
	publishTime := getTimeAfterHolds(s.ListEntries(), now)
	if !s.input.Direct && publishTime.After(now.Add(clock.ServerResolution)) {
		publishTime = now // Pub/Sub will not order the request after a stored one with a future timestamp
	}
	for _, part := range s.Parts {
		if part.Request, err = parseRequest(s.input.Kind, part.Fields, publishTime); err != nil {
			return err
		}
	}
	return nil
}

// getTimeAfterHolds returns the earliest time, not before now, that is later than every
// stored request of entries. A new request is therefore ordered after those.
func getTimeAfterHolds(entries []inventory.Entry, now time.Time) time.Time {
	for _, entry := range entries {
		if latest := entry.Stored.Requests.GetLatestStamp().Published; !latest.Before(now) {
			now = latest.Add(time.Millisecond)
		}
	}
	return now
}

func parseRequest(kind request.Kind, fields request.Fields, now time.Time) (req request.Request, err error) {
	message, err := fields.ToMessage()
	if message.PublishedAt = now; err == nil {
		req, err = request.Parse(message, kind, now)
	}
	if err != nil {
		return req, InputError{err}
	}
	return req, nil
}

// PublishRequest publishes the requests of submission, unless it is direct, and sets their IDs.
func (s *Service) PublishRequest(ctx context.Context, submission *Submission) (err error) {
	if err := submission.setPublishTime(s.Clock.Now()); err != nil { // a confirmation may have taken minutes
		return err
	}
	if submission.input.Direct {
		for _, part := range submission.Parts {
			part.Request.ID = "direct-" + uuid.New().String()
		}
		return nil
	}
	messages := make([]pubsub.Message, len(submission.Parts))
	for i, part := range submission.Parts {
		if messages[i], err = part.Fields.ToMessage(); err != nil {
			return err
		}
	}
	ids, err := s.Publisher.Publish(ctx, controller.GetFunction(submission.input.Kind), messages...)
	if err != nil || len(ids) != len(messages) {
		return errors.Join(err, submission.ResolveErr, errors.New("the request may not have been published: run `curfew doctor`, or use --direct to execute it locally"))
	}
	for i, part := range submission.Parts {
		part.Request.ID = ids[i]
	}
	return nil
}
