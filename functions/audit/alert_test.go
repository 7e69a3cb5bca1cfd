package audit_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/rollup"
)

func TestAlertOnMoreThanTenClustersHasEveryReason(t *testing.T) {
	t.Parallel()
	const extraCount = 11
	var clusters []emulator.Cluster
	for i := range extraCount {
		clusters = append(clusters, emulator.NewCluster(fmt.Sprint(dev, i), emulator.NewPool(fmt.Sprintf("pool-of-dev%d", i), 1)).WithLabel("env", "dev"))
	}
	env := newTestEnv(t, emulator.Behavior{}, clusters...)
	env.Cloud.AdvanceTo(getMondayTime(20, 10))
	env.Cloud.SetTickFilter(func(_ string, at time.Time) bool { return at.Hour() == 7 })
	env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout})
	env.Cloud.AdvanceTo(getMondayTime(24+7, 40))

	services, err := env.NewServices(t.Context(), "viewer@example.com")
	env.expectNoError(err)
	reasons := map[string]string{}
	rollups := rollup.Store{Archive: auditlog.Archive{Bucket: services.Audit}, WorkBucket: services.Work}
	env.expectNoError(rollups.Replay(t.Context(), getMondayTime(24, 0), env.Cloud.Now(), func(batch auditlog.Batch) {
		for _, record := range batch.Records {
			if record.Is(audit.Alert, audit.Raised) {
				reasons[record.Cluster.Name] = record.Detail
			}
		}
	}))
	for _, c := range clusters {
		if reason := reasons[c.Name]; !strings.Contains(reason, "pool-of-"+c.Name) || strings.Count(reason, "pool-of-") != strings.Count(reason, "pool-of-"+c.Name) {
			t.Errorf("reason of %s is %q, expected it to name only that cluster's pool", c.Name, reason)
		}
	}
}
