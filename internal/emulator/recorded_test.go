package emulator_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
)

// readRecording returns recorded API traffic from outside the repository, with placeholders substituted.
func readRecording(t *testing.T, name string) []byte {
	data, err := os.ReadFile("../../../shared/recorded/" + name)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("no recordings beside the repository")
	}
	return []byte(strings.NewReplacer("${projectId}", "pay", "${projectNumber}", emulator.GetProjectNumber("pay"), "${uniqueId}", "x").Replace(string(must(data, err))))
}

func mustDecode[T any](data []byte) T {
	var v T
	err := json.Unmarshal(data, &v)
	return must(v, err)
}

// normalizeJSON removes redacted values, values that differ between runs, and fields that the emulator
// does not model.
func normalizeJSON(v any) any {
	switch v := v.(type) {
	case map[string]any:
		for key, value := range v {
			v[key] = normalizeJSON(value)
			switch key {
			case "startTime", "endTime":
				v[key] = "a time"
			case "instanceGroupUrls":
				slices.SortFunc(value.([]any), func(a, b any) int { return strings.Compare(a.(string), b.(string)) })
			case "createTime":
				v[key] = strings.Replace(value.(string), ".123456Z", ".123456+00:00", 1) // Redacted in some recordings.
			case "etag", "id", "creationTimestamp", "progress", "kubeletCertInfo", "podIpv4RangeUtilization", "defaultPodIpv4RangeUtilization":
				delete(v, key)
			case "taints": // Changed by a call that is not in the recording.
				delete(v, key)
			}
		}
	case []any:
		for i := range v {
			v[i] = normalizeJSON(v[i])
		}
	case string:
		return regexp.MustCompile(`operation-\d+-[0-9a-f-]{36}`).ReplaceAllLiteralString(strings.Replace(v, "/v1beta1/", "/v1/", 1), "${operationID}")
	}
	return v
}

func TestResponsesMatchRecordedExchanges(t *testing.T) {
	for _, file := range []string{"1-set-size-exchange.json", "2-pool-autoscaling-exchange.json", "3-nap-update-exchange.json"} {
		t.Run(file, func(t *testing.T) {
			exchanges := mustDecode[[]exchange](readRecording(t, file))
			runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
				env.replayExchanges(exchanges)
			})
		})
	}
}

type exchange struct {
	Request  string         `json:"request"`
	Body     jsontext.Value `json:"requestBody"`
	Status   int            `json:"status"`
	Response jsontext.Value `json:"response"`
}

// getInitialCluster returns the cluster as it was before the recorded write.
func getInitialCluster(exchanges []exchange) emulator.Cluster {
	c := emulator.NewCluster("pay/us-central1-a/cluster-sample-x")
	first := func(pattern string) []byte {
		for _, x := range exchanges {
			if x.Status == 200 && regexp.MustCompile(`^GET .*/`+pattern+`/[^/]*$`).MatchString(x.Request) {
				return x.Response
			}
		}
		return nil
	}
	if data := first("clusters"); data != nil {
		c = mustDecode[emulator.Cluster](data)
		c.Project = "pay"
	}
	if data := first("nodePools"); data != nil {
		p := mustDecode[emulator.Pool](data)
		c.Pools = append(slices.DeleteFunc(c.Pools, func(q emulator.Pool) bool { return q.Name == p.Name }), p)
	}
	return c
}

func (env *testEnv) replayExchanges(exchanges []exchange) {
	start, added, operation := getInitialCluster(exchanges), false, ""
	for _, x := range exchanges {
		verb, link, _ := strings.Cut(strings.ReplaceAll(x.Request, "${operationID}", operation), " ")
		path := strings.NewReplacer("https://container.googleapis.com", "/container", "https://compute.googleapis.com", "").Replace(link)
		switch {
		case strings.Contains(path, "/operations/"):
			advanceTime(2 * time.Minute)
		case x.Status == 404 && strings.Contains(path, "/nodePools/"):
			env.expectNoError(env.AddClusters(emulator.NewCluster(start.FullName())))
		case x.Status == 200 && !added:
			if env.NewActor("ci").DeleteCluster(start.FullName()) == nil {
				advanceTime(2 * time.Minute)
			}
			env.expectNoError(env.AddClusters(start))
			added = true
		}
		status, body := env.sendRequest(verb, path, string(x.Body))
		actual, expected := mustDecode[map[string]any]([]byte(body)), mustDecode[map[string]any](x.Response)
		if verb != "GET" {
			operation = fmt.Sprint(actual["name"])
		}
		if strings.HasPrefix(path, "/compute") {
			// The emulator returns a subset of Compute's group fields, each of which must match.
			expected = selectFields(expected, actual)
		}
		env.expectEqual(x.Request, []any{status, normalizeJSON(actual)}, []any{x.Status, normalizeJSON(expected)})
	}
}

func selectFields(source, template map[string]any) map[string]any {
	out := map[string]any{}
	for key, value := range template {
		out[key] = source[key]
		if nested, ok := value.(map[string]any); ok && key == "status" {
			out[key] = selectFields(source[key].(map[string]any), nested)
		}
	}
	return out
}

func TestRecordedClusterListRoundTrips(t *testing.T) {
	data := readRecording(t, "5-list-clusters-autopilot-regional.json")
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		for _, expected := range mustDecode[map[string][]map[string]any](data)["clusters"] {
			_, path, _ := strings.Cut(expected["selfLink"].(string), "googleapis.com")
			_, body := env.sendRequest("GET", "/container"+path, "")
			actual := mustDecode[map[string]any]([]byte(body))
			// A cluster list has no current sizes, so the node count differs.
			delete(actual, "currentNodeCount")
			delete(expected, "currentNodeCount")
			env.expectEqual(path, normalizeJSON(actual), normalizeJSON(expected))
		}
	}, must(emulator.ParseClusters(data))...)
}

func TestStaleLabelFingerprintReturnsRecordedError(t *testing.T) {
	expected := mustDecode[map[string]map[string]any](mustDecode[[]exchange](readRecording(t, "7-set-labels-operation-and-400.json"))[1].Response)["error"]
	c := newDevCluster()
	c.LabelFingerprint = "f086de8f"
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		_, body := env.sendRequest("POST", "/container/v1/"+dev+":setResourceLabels", `{"labelFingerprint":"dbf4ff9a"}`)
		actual := mustDecode[map[string]map[string]any]([]byte(body))["error"]
		for _, key := range []string{"code", "status", "message"} {
			env.expectEqual(key, actual[key], expected[key])
		}
	}, c)
}

func TestAuditEntriesHaveOnlyRecordedValues(t *testing.T) {
	text := strings.NewReplacer("your-project-id", "pay", "project-id", "pay", "1234567890", emulator.GetProjectNumber("pay"), "/v1alpha1/", "/v1/")
	expected := mustDecode[[]map[string]any]([]byte(text.Replace(string(readRecording(t, "8-audit-log-entries.json")))))
	const name = "pay/us-central1-a/gke-basic-1"
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		var actual []map[string]any
		env.OnAuditLog(func(_ string, entry []byte) { actual = append(actual, mustDecode[map[string]any](entry)) })
		env.expectNoError(env.NewActor("user@example.com").DeletePool(name, "default-pool"))
		advanceTime(time.Hour)
		env.expectEqual("entries", len(actual), 2)
		for i, entry := range actual {
			recorded := flattenJSON("", normalizeJSON(expected[i]))
			for path, value := range flattenJSON("", normalizeJSON(entry)) {
				if !regexp.MustCompile(`insertId|imestamp|UserAgent`).MatchString(path) {
					env.expectEqual(path, value, recorded[path])
				}
			}
		}
	}, emulator.NewCluster(name, emulator.NewPool("default-pool", 1)))
}

func flattenJSON(path string, v any) map[string]any {
	members, ok := v.(map[string]any)
	if !ok {
		return map[string]any{path: v}
	}
	out := map[string]any{}
	for key, value := range members {
		maps.Copy(out, flattenJSON(path+"."+key, value))
	}
	return out
}
