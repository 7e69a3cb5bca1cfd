package pubsub

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"
	"github.com/cloudevents/sdk-go/v2/event"
)

// startFramework runs the Functions Framework on loopback, because it converts the legacy event formats.
func startFramework(t *testing.T, handle func(context.Context, event.Event) error) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()
	host, port, _ := net.SplitHostPort(address)
	if err := funcframework.RegisterCloudEventFunctionContext(context.Background(), "/"+port, handle); err != nil {
		t.Fatal(err)
	}
	go func() { _ = funcframework.StartHostPort(host, port) }() // it cannot be stopped
	for range 500 {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return "http://" + address + "/" + port
}

func TestDecodeEventAcceptsEveryEventFormat(t *testing.T) {
	const samples = "../../../shared/events/"
	if _, err := os.Stat(samples); errors.Is(err, fs.ErrNotExist) {
		t.Skip("sample events not found in ../shared/events")
	}
	received := make(chan Message, 1)
	url := startFramework(t, func(_ context.Context, e event.Event) error {
		m, err := DecodeEvent(e)
		received <- m
		return err
	})
	jsonHeader := http.Header{"Content-Type": {"application/json"}}
	binaryHeader := http.Header{
		"Content-Type": {"application/json"}, "Ce-Specversion": {"1.0"}, "Ce-Id": {"other"},
		"Ce-Type": {"google.cloud.pubsub.topic.v1.messagePublished"}, "Ce-Source": {"//pubsub.googleapis.com/projects/p/topics/t"},
	}
	const legacyID, legacyTime, sampleTime = "aaaaaa-1111-bbbb-2222-cccccccccccc", "2020-09-29T11:32:00.123Z", "2021-02-05T04:06:14.109Z"
	for _, test := range []struct {
		file                string
		header              http.Header
		id, published, data string
		attributes          int
	}{
		{"pubsub-binary-body-attributes.json", binaryHeader, "message-id", sampleTime, "test message 3", 1},
		{"pubsub-binary-body-attributes.json", jsonHeader, "message-id", sampleTime, "test message 3", 1},
		{"pubsub-binary-body-duplicated-fields.json", binaryHeader, "message-id", sampleTime, "\x01\x02\x03\x04", 0},
		{"pubsub-structured.json", http.Header{"Content-Type": {"application/cloudevents+json"}}, "message-id", sampleTime, "test message 3", 1},
		{"pubsub-legacy-context.json", jsonHeader, legacyID, legacyTime, "test message 3", 1},
		{"pubsub-legacy-flat.json", jsonHeader, legacyID, legacyTime, "This is a sample message", 1},
	} {
		body, err := os.ReadFile(samples + test.file)
		if err != nil {
			t.Fatal(err)
		}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
		request.Header = test.header
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s", test.file, response.Status)
		}
		m := <-received
		if m.ID != test.id || m.PublishedAt.Format(time.RFC3339Nano) != test.published || string(m.Data) != test.data || len(m.Attributes) != test.attributes {
			t.Errorf("%s: unexpected message %+v", test.file, m)
		}
	}
}

func FuzzDecodeEvent(f *testing.F) {
	f.Add([]byte(`{"message":{"data":"e30=","attributes":{"a":"b"},"messageId":"1","publishTime":"2027-01-05T10:00:00+01:00"}}`))
	f.Add([]byte(`{"message":{"data":"e30="}}`))
	f.Add([]byte(`[`))
	f.Fuzz(func(t *testing.T, data []byte) {
		e := event.New()
		e.SetID("event")
		e.DataEncoded = data
		m, err := DecodeEvent(e)
		if err != nil && (m.ID != "event" || !bytes.Equal(m.Data, data)) || m.PublishedAt.Location() != time.UTC {
			t.Errorf("%q: unexpected message %+v, error %v", data, m, err)
		}
	})
}
