package vm

import (
	"context"
	"fmt"
	"path"
	"strings"

	"example.com/curfew/shared/driver/instance"
	"example.com/curfew/shared/resource"
)

// ReasonEphemeralAddress is the reason of the warning that a sleep changes a VM's external IP address.
const ReasonEphemeralAddress resource.Reason = "EphemeralAddress"

// skipScheduledVMs sets the SkipReason of each running VM that has an instance schedule. A VM
// lists its resource policies without their kind, so each policy is read once.
func (a *API) skipScheduledVMs(ctx context.Context, machines []machine) {
	errs := map[string]error{} // a failed read is not repeated for each VM
	for i := range machines {
		m := &machines[i]
		for _, policy := range m.Details.resourcePolicies {
			if !m.WillSleep() || m.Value != statusRunning {
				break
			}
			isSchedule := false
			if errs[policy] == nil {
				isSchedule, errs[policy] = a.isSchedule.Get(policy, func() (bool, error) { return a.isInstanceSchedule(ctx, policy) })
			}
			if err := errs[policy]; resource.IsPermanent(err) {
				m.SkipReason = fmt.Sprintf("its resource policy %q may be an instance schedule, and cannot be read: %v", path.Base(policy), err)
			} else if err != nil {
				m.BusyReason = fmt.Sprintf("cannot read its resource policy %q: %v", path.Base(policy), err)
			} else if isSchedule {
				m.SkipReason = fmt.Sprintf("it has its own instance schedule %q", path.Base(policy))
			}
		}
	}
}

// isInstanceSchedule reads the policy at a URL that ends in projects/PROJECT/regions/REGION/resourcePolicies/NAME.
func (a *API) isInstanceSchedule(ctx context.Context, policyURL string) (bool, error) {
	_, name, _ := strings.Cut(policyURL, "projects/")
	segments := strings.Split(name, "/")
	if len(segments) != 5 {
		return false, resource.NewErrorf(resource.InvalidRequest, "unexpected URL %q", policyURL)
	}
	policy, err := instance.Read(ctx, a.service.ResourcePolicies.Get(segments[0], segments[2], segments[4]))
	return err == nil && policy.InstanceSchedulePolicy != nil, err
}

// classifyAddresses counts each VM's static external addresses, and returns a warning for each ephemeral
// one. A VM does not show which kind it has, so its address is looked up among the project's static ones.
func (a *API) classifyAddresses(ctx context.Context, machines []machine) (warnings resource.Conditions) {
	errs := map[string]error{} // a failed read is not repeated for each VM
	for i := range machines {
		m := &machines[i]
		if !m.WillSleep() {
			continue
		}
		for _, address := range m.Details.externalAddresses {
			var static map[string]bool
			if project := m.Ref.Project; address != "" && errs[project] == nil {
				static, errs[project] = a.staticAddresses.Get(project, func() (map[string]bool, error) { return a.listStaticAddresses(ctx, project) })
			}
			switch err := errs[m.Ref.Project]; {
			case static[address]:
				m.Usage.StaticIPCount++
			case err != nil && address != "":
				warnings = append(warnings, resource.NewCondition(m.String(), ReasonEphemeralAddress,
					"its external IP address changes with each wake unless it is static, which cannot be determined: %v", err))
			default:
				warnings = append(warnings, resource.NewCondition(m.String(), ReasonEphemeralAddress,
					"its external IP address is ephemeral, and changes with each wake: reserve a static address to keep it"))
			}
		}
	}
	return warnings
}

func (a *API) listStaticAddresses(ctx context.Context, project string) (map[string]bool, error) {
	addresses := map[string]bool{}
	call := a.service.Addresses.AggregatedList(project).Fields("items/*/addresses/address,nextPageToken")
	for {
		page, err := instance.Read(ctx, call, returnPartialSuccess)
		if err != nil {
			return nil, err
		}
		for _, scope := range page.Items {
			for _, item := range scope.Addresses {
				addresses[item.Address] = true
			}
		}
		if page.NextPageToken == "" {
			return addresses, nil
		}
		call.PageToken(page.NextPageToken)
	}
}
