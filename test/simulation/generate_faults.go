package simulation

import (
	"net/http"

	"example.com/curfew/internal/emulator"
)

// skippedPool is the name of a generated pool whose type a sleep must skip.
const skippedPool = "skipped"

func (g generator) drawEvent() Event {
	c := chooseOne(g.Rand, g.Clusters...)
	e := Event{At: g.drawTime(), Cluster: c.FullName(), Pool: chooseOne(g.Rand, c.Pools...).Name, Value: 1 + g.IntN(5)}
	if c.Autopilot.Enabled || e.Pool == skippedPool {
		e.Kind, e.Pool, e.Maintenance, e.For = StartMaintenance, "", emulator.ControlPlaneUpgrade, g.drawLength(e.At, 1, 20)
		return e
	}
	switch n := g.IntN(100); {
	case n < 3:
		e.Kind, e.Pool = AddPendingPods, ""
	case n < 30:
		e.Kind = chooseOne(g.Rand, ResizePool, ResizePool, ResizeGroup, SetAutoscaling, SetAutoscaling, AutoscalePool, AutoscalePool)
		e.Value = g.IntN(7)
	case n < 33:
		e.Kind, e.For = EnforceSize, g.drawLength(e.At, 30, 120)
	case n < 43 && c.Autoscaling != nil:
		e.Kind, e.Pool = chooseOne(g.Rand, EnableProvisioning, SetProfile), ""
	case n < 50:
		e.Kind, e.For = SetDrainDuration, g.drawLength(e.At, 30, 120)
		e.Value = chooseOne(g.Rand, 8, 20, 60)
	case n < 56:
		if e.Kind = chooseOne(g.Rand, AddPool, RecreatePool, RecreatePool, DeletePool); e.Kind == AddPool {
			e.Pool = "added"
		}
	case n < 58:
		e.Kind, e.Pool = chooseOne(g.Rand, RecreateCluster, RecreateCluster, RecreateCluster, DeleteCluster), ""
	case n < 63:
		e.Kind, e.Pool, e.Labels = SetLabels, "", chooseOne(g.Rand, nil, g.drawLabels(), g.drawLabels())
	case n < 80:
		e.Kind, e.For = StartMaintenance, g.drawLength(e.At, 1, 40)
		e.Maintenance = chooseOne(g.Rand, emulator.ControlPlaneUpgrade, emulator.NodeUpgrade, emulator.SurgeUpgrade, emulator.BlueGreenUpgrade, emulator.Repair)
	case n < 92:
		e.Kind, e.For = FailProvisioning, g.drawLength(e.At, 5, 150)
		e.ProvisioningFault.Kind = chooseOne(g.Rand, emulator.Stockout, emulator.QuotaExceeded, emulator.QuotaRejected, emulator.BootFailure)
		e.ProvisioningFault.Zone = chooseOne(g.Rand, "", "", regionalLocation+"-a", regionalLocation+"-b")
	default:
		e.Kind, e.Pool = chooseOne(g.Rand, DeleteState, DeleteState, DeleteState, TruncateState, TruncateState, WriteNewerFormat, WriteNewerFormat, PurgeState), ""
		if e.corruptsState() {
			e.For = g.drawLength(e.At, 5, 120)
		}
	}
	return e
}

func (g generator) drawFaultWindow() FaultWindow {
	start := g.drawTime()
	w := FaultWindow{Interval: Interval{start, start.Add(g.drawLength(start, 1, 15))}, Rate: chooseOne(g.Rand, 0.03, 0.1, 0.3)}
	project := chooseOne(g.Rand, g.listProjects()...)
	switch n := g.IntN(20); {
	case n < 4:
		w.Kind, w.Project = RandomFaults, chooseOne(g.Rand, "", project)
	case n < 8:
		w.Kind = Crashes
	case n < 12: // GKE writes are a small share of all calls, but their faults matter most
		w.Kind, w.Rate = chooseOne(g.Rand, RandomFaults, Crashes), 0.6
		w.MethodPrefix = chooseOne(g.Rand, "container.Set", "container.Set", "container.Update", "compute.instanceGroupManagers.resize")
	case n < 15:
		w.Kind, w.Rate, w.Fault.Kind = FixedFault, 1, chooseOne(g.Rand, emulator.FaultError, emulator.FaultError, emulator.FaultHang)
		w.MethodPrefix = chooseOne(g.Rand, "container", "container.GetOperation", "container.ListOperations", "compute", "storage", "pubsub", "cloudresourcemanager")
	case n < 16:
		w.Kind, w.Rate, w.Project, w.MethodPrefix = FixedFault, 1, project, chooseOne(g.Rand, "container", "container.Set", "compute")
		w.Fault = emulator.Fault{Kind: emulator.FaultError, Status: chooseOne(g.Rand, http.StatusForbidden, http.StatusTooManyRequests)}
	case n < 17:
		w.Kind, w.Project = MissingZones, project
	case n < 19:
		w.Kind, w.Rate = DeliveryFaults, 0.6
	default:
		w.Kind, w.Rate, w.To = AuditOutage, chooseOne(g.Rand, 0.0, 1), start.Add(g.drawLength(start, 10, 120))
	}
	return w
}
