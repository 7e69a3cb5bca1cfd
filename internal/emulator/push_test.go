package emulator_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	scheduler "cloud.google.com/go/scheduler/apiv1"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"example.com/curfew/internal/emulator"
)

// timeRecorder records event times in seconds since start.
type timeRecorder struct {
	clock   emulator.Clock
	start   time.Time
	mu      sync.Mutex
	offsets []int
}

func (env *testEnv) newTimeRecorder() *timeRecorder {
	return &timeRecorder{clock: env.Emulator, start: env.Now()}
}

func (s *timeRecorder) recordTime() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offsets = append(s.offsets, int(s.clock.Now().Sub(s.start).Seconds()))
}

func (s *timeRecorder) getSeconds() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.offsets)
}

func (s *timeRecorder) receive(context.Context, emulator.Message) error {
	s.recordTime()
	return nil
}

func TestPublishArrivesAsACloudEvent(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		var id, data string
		env.Subscribe(topic, "fn", emulator.NewHandlerSubscriber(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			event := must(cehttp.NewEventFromHTTPRequest(r))
			id, data = event.ID(), string(event.Data())
		})))
		client := must(pubsub.NewTopicAdminRESTClient(env.ctx, env.newClientOptions("/pubsub")...))
		publish := func(m *pubsubpb.PubsubMessage) (*pubsubpb.PublishResponse, error) {
			return client.Publish(env.ctx, &pubsubpb.PublishRequest{Topic: topic, Messages: []*pubsubpb.PubsubMessage{m}})
		}
		env.expectAPIError(getError(publish(&pubsubpb.PubsubMessage{})), 400, "empty")
		sent := must(publish(&pubsubpb.PubsubMessage{Data: []byte("???"), Attributes: map[string]string{"k": "v"}}))
		advanceTime(0)
		env.expectEqual("id", id, sent.MessageIds[0])
		env.expectContains(data, `"attributes":{"k":"v"},"data":"Pz8/"`)
	})
}

func TestFailedDeliveryBacksOffForADay(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		s := env.newTimeRecorder()
		env.Subscribe(topic, "fn", func(context.Context, emulator.Message) error { s.recordTime(); return io.EOF })
		must(env.Publish(topic, []byte("x"), nil))
		advanceTime(48 * time.Hour)
		actual := s.getSeconds()
		env.expectEqual("first attempts", actual[:8], []int{0, 10, 30, 70, 150, 310, 630, 1230})
		env.expectEqual("last attempt", actual[len(actual)-1], 85830)
	})
}

func TestTimedOutHandlerRunsConcurrentlyWithRetry(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		s := env.newTimeRecorder()
		env.Subscribe(topic, "fn", func(ctx context.Context, m emulator.Message) error {
			defer s.recordTime()
			if m.Attempt == 1 {
				return env.Sleep(ctx, 1000*time.Second)
			}
			return nil
		})
		must(env.Publish(topic, []byte("x"), nil))
		advanceTime(time.Hour)
		env.expectEqual("returns", s.getSeconds(), []int{550, 1000})
	})
}

func TestDuplicatesAreRetriedWhileSubscriberIsUnavailable(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		s := env.newTimeRecorder()
		sub := env.Subscribe(topic, "fn", s.receive)
		env.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{0, time.Minute} })
		sub.SetUnavailable(true)
		must(env.Publish(topic, []byte("x"), nil))
		advanceTime(20 * time.Second)
		sub.SetUnavailable(false)
		advanceTime(time.Hour)
		env.expectEqual("deliveries", s.getSeconds(), []int{30, 60})
	})
}

func TestSchedulerFiresPausesAndDropsTicks(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		const in, name = "projects/ops/locations/europe-west3", "projects/ops/locations/europe-west3/jobs/tick"
		s := env.newTimeRecorder()
		env.Subscribe(topic, "fn", s.receive)
		client := must(scheduler.NewCloudSchedulerRESTClient(env.ctx, env.newClientOptions("/cloudscheduler")...))
		job := &schedulerpb.Job{Name: name, Schedule: "nonsense", Target: &schedulerpb.Job_PubsubTarget{
			PubsubTarget: &schedulerpb.PubsubTarget{TopicName: topic, Data: []byte("{}")},
		}}
		env.expectAPIError(getError(client.CreateJob(env.ctx, &schedulerpb.CreateJobRequest{Parent: in, Job: job})), 400, "nonsense")
		job.Schedule = "* * * * *"
		must(client.CreateJob(env.ctx, &schedulerpb.CreateJobRequest{Parent: in, Job: job}))
		env.SetTickFilter(func(_ string, at time.Time) bool { return at.Minute() != 2 })
		advanceTime(3 * time.Minute)
		env.expectEqual("state", must(client.PauseJob(env.ctx, &schedulerpb.PauseJobRequest{Name: name})).State, schedulerpb.Job_PAUSED)
		env.expectAPIError(getError(client.RunJob(env.ctx, &schedulerpb.RunJobRequest{Name: name})), 400, "must be ENABLED")
		must(client.UpdateJob(env.ctx, &schedulerpb.UpdateJobRequest{
			Job: &schedulerpb.Job{Name: name, Schedule: "*/5 * * * *"}, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"schedule"}},
		}))
		advanceTime(3 * time.Minute)
		must(client.ResumeJob(env.ctx, &schedulerpb.ResumeJobRequest{Name: name}))
		advanceTime(5 * time.Minute)
		env.expectEqual("ticks", s.getSeconds(), []int{60, 180, 600})
	})
}

func TestAdvanceToWaitsForInvocations(t *testing.T) {
	for _, remote := range []bool{false, true} {
		env := newTestEnv(t, emulator.Options{Time: emulator.ManualTime, Start: time.Date(2027, 1, 8, 20, 0, 0, 0, time.UTC)})
		s := env.newTimeRecorder()
		handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			for range 2 {
				time.Sleep(2 * time.Millisecond) // Real work: the emulated clock must not advance during it.
				s.recordTime()
				_ = env.Sleep(r.Context(), 45*time.Second) // Close cancels the last call.
			}
		})
		receive := emulator.NewHandlerSubscriber(handler)
		if remote {
			server := httptest.NewServer(handler)
			t.Cleanup(server.Close)
			receive = emulator.NewURLSubscriber(server.URL)
		}
		env.Subscribe(topic, "fn", receive)
		env.expectNoError(env.AddJob("projects/ops/locations/l/jobs/tick", "* * * * *", topic, []byte("{}")))
		_, body := env.sendRequest("POST", "/emulator/clock", `{"to":"2027-01-08T20:03:00Z"}`)
		env.expectEqual("reply", body, `{"now":"2027-01-08T20:03:00Z"}`)
		env.expectEqual("handler times", s.getSeconds(), []int{60, 105, 120, 165, 180})
		env.Close()
	}
}

func TestOffsetTimeFiresTimersAfterAdvance(t *testing.T) {
	env := newTestEnv(t, emulator.Options{Time: emulator.OffsetTime})
	done := env.StartInvocation("waiter", func(ctx context.Context) error { return env.Sleep(ctx, time.Hour+50*time.Millisecond) })
	env.Advance(time.Hour)
	env.expectNoError(<-done)
	done = env.StartInvocation("waiter", func(ctx context.Context) error { return env.Sleep(ctx, time.Hour) })
	env.Close()
	err := <-done
	env.expectEqual("canceled by Close", errors.Is(err, context.Canceled) || errors.Is(err, emulator.ErrClosed), true)
}
