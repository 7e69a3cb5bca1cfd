package bench

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"uuid"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
)

var programDirectory = flag.String("programs", "", "the absolute path of the `DIRECTORY` with the executables curfew and function")

// resourceUsage is what a process used for one command, page or message.
type resourceUsage struct {
	wallTime, cpuTime time.Duration
	peakMiB           float64 // peak RSS since the process started
	callCount         int64
}

func (usage resourceUsage) String() string {
	return fmt.Sprintf("%s, %.0f MiB, CPU %s, %d calls", formatDuration(usage.wallTime), usage.peakMiB, formatDuration(usage.cpuTime), usage.callCount)
}

// instance is one function running in a separate process.
type instance struct {
	servedEnv
	pid         int
	startupTime time.Duration // from process start to the first accepted connection
	logPath     string        // receives stdout and stderr
	url         string
	stop        func() // also runs when the test ends
}

// getManifestEntry returns the entry point and the default limits of a deployed function.
func getManifestEntry(function deployment.Function) (string, deploy.Limits) {
	manifest := deploy.LoadManifest()
	if function == deployment.Console {
		return manifest.Console.EntryPoint, manifest.Console.Limits
	}
	return manifest.Functions[function].EntryPoint, manifest.Limits
}

func (s servedEnv) startInstance(function deployment.Function) instance {
	probe, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp", "127.0.0.1:0")
	expectNoError(s.t, err)
	address := probe.Addr().(*net.TCPAddr)
	expectNoError(s.t, probe.Close())
	log, err := os.CreateTemp(s.t.TempDir(), "log")
	expectNoError(s.t, err)
	defer log.Close()

	entryPoint, limits := getManifestEntry(function)
	args := []string{filepath.Join(*programDirectory, "function")}
	if s.isLimited {
		args = wrapInCgroup(s.t, limits, args[0])
	}
	cmd := exec.CommandContext(s.t.Context(), args[0], args[1:]...)
	cmd.Env = append([]string{fmt.Sprint("PORT=", address.Port), "FUNCTION_TARGET=" + entryPoint}, s.envVars...)
	cmd.Stdout, cmd.Stderr = log, log
	start := time.Now()
	expectNoError(s.t, cmd.Start())
	stop := sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // fails only if the process has exited
		_ = cmd.Wait()
	})
	s.t.Cleanup(stop)
	for {
		conn, err := net.DialTCP("tcp", nil, address)
		if err == nil {
			defer conn.Close()
			return instance{s, cmd.Process.Pid, time.Since(start), log.Name(), "http://" + address.String(), stop}
		}
		if time.Since(start) > 10*time.Second {
			s.t.Fatalf("%s does not listen: %v", entryPoint, err)
		}
		time.Sleep(500 * time.Microsecond)
	}
}

// measureUsage returns the usage of the instance during run, and fails the test if the function logs an error.
func (i instance) measureUsage(run func()) resourceUsage {
	start, cpuTime, callCount := time.Now(), i.readCPUTime(), i.callCount.Load()
	run()
	usage := resourceUsage{time.Since(start), i.readCPUTime() - cpuTime, readPeakMiB(i.pid), i.callCount.Load() - callCount}
	for _, line := range i.listLoggedFailures() {
		// With the largest inputs, a timeout that is retried is a result, which TestLimits reports.
		if *selectedGroup != string(groupLimits) || !strings.Contains(line, `"severity":"WARNING"`) {
			i.t.Errorf("the function logged a failure: %.2000s", line)
			break
		}
	}
	return usage
}

func (i instance) listLoggedFailures() []string {
	log, err := os.ReadFile(i.logPath)
	expectNoError(i.t, err)
	return slices.DeleteFunc(strings.Split(string(log), "\n"), func(line string) bool { return !strings.Contains(line, `"error":`) })
}

func newMessage(data string) emulator.Message { return emulator.Message{Data: []byte(data)} }

// handleMessages delivers messages sequentially.
func (i instance) handleMessages(messages ...emulator.Message) resourceUsage {
	return i.measureUsage(func() {
		for _, m := range messages {
			m.ID, m.PublishTime = uuid.New().String(), time.Now()
			if err := emulator.NewURLSubscriber(i.url)(i.t.Context(), m); err != nil {
				i.t.Fatalf("the invocation failed, or the process exceeded its memory limit: %v", err)
			}
		}
	})
}

// measureColdInvocation delivers message to a new instance of function.
func (s servedEnv) measureColdInvocation(function deployment.Function, message emulator.Message) resourceUsage {
	i := s.startInstance(function)
	defer i.stop()
	return i.handleMessages(message)
}

func (i instance) readCPUTime() (total time.Duration) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", i.pid))
	expectNoError(i.t, err)
	for _, thread := range threads {
		text, err := os.ReadFile(thread)
		expectNoError(i.t, err)
		var runTime time.Duration
		_, err = fmt.Sscan(string(text), &runTime)
		expectNoError(i.t, err)
		total += runTime
	}
	return total
}

// readPeakMiB returns 0 if the process has exited. It reads /proc, because a child's rusage includes its parent's RSS at fork.
func readPeakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}

// measureCommand runs the CLI in directory, and returns its standard output. The command must succeed.
func (s servedEnv) measureCommand(directory, line string) (resourceUsage, string) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(*programDirectory, "curfew"), strings.Fields(line)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = directory, &stdout, &stderr
	for _, variable := range s.envVars {
		// The CLI uses the system clock, as in production, so that reading the time makes no HTTP call.
		if !strings.HasPrefix(variable, sandbox.ClockEnvVar+"=") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	start, callCount := time.Now(), s.callCount.Load()
	expectNoError(s.t, cmd.Start())
	peak := make(chan float64)
	go func() {
		var peakMiB float64
		for mib := readPeakMiB(cmd.Process.Pid); mib > 0; mib = readPeakMiB(cmd.Process.Pid) {
			peakMiB = mib
			time.Sleep(2 * time.Millisecond)
		}
		peak <- peakMiB
	}()
	err := cmd.Wait()
	usage := resourceUsage{time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), <-peak, s.callCount.Load() - callCount}
	if err != nil {
		s.t.Errorf("curfew %.100s: %v\n%.2000s\n%.4000s", line, err, &stderr, &stdout)
	}
	return usage, stdout.String()
}
