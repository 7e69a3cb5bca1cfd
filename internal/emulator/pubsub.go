package emulator

import (
	"encoding/base64"
	"encoding/json/jsontext"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Message is a Pub/Sub message as delivered to a subscriber. Callers must not modify Data or Attributes.
type Message struct {
	ID           string
	Topic        string // projects/P/topics/T
	Subscription string // projects/P/subscriptions/S
	PublishTime  time.Time
	Data         []byte
	Attributes   map[string]string
	Attempt      int // delivery attempt, starting at 1
}

type topic struct {
	fields        Fields
	subscriptions []*Subscription
}

// AddTopic creates the topic projects/P/topics/T if it does not exist.
func (e *Emulator) AddTopic(name string) { e.withLock(func() { e.addTopic(name) }) }

// HasTopic reports whether a topic exists.
func (e *Emulator) HasTopic(name string) bool {
	e.lock()
	defer e.unlock()
	return e.topics[name] != nil
}

// Publish publishes a message and returns its ID.
func (e *Emulator) Publish(topic string, data []byte, attributes map[string]string) (string, error) {
	e.lock()
	defer e.unlock()
	return e.publish(topic, slices.Clone(data), maps.Clone(attributes))
}

func (e *Emulator) addTopic(name string) *topic {
	if e.topics[name] == nil {
		e.topics[name] = &topic{fields: Fields{"name": mustMarshal(name)}}
	}
	return e.topics[name]
}

func (e *Emulator) findTopic(name string) (*topic, error) {
	if t := e.topics[name]; t != nil {
		return t, nil
	}
	return nil, newNotFound("Resource not found (resource=%s).", getPathSegment(name, "topics"))
}

func (e *Emulator) publish(name string, data []byte, attributes map[string]string) (string, error) {
	t, err := e.findTopic(name)
	if err != nil {
		return "", err
	}
	m := Message{ID: strconv.FormatInt(e.nextID(), 10), Topic: name, PublishTime: e.now, Data: data, Attributes: attributes}
	for _, s := range t.subscriptions {
		s.enqueueMessage(m)
	}
	return m.ID, nil
}

func (e *Emulator) registerPubSubRoutes() {
	const topics = "/pubsub/v1/projects/{project}/topics"
	e.registerRoute("GET "+topics, route{method: "pubsub.ListTopics", permission: "pubsub.topics.list", resource: getProjectResource, serve: e.listTopics})
	name := func(r *request) string { return getProjectResource(r) + "/topics/" + r.getPathValue("topic") }
	e.registerRoute("PUT "+topics+"/{topic}", route{method: "pubsub.CreateTopic", permission: "pubsub.topics.create", resource: name, serve: e.createTopic})
	for _, m := range []struct {
		verb, suffix, method, permission string
		serve                            func(*request, *topic) (any, error)
	}{
		{"GET", "", "GetTopic", "get", func(_ *request, t *topic) (any, error) { return t.fields, nil }},
		{"PATCH", "", "UpdateTopic", "update", updateTopic},
		{"DELETE", "", "DeleteTopic", "delete", e.deleteTopic},
		{"POST", ":publish", "Publish", "publish", e.publishMessages},
	} {
		e.registerRoute(m.verb+" "+topics+"/{topic}"+m.suffix, route{
			method: "pubsub." + m.method, permission: "pubsub.topics." + m.permission, resource: name,
			serve: func(r *request) (any, error) {
				t, err := e.findTopic(r.Resource)
				if err != nil {
					return nil, err
				}
				return m.serve(r, t)
			},
		})
	}
}

func (e *Emulator) listTopics(r *request) (any, error) {
	var items []jsontext.Value
	for _, name := range slices.Sorted(maps.Keys(e.topics)) {
		if strings.HasPrefix(name, r.Resource+"/") {
			items = append(items, mustMarshal(e.topics[name].fields))
		}
	}
	return encodeList("topics", items, nil), nil
}

func (e *Emulator) createTopic(r *request) (any, error) {
	var fields Fields
	if err := r.decodeBody(&fields); err != nil {
		return nil, err
	}
	if e.topics[r.Resource] != nil {
		return nil, Errorf(http.StatusConflict, "Resource already exists in the project (resource=%s).", r.getPathValue("topic"))
	}
	t := e.addTopic(r.Resource)
	t.fields = applyMergePatch(fields, t.fields)
	return t.fields, nil
}

func updateTopic(r *request, t *topic) (any, error) {
	var body struct {
		Topic Fields `json:"topic"`
		Mask  string `json:"updateMask"`
	}
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	t.fields = parseFieldMask(body.Mask+r.query.Get("updateMask")).updateFields(t.fields, body.Topic)
	return t.fields, nil
}

func (e *Emulator) deleteTopic(r *request, _ *topic) (any, error) {
	delete(e.topics, r.Resource)
	return jsonObject{}, nil
}

type messagePayload struct {
	Data       lenientBase64     `json:"data"`
	Attributes map[string]string `json:"attributes"`
}

// lenientBase64 decodes both the standard and the URL-safe alphabet, as Google does. gcloud sends the
// latter.
type lenientBase64 []byte

func (b *lenientBase64) UnmarshalText(text []byte) (err error) {
	standard := strings.ReplaceAll(strings.ReplaceAll(string(text), "-", "+"), "_", "/")
	*b, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(standard, "="))
	return err
}

func (p messagePayload) validate() error {
	if len(p.Data) == 0 && len(p.Attributes) == 0 {
		return newInvalidArgument("One or more messages in the publish request is empty. Each message must contain either non-empty data, or at least one attribute.")
	}
	if len(p.Attributes) > 100 {
		return newInvalidArgument("A message can have at most 100 attributes.")
	}
	for key, value := range p.Attributes {
		if len(key) > 256 || len(value) > 1024 {
			return newInvalidArgument("The attribute %q is too long: a key can have 256 bytes, and a value 1024.", key)
		}
	}
	return nil
}

func (e *Emulator) publishMessages(r *request, _ *topic) (any, error) {
	var body struct {
		Messages []messagePayload `json:"messages"`
	}
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	if n := len(body.Messages); n == 0 || n > 1000 || len(r.body) > 10_000_000 {
		return nil, newInvalidArgument("A publish request needs 1 to 1000 messages, and at most 10 MB.")
	}
	for _, m := range body.Messages {
		if err := m.validate(); err != nil {
			return nil, err
		}
	}
	ids := make([]string, len(body.Messages))
	for i, m := range body.Messages {
		ids[i], _ = e.publish(r.Resource, m.Data, m.Attributes) // The topic exists.
	}
	return jsonObject{"messageIds": ids}, nil
}
