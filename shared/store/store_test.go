package store_test

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

var devCluster = resource.NewClusterRef(cluster.Ref{Project: "pay-dev", Location: "europe-west3", Name: "dev"})

func runWithStore(t *testing.T, test func(*testing.T, store.Store, *emulator.Emulator)) {
	synctest.Test(t, func(t *testing.T) {
		cloud := emulator.New(emulator.Options{})
		defer cloud.Close()
		deployed, err := sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{NoJobs: true})
		if err != nil {
			t.Fatal(err)
		}
		services, err := deployed.NewServices(t.Context(), "test")
		if err != nil {
			t.Fatal(err)
		}
		test(t, store.Store{Bucket: services.State}, cloud)
	})
}

func loadState(t *testing.T, states store.Store) *store.VersionedState {
	t.Helper()
	time.Sleep(time.Second)
	loaded, err := states.Load(t.Context(), devCluster)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestSecondOfTwoConcurrentWritesConflicts(t *testing.T) {
	runWithStore(t, func(t *testing.T, states store.Store, _ *emulator.Emulator) {
		for round := range int64(2) { // to create, then to replace
			first, second := loadState(t, states), loadState(t, states)
			first.Seq, second.Seq = 10+round, 20+round
			_, firstErr := states.Save(t.Context(), first)
			time.Sleep(time.Second)
			_, secondErr := states.Save(t.Context(), second)
			if seq := loadState(t, states).Seq; firstErr != nil || !errors.Is(secondErr, gcs.ErrConflict) || seq != 10+round {
				t.Errorf("the writes return %v and %v, and seq is %d", firstErr, secondErr, seq)
			}
		}
	})
}

func TestSaveRestoresSummaryAfterManualCopy(t *testing.T) {
	runWithStore(t, func(t *testing.T, states store.Store, cloud *emulator.Emulator) {
		sample, err := os.ReadFile("../state/testdata/v1/asleep.json")
		if err != nil {
			t.Fatal(err)
		}
		if err := cloud.NewActor("owner").PutObject(sandbox.Project.StateBucket(), store.ObjectName(devCluster), sample, nil); err != nil {
			t.Fatal(err)
		}
		for _, expectedWrite := range []bool{true, false} {
			if wasWritten, err := states.Save(t.Context(), loadState(t, states)); wasWritten != expectedWrite || err != nil {
				t.Errorf("Save = %t, %v", wasWritten, err)
			}
		}
		if entries, err := states.List(t.Context()); err != nil || entries[devCluster].Phase != state.Asleep || !entries[devCluster].NeedsRestore {
			t.Errorf("List = %+v, %v", entries, err)
		}
	})
}

func TestListIgnoresFallbackObjectOfOlderFormat(t *testing.T) {
	runWithStore(t, func(t *testing.T, states store.Store, cloud *emulator.Emulator) {
		primary := loadState(t, states)
		primary.Phase = state.Asleep
		if _, err := states.Save(t.Context(), primary); err != nil {
			t.Fatal(err)
		}
		entry, err := states.GetEntry(t.Context(), devCluster)
		if err != nil {
			t.Fatal(err)
		}
		for format, expected := range map[int]state.Phase{1: state.Asleep, state.FormatVersion: state.Awake} {
			summary := fmt.Sprintf(`{"format":%d,"phase":"awake","damage":{"generation":"%d"}}`, format, entry.Generation)
			if err := cloud.NewActor("owner").PutObject(sandbox.Project.StateBucket(), store.FallbackObjectName(devCluster), nil, map[string]string{state.SummaryKey: summary}); err != nil {
				t.Fatal(err)
			}
			if entries, err := states.List(t.Context()); err != nil || entries[devCluster].Phase != expected {
				t.Errorf("with a fallback object of format %d, the phase is %q, expected %q (error: %v)", format, entries[devCluster].Phase, expected, err)
			}
		}
	})
}

func TestLargestSummaryFitsTheMetadata(t *testing.T) {
	runWithStore(t, func(t *testing.T, states store.Store, _ *emulator.Emulator) {
		loaded, longText, now := loadState(t, states), strings.Repeat("\"\x01", 2000), time.Now().Add(123456789)
		for i := range request.MaxHolds {
			stamp := request.Stamp{ID: strings.Repeat("9", 34) + strconv.Itoa(i), Published: now}
			loaded.Requests.List = append(loaded.Requests.List, request.Hold{Stamp: stamp, Kind: request.KindSleep, From: now, Start: now, Until: now, HasExplicitEnd: true, NamesTarget: true, Reason: longText})
			loaded.Requests.CancelledBefore, loaded.Requests.UntimedWakesCancelledBefore = stamp, stamp
			loaded.Conditions = append(loaded.Conditions, resource.Condition{Resource: longText, Reason: resource.ReasonModifiedExternally, Message: longText})
			loaded.Requests.Cancellations = append(loaded.Requests.Cancellations, request.Cancellation{Stamp: stamp, HoldID: stamp.ID})
			loaded.WakeCheck.RunningPools = append(loaded.WakeCheck.RunningPools, strings.Repeat("p", 40))
		}
		loaded.WakeCheck.Failure, loaded.Schedule, loaded.ClusterID = longText, strings.Repeat("s", 63), strings.Repeat("f", 64)
		loaded.WakeCheck.LastSuccessAt, loaded.WakeCheck.NextAt, loaded.EndedAt, loaded.DueAt, loaded.WakeAt, loaded.ReadyBy, loaded.JoinedAt = now, now, now, now, now, now, now
		loaded.Team, loaded.HasNamespaces, loaded.InfrastructureOnly, loaded.InfrastructureReady = strings.Repeat("t", 63), true, true, true
		loaded.Lease, loaded.Corruption = state.Lease{Holder: strings.Repeat("h", 36), Until: now}, &state.Corruption{Error: state.TruncateMessage(longText)}
		if _, err := states.Save(t.Context(), loaded); err != nil {
			t.Error(err)
		}
	})
}

func TestNamedTargetIgnoresVersionsOfDomainScopedProject(t *testing.T) {
	runWithStore(t, func(t *testing.T, states store.Store, _ *emulator.Emulator) {
		named := resource.Ref{Name: "acme"}
		other := resource.NewClusterRef(cluster.Ref{Project: "acme.com:shop", Location: "europe-west3", Name: "dev"})
		for _, ref := range []resource.Ref{named, other} {
			loaded, err := states.Load(t.Context(), ref)
			if err != nil {
				t.Fatal(err)
			}
			if ref == named {
				loaded.Phase = state.Asleep
			}
			if _, err := states.Save(t.Context(), loaded); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
		}
		entry, err := states.GetEntry(t.Context(), named)
		if err := errors.Join(err, states.Delete(t.Context(), named, entry)); err != nil {
			t.Fatal(err)
		}
		deleted, err := states.ListDeleted(t.Context(), map[resource.Ref]state.Entry{other: {}})
		if deleted[named].Phase != state.Asleep || err != nil {
			t.Errorf("ListDeleted returned %+v and error %v, expected the sleeping target %s", deleted, err, named)
		}
	})
}
