package bench

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
)

// endpoint is an emulator that other processes can connect to.
type endpoint struct {
	envVars   []string // route all traffic of curfew and gcloud to it
	callCount *atomic.Int64
}

// serveEmulator serves cloud on loopback, adding delay to each call.
func serveEmulator(t *testing.T, cloud *emulator.Emulator, delay time.Duration) endpoint {
	callCount := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		callCount.Add(1)
		time.Sleep(delay)
		cloud.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		if unexpected := cloud.ListUnexpectedRequests(); len(unexpected) > 0 {
			t.Errorf("unexpected requests to the emulator: %q", unexpected)
		}
	})
	// Use the variables of `curfew emulate`, with its address replaced by this server's.
	sandboxEnv, err := sandbox.Open(t.Context(), sandbox.Options{Speed: 1, Log: io.Discard})
	expectNoError(t, err)
	t.Cleanup(sandboxEnv.Close)
	variables := sandboxEnv.ListEnvVars()
	env := []string{"HOME=" + t.TempDir(), "HTTP_PROXY=" + server.URL, "HTTPS_PROXY=" + server.URL, "NO_PROXY=127.0.0.1"}
	var sandboxAddress string
	for _, v := range variables {
		if v.Name == deployment.EndpointVariable {
			sandboxAddress = strings.TrimPrefix(v.Value, "http://")
		}
	}
	for _, v := range variables {
		env = append(env, v.Name+"="+strings.Replace(v.Value, sandboxAddress, server.Listener.Addr().String(), 1))
	}
	return endpoint{env, callCount}
}

// servedEnv is a testEnv on the system clock that other processes can connect to. Its
// Scheduler jobs publish no tick, so only the measured work runs.
type servedEnv struct {
	testEnv
	endpoint
	isLimited bool // instances have the CPU and memory limits of the deployment
}

// newPastOptions returns the options of an emulator whose clock is stopped two hours ago, until [testEnv.serve].
func newPastOptions() emulator.Options {
	return emulator.Options{Time: emulator.ManualTime, Start: time.Now().Add(-2 * time.Hour).Truncate(time.Minute), Timings: emulator.DefaultTimings().WithSpeedup(4)}
}

// getFastTimings shortens the operations, for measurements of curfew's own overhead.
func getFastTimings() emulator.Timings { return emulator.DefaultTimings().WithSpeedup(120) }

// serve moves an emulator with [newPastOptions] to the system clock, and starts the server.
func (env testEnv) serve(timings emulator.Timings) servedEnv {
	env.cloud.SetTickFilter(func(string, time.Time) bool { return false })
	env.cloud.AdvanceTo(time.Now())
	env.cloud.StartClock(timings)
	env.cloud.AdvanceTo(time.Now()) // catch up with the time that the first call took
	return servedEnv{testEnv: env, endpoint: serveEmulator(env.t, env.cloud, latency)}
}
