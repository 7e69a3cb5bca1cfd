package request

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var noon = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)

type attributes = map[string]string

func newMessage(data string, attrs attributes) Message {
	return Message{ID: "7", PublishedAt: noon, Data: []byte(data), Attributes: attrs}
}

func TestEquivalentMessagesParseToSameRequest(t *testing.T) {
	expected := Request{
		Stamp: Stamp{"7", noon}, Kind: KindWake, Until: noon.Add(2 * time.Hour), DryRun: true,
		Scope: Scope{Cluster: "dev", Project: "pay", Location: "europe-west3"},
	}
	for _, m := range []Message{
		newMessage(`{"cluster":"pay/europe-west3/dev","for":"2h","dry_run":true}`, nil),
		newMessage("\ufeff {\"cluster\": \" projects/pay/locations/europe-west3/clusters/dev\", \"for\": \"120m\", \"dry_run\": \"True\", \"all\": false}\r\n", nil),
		newMessage(``, attributes{"cluster": "dev", "project": "pay", "location": "europe-west3", "until": "2027-01-05T15:00:00+01:00", "dry_run": "true"}),
		newMessage(`{"cluster":"pay/europe-west3/dev","dry_run":true}`, attributes{"project": "pay", "for": "2h", "dry_run": "true", "googclient_traceparent": "x"}),
	} {
		// The duration is relative to the publish time, not the delivery time.
		actual, err := Parse(m, KindWake, noon.Add(time.Hour))
		if diff := cmp.Diff(expected, actual); diff != "" || err != nil {
			t.Errorf("%s %v: %v\n%s", m.Data, m.Attributes, err, diff)
		}
	}
}

func TestInvalidRequestsAreRejected(t *testing.T) {
	for _, test := range []struct {
		m     Message
		cause string
	}{
		{newMessage(``, nil), "empty"},
		{newMessage(`null`, nil), "empty"},
		{newMessage(`{"all":false}`, nil), "no clusters are selected"},
		{newMessage(`{"resume":true}`, nil), "no clusters are selected"},
		{newMessage(`{"cluster":""}`, nil), "cluster is empty"},
		{newMessage(`{"cluster":"dev","for":""}`, nil), "for is empty"},
		{newMessage(`{"cluster":"dev","cluster":"prod"}`, nil), "without duplicate keys"},
		{newMessage(`{"cluster":["dev"]}`, nil), "must be a string"},
		{newMessage(`{cluster:dev}`, nil), "JSON object"},
		{newMessage(`{"cluster":"dev","pool":"main"}`, nil), `unknown key "pool"`},
		{newMessage(`{"cluster":"dev"}`, attributes{"dryrun": "true"}), `unknown key "dryrun"`},
		{newMessage(`{"cluster":"dev"}`, attributes{"cluster": "prod"}), "in the attributes"},
		{newMessage(`{"cluster":"dev","all":true}`, nil), "only one"},
		{newMessage(`{"all":true,"project":"pay"}`, nil), "only with cluster"},
		{newMessage(`{"cluster":"pay//dev"}`, nil), `"" is not a location`},
		{newMessage(`{"cluster":"pay/us-east1/dev","location":"us-west1"}`, nil), "conflicts with"},
		{newMessage(`{"cluster":"dev","dry_run":"maybe"}`, nil), "true or false"},
		{newMessage(`{"cluster":"dev","for":"2h","until":"2027-02-01T00:00:00Z"}`, nil), "not both"},
		{newMessage(`{"cluster":"dev","for":2}`, nil), "for:"},
		{newMessage(`{"cluster":"dev","for":"0"}`, nil), "must end after"},
		{newMessage(`{"cluster":"dev","until":"2027-01-05T18:00:00"}`, nil), "with its offset"},
		{newMessage(`{"cluster":"dev","until":"2027-01-04T18:00:00Z"}`, nil), "must end after"},
		{newMessage(`{"cluster":"dev","resume":true,"for":"1h"}`, nil), "neither"},
		{newMessage(`{"cluster":"dev","reason":"`+strings.Repeat("x", 1025)+`"}`, nil), "limit is 1024"},
		{newMessage(strings.Repeat("[", MaxSize+1), nil), "limit is 16384"},
		{Message{Data: []byte(`{"all":true}`)}, "no publish time"},
		{Message{Data: []byte(`{"all":true}`), PublishedAt: noon.Add(6 * time.Minute)}, "in the future"},
	} {
		if _, err := Parse(test.m, KindSleep, noon); err == nil || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("%.60s %v: %v, expected %q", test.m.Data, test.m.Attributes, err, test.cause)
		}
	}
}

func TestRejectedRequestKeepsActor(t *testing.T) {
	if r, err := Parse(newMessage(`{"clutser":"dev","actor":"ci"}`, nil), KindWake, noon); err == nil || r.Actor != "ci" {
		t.Errorf("Parse = %+v, %v", r, err)
	}
}

func TestIsTick(t *testing.T) {
	if !IsTick(newMessage(`{"tick":true}`, attributes{"added-by-scheduler": "x"})) || !IsTick(newMessage(``, attributes{"tick": "true"})) {
		t.Error("IsTick returned false for a tick")
	}
	if IsTick(newMessage(`{"tick":true}`, attributes{"cluster": "dev"})) || IsTick(newMessage(`{"tick":false}`, nil)) || IsTick(newMessage(``, nil)) {
		t.Error("IsTick returned true for a message that is not a tick")
	}
}

func TestTracingAttributesAreIgnored(t *testing.T) {
	for name := range strings.FieldsSeq(`traceparent tracestate baggage b3 X-B3-TraceId x-datadog-trace-id x-datadog-sampling-priority
		dd-pathway-ctx-base64 _dd.p.tid uber-trace-id sentry-trace newrelic ot-tracer-spanid X-Amzn-Trace-Id sw8 correlation_id
		x-request-id x-forwarded-for googclient_schemaname logging.googleapis.com/timestamp CloudPubSubDeadLetterSourceDeliveryCount`) {
		if r, err := Parse(newMessage(`{"cluster":"dev"}`, attributes{name: "1"}), KindWake, noon); err != nil || r.Scope.Cluster != "dev" {
			t.Errorf("attribute %s: Parse = %+v, %v", name, r, err)
		}
		if _, err := Parse(newMessage(`{"cluster":"dev","`+name+`":"1"}`, nil), KindWake, noon); err == nil {
			t.Errorf("key %s is accepted in the data", name)
		}
	}
}

func TestAttributesThatMayBeMeantAsKeysAreRejected(t *testing.T) {
	for name := range strings.FieldsSeq(`clustr Cluster cluster_name dry-run dryRun DRY_RUN dry.run x-dry-run curfew.dry_run curfew/for untill duration pool env`) { //nolint:misspell // these are misspelled keys
		if _, err := Parse(newMessage(`{"all":true}`, attributes{name: "true"}), KindSleep, noon); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("attribute %s: error %v, expected one that names it", name, err)
		}
	}
}

// FuzzParse covers the messages of both topics, and the requests of the console's API.
func FuzzParse(f *testing.F) {
	f.Add(`{"cluster":"pay/europe-west3/dev","for":"2h","reason":"demo"}`, "actor", "ci")
	f.Add(`{"all":true,"until":"2027-02-01T00:00:00Z"}`, "dry_run", "true")
	f.Add(`{"target":"tools","from":"2027-02-01T00:00:00Z"}`, "for", "1w")
	f.Add(`{"cluster":"dev","namespace":"web"}`, "cancel", "7")
	f.Add(``, "schedule", "berlin")
	f.Add(`{"action":"wake","cluster":"dev","from":"2027-02-01T00:00:00Z","for":"1.5h"}`, "", "")
	f.Add(`{"action":"cancel","target":"tools","cancel":"console-A"}`, "", "")
	f.Add(`{"action":"resume","all":true}`, "", "")
	f.Fuzz(func(t *testing.T, data, key, value string) {
		m := newMessage(data, attributes{key: value})
		for _, kind := range []Kind{KindSleep, KindWake} {
			if r, err := Parse(m, kind, noon); err == nil && (IsTick(m) || !isWellFormed(r)) {
				t.Errorf("the %s topic accepted %+v", kind, r)
			}
		}
		// The console authorizes the action, so the request must have that kind.
		if action, fields, err := DecodeAction([]byte(data)); err == nil {
			if r, err := fields.Parse(newStamp(0), action, noon); err == nil && (r.Kind != action || !isWellFormed(r)) {
				t.Errorf("the action %s was accepted as %+v", action, r)
			}
		}
	})
}

// isWellFormed reports whether r has exactly one scope, a valid period, and an effect on a target without holds.
func isWellFormed(r Request) bool {
	scopeCount := 0
	for _, isSet := range []bool{r.Scope.All, r.Scope.Cluster != "", r.Scope.Target != "", r.Scope.Schedule != ""} {
		if isSet {
			scopeCount++
		}
	}
	_, hasChanged, err := Holds{}.AddRequest(r)
	return scopeCount == 1 && (r.Until.IsZero() || r.Until.After(noon) && r.Until.After(r.From)) && hasChanged && err == nil
}
