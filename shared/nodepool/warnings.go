package nodepool

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/curfew/shared/resource"
)

// IsManagedByTerraform reports whether labels has the label that Terraform's Google provider adds.
func IsManagedByTerraform(labels map[string]string) bool {
	return labels["goog-terraform-provisioned"] == "true"
}

// ListWarnings returns what an operator should know before the cluster's first sleep.
func ListWarnings(input Input) resource.Conditions {
	var warnings resource.Conditions
	for _, pool := range input.Cluster.Pools {
		if GetSkipReason(pool, input.Target.Pools[pool.Name]) != "" && pool.Autoscaling.Enabled {
			warnings = append(warnings, resource.NewCondition(pool.Name, resource.ReasonSkipped,
				"is skipped and autoscales, so it will add nodes for the pods that the other pools evict"))
		}
		if pool.HasSpecificReservation {
			warnings = append(warnings, resource.NewCondition(pool.Name, resource.ReasonReserved,
				"uses a specific reservation, which is also billed while unused, so its sleep saves no money"))
		}
	}
	if evidence := detectComputeClass(input); evidence != "" {
		warnings = append(warnings, resource.NewCondition("", resource.ReasonComputeClass,
			"%s; a ComputeClass can create pools for evicted pods during the sleep, even with node auto-provisioning disabled", evidence))
	}
	for name := range input.Target.Pools {
		if _, exists := input.Cluster.FindPool(name); !exists && !input.Target.Cluster.IsZero() {
			warnings = append(warnings, resource.NewCondition(name, resource.ReasonUnknownResource,
				"the config has a rule for this pool, but the cluster has no such pool"))
		}
	}
	slices.SortStableFunc(warnings, func(a, b resource.Condition) int { return cmp.Compare(a.Resource, b.Resource) })
	return warnings
}

// detectComputeClass returns evidence that the cluster has a ComputeClass, or "" if there is
// none. The GKE API does not list ComputeClasses, so a custom one is detected only once it has a pool.
func detectComputeClass(input Input) string {
	if input.Cluster.AutoProvisioning.HasDefaultComputeClass() {
		return "the default ComputeClass is enabled"
	}
	hasAutoProvisioning := input.Cluster.AutoProvisioning.IsEnabled() || input.State.isAutoProvisioningDisabled()
	for _, pool := range input.Cluster.Pools {
		if pool.ComputeClass != "" {
			return fmt.Sprintf("pool %s belongs to ComputeClass %q", pool.Name, pool.ComputeClass)
		} else if pool.Autoscaling.Autoprovisioned && !hasAutoProvisioning {
			return fmt.Sprintf("pool %s was created automatically", pool.Name)
		}
	}
	return ""
}
