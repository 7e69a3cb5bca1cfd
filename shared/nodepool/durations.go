package nodepool

import (
	"cmp"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// The expected durations of a cluster's first operations.
const (
	defaultResizeDuration = 2 * time.Minute
	defaultUpdateDuration = 10 * time.Second
)

// OperationDurations has the duration of a cluster's last successful GKE operation of each type.
type OperationDurations struct{ ScaleUp, ScaleDown, Update time.Duration }

// findDuration returns the field for the type of c, and its default. The field
// is nil for the resize of a group, whose operation ends before the VMs start.
func (d *OperationDurations) findDuration(c PendingChange) (last *time.Duration, defaultDuration time.Duration) {
	switch {
	case c.Change.Kind == cluster.ResizeGroup:
		return nil, 0
	case !c.Change.IsResize():
		return &d.Update, defaultUpdateDuration
	case c.Direction == resource.Wake:
		return &d.ScaleUp, defaultResizeDuration
	}
	return &d.ScaleDown, defaultResizeDuration
}

func (d *OperationDurations) recordOperation(c PendingChange, operation cluster.Operation) {
	last, _ := d.findDuration(c)
	if duration := operation.Ended.Sub(operation.Started).Round(time.Second); last != nil && duration > 0 && operation.Error == "" {
		*last = duration
	}
}

// PredictEnd returns when the operation of c is expected to end.
func (d *OperationDurations) PredictEnd(c PendingChange) time.Time {
	last, defaultDuration := d.findDuration(c)
	if last == nil {
		return c.SentAt
	}
	return c.SentAt.Add(cmp.Or(*last, defaultDuration))
}
