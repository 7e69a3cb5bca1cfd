package bench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"example.com/curfew/deploy"
)

// cpuPeriodMicroseconds is the kernel's default period of a CPU quota.
const cpuPeriodMicroseconds = 100_000

// getInstanceSize returns the memory of limits, and the vCPUs that the deployment allocates with it.
func getInstanceSize(t *testing.T, limits deploy.Limits) instanceSize {
	cpu, err := strconv.ParseFloat(deploy.LoadManifest().CPUByMemory[limits.Memory], 64)
	expectNoError(t, err)
	memory := resource.MustParse(limits.Memory)
	return instanceSize{float64(memory.Value() >> 20), cpu}
}

// wrapInCgroup returns a command line that runs program in new cgroups with limits. It skips the test if they cannot be created.
func wrapInCgroup(t *testing.T, limits deploy.Limits, program string) []string {
	size := getInstanceSize(t, limits)
	cpuGroup := createCgroup(t, "cpu", map[string]int{"cpu.cfs_period_us": cpuPeriodMicroseconds, "cpu.cfs_quota_us": int(size.cpu * cpuPeriodMicroseconds)})
	memoryGroup := createCgroup(t, "memory", map[string]int{"memory.limit_in_bytes": int(size.mib) << 20, "memory.swappiness": 0})
	// The shell joins before the exec, so that the Go runtime derives GOMAXPROCS from the quota.
	return []string{"/bin/sh", "-c", `echo $$ >"$1/cgroup.procs" && echo $$ >"$2/cgroup.procs" && exec "$0"`, program, cpuGroup, memoryGroup}
}

// createCgroup creates a child of this process's cgroup, which is removed when the test ends. It requires cgroup v1,
// because in v2 a child has no limits unless the settings of its parent are changed.
func createCgroup(t *testing.T, controller string, settings map[string]int) string {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	expectNoError(t, err)
	directory, err := "", errors.New("the controller is not mounted as cgroup v1")
	if match := regexp.MustCompile(`[:,]` + controller + `(?:,[^:]*)?:(.*)`).FindSubmatch(memberships); match != nil {
		directory, err = os.MkdirTemp(filepath.Join("/sys/fs/cgroup", controller, string(match[1])), "curfew-bench-")
	}
	if err != nil {
		fmt.Printf("\n%s is skipped: cannot create a %s cgroup: %v\n", t.Name(), controller, err)
		t.SkipNow()
	}
	t.Cleanup(func() { expectNoError(t, os.Remove(directory)) })
	for name, value := range settings {
		expectNoError(t, os.WriteFile(filepath.Join(directory, name), []byte(strconv.Itoa(value)), 0))
	}
	return directory
}
