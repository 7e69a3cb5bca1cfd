package alert

import (
	"cmp"
	"fmt"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
)

const (
	// maxListedProblems limits an alert's text. `curfew status --problems` lists all problems.
	maxListedProblems = 10
	maxMessageLength  = 1000
	// maxReasonsLength limits the sum of a record's ClusterReasons, so that it fits in a Pub/Sub message.
	maxReasonsLength = 1 << 20
)

func (r Report) formatHeadline(kind Kind, problemCount int) string {
	switch kind {
	case LateWake:
		return fmt.Sprintf("%d of %d targets are awake. Late:", r.AwakeCount, r.DesiredAwakeCount)
	case WakeCheckFailed:
		return fmt.Sprintf("Targets that failed the wake readiness check (%d):", problemCount)
	case LostState:
		return fmt.Sprintf("Targets whose state is missing or unreadable (%d):", problemCount)
	case StuckSleep:
		return fmt.Sprintf("Targets that should be asleep but still run (%d):", problemCount)
	case AuditBacklog:
		return fmt.Sprintf("Targets whose records are not reaching the audit bucket (%d):", problemCount)
	default:
		return "The config requires attention:"
	}
}

func (p Problem) formatSubject() string {
	if p.Target.IsZero() {
		return cmp.Or(p.Project, "the config")
	}
	return p.Target.String()
}

// newRecord returns the record of problems, which must be of one kind and not empty.
func newRecord(outcome audit.Outcome, headline string, problems []Problem, formatProblem func(Problem) string, now time.Time) audit.Record {
	kind := string(problems[0].Kind)
	record := audit.Record{
		Format: audit.FormatVersion, ID: audit.NewID(kind, string(outcome), now.String()), Time: now,
		Action: audit.Alert, Outcome: outcome, Cause: audit.BySchedule, Alert: kind,
		ClusterReasons: map[resource.Ref]string{}, TargetTeams: map[resource.Ref]string{},
	}
	lines := make([]string, len(problems))
	for i, problem := range problems {
		lines[i] = fmt.Sprintf("%.*s", maxMessageLength, formatProblem(problem))
		if problem.Target.IsZero() {
			continue
		}
		record.Clusters = append(record.Clusters, problem.Target)
		if problem.Team != "" {
			record.TargetTeams[problem.Target] = problem.Team
		}
		if outcome == audit.Raised {
			record.ClusterReasons[problem.Target] = fmt.Sprintf("%.*s", min(maxMessageLength, maxReasonsLength/len(problems)), problem.Message)
		}
	}
	record.Detail = headline + "\n- " + format.JoinTruncated(lines, maxListedProblems, "\n- ")
	return record
}
