package pools

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
)

type changeList = []nodepool.PlannedChange

// testPacer is a pacer with its project's quota and a fake time.
type testPacer struct {
	pacer
	quota *writeQuota
	now   time.Time
}

func newTestPacer(quota *writeQuota) *testPacer {
	return &testPacer{quota: quota, now: time.Date(2027, 1, 4, 7, 0, 0, 0, time.UTC)}
}

func newWakeChange(kind cluster.ChangeKind, pool string) nodepool.PlannedChange {
	return nodepool.PlannedChange{Change: cluster.Change{Kind: kind, Pool: pool}, Direction: resource.Wake}
}

func (p *testPacer) reject(planned nodepool.PlannedChange, code resource.ErrorCode) {
	p.recordResult(planned, &resource.Error{Code: code}, p.quota, p.now)
}

func (p *testPacer) expectAdmitted(t *testing.T, changes changeList, pending []nodepool.PendingChange, expected ...nodepool.PlannedChange) {
	t.Helper()
	if diff := cmp.Diff(expected, p.admit(changes, pending, p.quota, p.now)); diff != "" {
		t.Errorf("admitted changes (-expected +actual):\n%s", diff)
	}
}

func (p *testPacer) expectReservation(t *testing.T, expected bool) {
	t.Helper()
	if actual := p.tryReserve(p.quota, p.now); actual != expected {
		t.Errorf("tryReserve = %t, expected %t", actual, expected)
	}
}

func TestChangesAreSerializedBehindOwnOperation(t *testing.T) {
	p := newTestPacer(new(writeQuota))
	a, b, c := newWakeChange(cluster.ResizePool, "a"), newWakeChange(cluster.ResizePool, "b"), newWakeChange(cluster.ResizePool, "c")
	p.expectAdmitted(t, changeList{a, b, c}, nil, a, b, c)
	p.reject(b, resource.Conflict)
	p.reject(c, resource.Conflict)
	p.expectAdmitted(t, changeList{b, c}, []nodepool.PendingChange{{PlannedChange: a, Operation: "operation-1"}})
	p.expectReservation(t, false)
	p.resetBackoff()
	p.expectAdmitted(t, changeList{b, c}, nil, b)
}

func TestConflictWithExternalOperationBacksOff(t *testing.T) {
	p, a := newTestPacer(new(writeQuota)), newWakeChange(cluster.ResizePool, "a")
	for _, seconds := range []time.Duration{5, 10, 20, 40, 60, 60} {
		p.reject(a, resource.Conflict)
		p.now = p.now.Add(seconds*time.Second - 1)
		p.expectAdmitted(t, changeList{a}, nil)
		p.expectReservation(t, false)
		p.now = p.now.Add(1)
		p.expectReservation(t, true)
		p.expectAdmitted(t, changeList{a}, nil, a)
	}
}

func TestOneClusterProbesExhaustedQuota(t *testing.T) {
	quota, a := new(writeQuota), newWakeChange(cluster.ResizePool, "a")
	first, second := newTestPacer(quota), newTestPacer(quota)
	first.reject(a, resource.Throttled)
	for _, p := range []*testPacer{first, second} {
		p.expectAdmitted(t, changeList{a}, nil)
		p.expectReservation(t, false)
		p.now = p.now.Add(probeInterval)
	}
	first.expectReservation(t, true)
	second.expectReservation(t, false)
	first.expectAdmitted(t, changeList{a, newWakeChange(cluster.ResizePool, "b")}, nil, a)
	first.recordResult(a, nil, quota, first.now)
	second.expectReservation(t, true)
	second.expectAdmitted(t, changeList{a}, nil, a)
}

func TestContendedQuotaGoesToResizesFirst(t *testing.T) {
	p := newTestPacer(new(writeQuota))
	pool, group, settings := newWakeChange(cluster.ResizePool, "a"), newWakeChange(cluster.ResizeGroup, "b"), newWakeChange(cluster.SetAutoscaling, "c")
	changes := changeList{pool, group, settings}
	p.reject(pool, resource.Throttled)
	p.expectAdmitted(t, changes, nil, group) // Compute has its own quota
	p.now = p.now.Add(probeInterval)
	p.expectAdmitted(t, changes, nil, pool, group)
	p.recordResult(pool, nil, p.quota, p.now)
	p.expectAdmitted(t, changes, nil, pool, group)
	p.now = p.now.Add(contentionWindow)
	p.expectAdmitted(t, changes, nil, pool, settings, group)
}

func TestRefilledSharedQuotaGoesToResizesFirst(t *testing.T) {
	p := newTestPacer(&writeQuota{isShared: true})
	pool, settings := newWakeChange(cluster.ResizePool, "a"), newWakeChange(cluster.SetAutoscaling, "b")
	p.expectAdmitted(t, changeList{pool, settings}, nil, pool)
	p.now = p.now.Add(contentionWindow)
	p.expectAdmitted(t, changeList{pool, settings}, nil, pool, settings)
}
