package emulator

import (
	"net/http"
	"strings"
)

// consumeQuota counts r against the named quota of its project and reports whether usage is within limit.
func (e *Emulator) consumeQuota(r *request, quota string, limit int) bool {
	if limit == 0 {
		return true
	}
	p := e.getProject(r.project)
	if window := e.now.Truncate(e.timings.QuotaWindow); !window.Equal(p.quotaWindowStart) {
		p.quotaWindowStart, p.quotaUsage = window, map[string]int{}
	}
	p.quotaUsage[quota]++
	return p.quotaUsage[quota] <= limit
}

func (e *Emulator) consumeWriteQuota(r *request) error {
	if !r.Write || e.consumeQuota(r, "writes", e.timings.WriteQuota) {
		return nil
	}
	return newQuotaError(r, http.StatusTooManyRequests, "Write requests", "container")
}

// consumeReadQuota counts reads per method and region. Unlike GKE, Compute rejects excess calls with a
// 403.
func (e *Emulator) consumeReadQuota(r *request) error {
	zone := r.getPathValue("zone")
	region := zone[:max(strings.LastIndex(zone, "-"), 0)]
	if r.Write || e.consumeQuota(r, r.Method+" "+region, e.timings.ComputeReadQuota) {
		return nil
	}
	return newQuotaError(r, http.StatusForbidden, "Read requests", "compute")
}

func newQuotaError(r *request, code int, metric, service string) error {
	err := Errorf(code, "Quota exceeded for quota metric '%s' and limit '%[1]s per minute' "+
		"of service '%s.googleapis.com' for consumer 'project_number:%s'.", metric, service, GetProjectNumber(r.project))
	err.Reason, err.Info = "rateLimitExceeded", "RATE_LIMIT_EXCEEDED"
	return err
}
