package emulator_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
)

// BenchmarkCall measures the cost of one API call with 10 and with 10,000 clusters.
func BenchmarkCall(b *testing.B) {
	for _, size := range []int{10, 10_000} {
		e := emulator.New(emulator.Options{Time: emulator.ManualTime, NoHistory: true})
		for i := range size {
			if err := e.AddClusters(emulator.NewCluster(fmt.Sprint("pay/europe-west3/c", i), emulator.NewPool("main", 3))); err != nil {
				b.Fatal(err)
			}
		}
		c, _ := e.GetCluster("pay/europe-west3/c1")
		_, group, _ := strings.Cut(c.InstanceGroupURLs[0], "googleapis.com")
		for _, call := range []struct{ name, verb, path string }{
			{"cluster", "GET", "/container/v1/" + c.FullName()},
			{"group", "GET", group},
			{"resize", "POST", "/container/v1/" + c.FullName() + "/nodePools/main:setSize"},
		} {
			b.Run(fmt.Sprint(call.name, "/", size), func(b *testing.B) {
				r := must(http.NewRequest(call.verb, emulator.GetEndpoint("tool")+call.path, nil))
				for b.Loop() {
					resp, err := e.RoundTrip(r)
					if err != nil {
						b.Fatal(err)
					}
					if resp.Body.Close(); resp.StatusCode != http.StatusOK {
						b.Fatal(resp.Status)
					}
					if call.verb == http.MethodPost {
						e.Advance(2 * time.Minute)
					}
				}
			})
		}
		e.Close()
	}
}
