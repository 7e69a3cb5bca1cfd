package emulator

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// Eventarc's retry policy.
const (
	minBackoff    = 10 * time.Second
	maxBackoff    = 600 * time.Second
	retryDuration = 24 * time.Hour
)

// Subscriber handles a push delivery in its own invocation. The message is redelivered if it returns an
// error or exceeds Timings.PushTimeout. The timeout does not cancel ctx.
type Subscriber func(ctx context.Context, m Message) error

// Subscription pushes a topic's messages to a subscriber.
type Subscription struct {
	e                            *Emulator
	topic                        *topic
	name, fullName               string
	receive                      Subscriber
	unavailable, noRetry, closed bool
}

// Subscribe creates a push subscription on topic (projects/P/topics/T), creating the topic if necessary.
// name is the subscription ID and the prefix of the subscriber's invocation names.
func (e *Emulator) Subscribe(topic, name string, receive Subscriber) *Subscription {
	e.lock()
	defer e.unlock()
	s := &Subscription{
		e: e, topic: e.addTopic(topic), receive: receive,
		name: name, fullName: "projects/" + getPathSegment(topic, "projects") + "/subscriptions/" + name,
	}
	s.topic.subscriptions = append(s.topic.subscriptions, s)
	return s
}

// SetUnavailable sets whether deliveries fail without reaching the subscriber.
func (s *Subscription) SetUnavailable(unavailable bool) {
	s.e.withLock(func() { s.unavailable = unavailable })
}

// SetRetry sets whether failed deliveries are retried. The default is true.
func (s *Subscription) SetRetry(retry bool) { s.e.withLock(func() { s.noRetry = !retry }) }

// Close deletes the subscription and discards its undelivered messages.
func (s *Subscription) Close() {
	s.e.withLock(func() {
		s.closed = true
		s.topic.subscriptions = slices.DeleteFunc(s.topic.subscriptions, func(other *Subscription) bool { return other == s })
	})
}

// DeliveryPolicy returns one delay per copy of a message. An empty result drops the message; several
// delays duplicate it.
type DeliveryPolicy func(Message) []time.Duration

// SetDeliveryPolicy sets the policy for all subscriptions. A nil policy delivers each message once,
// immediately.
func (e *Emulator) SetDeliveryPolicy(d DeliveryPolicy) {
	e.withLock(func() { e.hooks.deliveryPolicy = d })
}

// DeliveryFaults holds the probabilities, from 0 to 1, that a message is dropped, delayed or duplicated.
type DeliveryFaults struct {
	Seed                               uint64
	LossRate, DelayRate, DuplicateRate float64
	MaxDelay                           time.Duration
}

// ComputeDelays is a [DeliveryPolicy] whose result depends only on Seed and m.
func (faults DeliveryFaults) ComputeDelays(m Message) []time.Duration {
	r := rand.New(rand.NewPCG(faults.Seed, hashString(m.Subscription+m.PublishTime.String()+string(m.Data))))
	delay := func() time.Duration { return time.Duration(r.Int64N(int64(faults.MaxDelay) + 1)) }
	if r.Float64() < faults.LossRate {
		return nil
	}
	copies := []time.Duration{0}
	if r.Float64() < faults.DelayRate {
		copies[0] = delay()
	}
	if r.Float64() < faults.DuplicateRate {
		copies = append(copies, delay())
	}
	return copies
}

func (s *Subscription) enqueueMessage(m Message) {
	e := s.e
	m.Subscription = s.fullName
	policy := e.hooks.deliveryPolicy
	if policy == nil {
		s.attemptDelivery(m)
		return
	}
	e.runAfterUnlock(func() {
		delays := policy(m)
		e.withLock(func() {
			for _, d := range delays {
				e.scheduleEvent(d, func() { s.attemptDelivery(m) })
			}
		})
	})
}

func (s *Subscription) attemptDelivery(m Message) {
	e := s.e
	m.Attempt++
	retry := func() {
		backoff := min(minBackoff<<min(m.Attempt-1, 6), maxBackoff)
		if !s.noRetry && e.now.Add(backoff).Sub(m.PublishTime) < retryDuration {
			e.scheduleEvent(backoff, func() { s.attemptDelivery(m) })
		}
	}
	switch {
	case s.closed:
	case s.unavailable:
		retry()
	default:
		timeout := e.scheduleEvent(e.timings.PushTimeout, retry)
		e.startInvocation(s.name, func(ctx context.Context) error { return s.receive(ctx, m) }, func(err error) {
			if err != nil && timeout.isPending() {
				retry()
			}
			e.cancelEvent(timeout)
		})
	}
}

// NewHandlerSubscriber returns a Subscriber that passes each message to h in memory, as a binary
// CloudEvent.
func NewHandlerSubscriber(h http.Handler) Subscriber {
	return func(ctx context.Context, m Message) error {
		return pushMessage(ctx, "http://127.0.0.1/", m, func(r *http.Request) (*http.Response, error) { return serveInMemory(h, r) })
	}
}

// NewURLSubscriber returns a Subscriber that POSTs each message to target as a binary CloudEvent, without
// a proxy.
func NewURLSubscriber(target string) Subscriber {
	transport := &http.Transport{DisableKeepAlives: true}
	return func(ctx context.Context, m Message) error {
		defer markRemote(ctx)()
		return pushMessage(ctx, target, m, transport.RoundTrip)
	}
}

func pushMessage(ctx context.Context, target string, m Message, send func(*http.Request) (*http.Response, error)) error {
	published := m.PublishTime.Format(time.RFC3339Nano)
	message := jsonObject{"messageId": m.ID, "message_id": m.ID, "publishTime": published, "publish_time": published}
	if len(m.Data) > 0 {
		message["data"] = m.Data
	}
	if len(m.Attributes) > 0 {
		message["attributes"] = m.Attributes
	}
	body := mustMarshal(jsonObject{"message": message, "subscription": m.Subscription})
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.URL.RawQuery = "__GCP_CloudEventsMode=CUSTOM_PUBSUB_" + url.QueryEscape(m.Topic)
	r.Header = http.Header{
		"Content-Type": {"application/json"}, "Ce-Specversion": {"1.0"}, "Ce-Id": {m.ID}, "Ce-Time": {published},
		"Ce-Type": {"google.cloud.pubsub.topic.v1.messagePublished"}, "Ce-Source": {"//pubsub.googleapis.com/" + m.Topic},
	}
	resp, err := send(r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if !slices.Contains([]int{http.StatusOK, http.StatusCreated, http.StatusAccepted, http.StatusNoContent}, resp.StatusCode) {
		return fmt.Errorf("push to %s: %s", target, resp.Status)
	}
	return nil
}
