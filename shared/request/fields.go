package request

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/curfew/shared/format"
)

// MaxSize is the maximum size of a request's data, in bytes.
const MaxSize = 16 << 10

// Fields is an unparsed request. Every field is a string, because Pub/Sub attributes are.
type Fields struct {
	Cluster   *string `json:"cluster,omitzero"`
	Project   *string `json:"project,omitzero"`
	Location  *string `json:"location,omitzero"`
	Namespace *string `json:"namespace,omitzero"`
	Target    *string `json:"target,omitzero"`
	Schedule  *string `json:"schedule,omitzero"`
	All       *string `json:"all,omitzero"`
	From      *string `json:"from,omitzero"`
	For       *string `json:"for,omitzero"`
	Until     *string `json:"until,omitzero"`
	Resume    *string `json:"resume,omitzero"`
	Cancel    *string `json:"cancel,omitzero"`
	Reason    *string `json:"reason,omitzero"`
	Actor     *string `json:"actor,omitzero"`
	DryRun    *string `json:"dry_run,omitzero"`
}

func (f *Fields) indexByKey() map[string]**string {
	return map[string]**string{
		"cluster": &f.Cluster, "project": &f.Project, "location": &f.Location, "namespace": &f.Namespace,
		"target": &f.Target, "schedule": &f.Schedule, "all": &f.All,
		"from": &f.From, "for": &f.For, "until": &f.Until, "resume": &f.Resume, "cancel": &f.Cancel,
		"reason": &f.Reason, "actor": &f.Actor, "dry_run": &f.DryRun,
	}
}

// ToMessage returns the message that carries f.
func (f Fields) ToMessage() (Message, error) {
	data, err := json.Marshal(f)
	return Message{Data: data}, err
}

// IsTick reports whether m is a Scheduler tick, which has no request keys.
func IsTick(m Message) bool {
	// Scheduler may add attributes of its own, so only request keys are checked.
	for key := range new(Fields).indexByKey() {
		if _, ok := m.Attributes[key]; ok {
			return false
		}
	}
	data, err := decodeData(m.Data)
	return err == nil && (len(data) == 1 && data["tick"] == "true" || len(data) == 0 && m.Attributes["tick"] == "true")
}

var (
	// transportAttribute matches the names that Google, tracing libraries and message brokers add.
	transportAttribute = regexp.MustCompile(`(?i)^(goog|cloudpubsub|(x|ce|dd|ot)-|(b3|sw8.*|request.?id)$)|[./:]|trace|span|baggage|correlation|newrelic|otel`)
	// keyPrefix matches what a user may put before a request key.
	keyPrefix = regexp.MustCompile(`(?i)^(x-)?(curfew.)?`)
)

// isTransportAttribute reports whether an attribute cannot be meant as a request key. Any other
// unknown attribute is an error, because ignoring "dry-run" or "pool" would widen the request.
func isTransportAttribute(name string) bool {
	_, resemblesKey := format.FindClosestMatch(keyPrefix.ReplaceAllString(name, ""), slices.Collect(maps.Keys(new(Fields).indexByKey())))
	return transportAttribute.MatchString(name) && !resemblesKey
}

// parseFields merges the data and attributes of m. On error it also returns the valid
// fields, so that the rejection record includes the actor.
func parseFields(m Message) (Fields, error) {
	values, err := decodeData(m.Data)
	errs := []error{err}
	for _, key := range slices.Sorted(maps.Keys(m.Attributes)) {
		value := m.Attributes[key]
		if inData, ok := values[key]; ok && inData != value {
			errs = append(errs, fmt.Errorf("%.40q is %.80q in the data but %.80q in the attributes", key, inData, value))
		} else if !isTransportAttribute(key) {
			values[key] = value
		}
	}
	f, err := newFields(values)
	errs = append(errs, err)
	return f, errors.Join(errs[:min(len(errs), 5)]...)
}

// DecodeAction decodes a request of the console's API: a JSON object with request
// keys and "action", whose value is a [Kind]. [Fields.Parse] validates the values.
func DecodeAction(data []byte) (Kind, Fields, error) {
	values, err := decodeData(data)
	if err != nil {
		return "", Fields{}, err
	}
	kind := Kind(values["action"])
	delete(values, "action")
	f, err := newFields(values)
	switch {
	case err != nil:
	case !slices.Contains([]Kind{KindWake, KindSleep, KindResume, KindCancel}, kind):
		err = fmt.Errorf("action must be wake, sleep, resume or cancel, not %.40q", kind)
	case f.Resume != nil:
		err = errors.New(`resume is not a key of this API: set "action": "resume"`)
	case (kind == KindCancel) != (f.Cancel != nil):
		err = errors.New(`"action": "cancel" and the key cancel, which has the hold's request ID, require each other`)
	case kind == KindResume:
		f.Resume = new("true")
	}
	return kind, f, err
}

// newFields returns the fields for values, and an error if a key is unknown.
func newFields(values map[string]string) (f Fields, err error) {
	fields := f.indexByKey()
	var unknown []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if field, ok := fields[key]; ok {
			*field = new(values[key])
		} else {
			unknown = append(unknown, key)
		}
	}
	if len(unknown) > 0 {
		known := strings.Join(slices.Sorted(maps.Keys(fields)), ", ")
		err = fmt.Errorf("unknown key %.40q; valid keys are %s", unknown[0], known)
	}
	return f, err
}

// decodeData decodes a JSON object of strings, booleans and numbers into strings.
func decodeData(data []byte) (map[string]string, error) {
	values := map[string]string{}
	if len(data) > MaxSize {
		return values, fmt.Errorf("the data is %d bytes; the limit is %d", len(data), MaxSize)
	}
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) == 0 {
		return values, nil
	}
	var raw map[string]jsontext.Value
	if err := json.Unmarshal(data, &raw); err != nil {
		return values, fmt.Errorf(`the data must be a JSON object such as {"cluster":"dev"}, without duplicate keys; it starts with %.60q`, data)
	}
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		switch value := raw[key]; value.Kind() {
		case '"':
			text, _ := jsontext.AppendUnquote(nil, value) // validated by Unmarshal
			values[key] = string(text)
		case 't', 'f', '0':
			values[key] = string(value)
		default:
			return values, fmt.Errorf("the value of %.40q must be a string or a boolean", key)
		}
	}
	return values, nil
}
