package emulator

import (
	"cmp"
	"encoding/json/jsontext"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var labelFilterPattern = regexp.MustCompile(`\(?\s*labels\.([\w-]+)\s*(?:=\s*"?([\w-]*)"?|:(\*))\s*\)?\s*(?:AND\s*)?`)

func (e *Emulator) registerVMRoutes() {
	const instance = "/zones/{zone}/instances/{instance}"
	for _, m := range []struct {
		verb, path, method, permission string
		serve                          func(*request) (any, error)
	}{
		{"GET", "/aggregated/instances", "instances.aggregatedList", "instances.list", e.listVMsByZone},
		{"GET", "/zones/{zone}/instances", "instances.list", "instances.list", e.listZoneVMs},
		{"GET", instance, "instances.get", "instances.get", e.getVM},
		{"POST", instance + "/start", "instances.start", "instances.start", e.startVM},
		{"POST", instance + "/stop", "instances.stop", "instances.stop", e.stopVM},
		{"POST", instance + "/suspend", "instances.suspend", "instances.suspend", e.suspendVM},
		{"POST", instance + "/resume", "instances.resume", "instances.resume", e.resumeVM},
		{"POST", instance + "/setLabels", "instances.setLabels", "instances.setLabels", e.setVMLabels},
		{"DELETE", instance, "instances.delete", "instances.delete", e.deleteVM},
		{"GET", "/aggregated/addresses", "addresses.aggregatedList", "addresses.list", e.listAddresses},
		{"GET", "/regions/{region}/resourcePolicies/{policy}", "resourcePolicies.get", "resourcePolicies.get", getResourcePolicy},
		// gcloud waits with this method, which may return before the operation is done.
		{"POST", "/zones/{zone}/operations/{operation}/wait", "zoneOperations.wait", "zoneOperations.get", e.getZoneOperation},
	} {
		e.registerRoute(m.verb+" /compute/v1/projects/{project}"+m.path, route{
			method: "compute." + m.method, permission: "compute." + m.permission, readOnly: m.method == "zoneOperations.wait",
			resource: getVMResource, logRejection: e.logVMRejection,
			serve: func(r *request) (any, error) {
				if err := cmp.Or(e.consumeReadQuota(r), e.consumeVMWriteQuota(r)); err != nil {
					return nil, err
				}
				return m.serve(r)
			},
		})
	}
}

func getVMResource(r *request) string {
	switch {
	case r.getPathValue("instance") != "":
		return getZoneResource(r) + "/instances/" + r.getPathValue("instance")
	case r.getPathValue("policy") != "":
		return getProjectResource(r) + "/regions/" + r.getPathValue("region") + "/resourcePolicies/" + r.getPathValue("policy")
	case r.getPathValue("zone") != "":
		return getComputeResource(r)
	}
	return getProjectResource(r)
}

func (e *Emulator) consumeVMWriteQuota(r *request) error {
	if !r.Write || e.consumeQuota(r, "compute writes "+getRegion(r.getPathValue("zone")), e.timings.Instances.VMWriteQuota) {
		return nil
	}
	return newQuotaError(r, http.StatusForbidden, "Write requests", "compute")
}

func (e *Emulator) findRequestedVM(r *request) (*vm, error) {
	zone := r.getPathValue("zone")
	if err := e.getInstanceProject(r.project).checkReachable(getRegion(zone)); err != nil {
		return nil, err
	}
	v, exists := e.findVM(r.project + "/" + zone + "/" + r.getPathValue("instance"))
	if !exists {
		return nil, newComputeNotFound(r)
	}
	return v, nil
}

func (e *Emulator) encodeVM(v *vm, m fieldMask, maskText string) jsontext.Value {
	return v.cachedJSON.get(m, maskText, func() jsontext.Value { return mustMarshal(e.renderVM(v)) })
}

func (e *Emulator) getVM(r *request) (any, error) {
	v, err := e.findRequestedVM(r)
	if err != nil {
		return nil, err
	}
	m, text := e.getFieldMask(r)
	return e.encodeVM(v, m, text), nil
}

// listVMPage returns one page of the reachable VMs that match the zone and the filter of r.
func (e *Emulator) listVMPage(r *request) (vms []*vm, nextPageToken string, err error) {
	filter, labels := r.query.Get("filter"), map[string]string{}
	if strings.TrimSpace(labelFilterPattern.ReplaceAllString(filter, "")) != "" {
		return nil, "", newInvalidArgument("Invalid value for field 'filter': '%s'. The emulator filters VMs only by labels.", filter)
	}
	for _, match := range labelFilterPattern.FindAllStringSubmatch(filter, -1) {
		labels[match[1]] = match[2] + match[3]
	}
	p, zone := e.getInstanceProject(r.project), r.getPathValue("zone")
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(p.vms)), func(key string) bool {
		v := p.vms[key]
		return zone != "" && v.Zone != zone || p.checkReachable(getRegion(v.Zone)) != nil || !hasLabels(v.Labels, labels)
	})
	page, nextPageToken := getPage(keys, r.query.Get("pageToken"), getPageSize(r, 500))
	for _, key := range page {
		vms = append(vms, p.vms[key])
	}
	return vms, nextPageToken, nil
}

func (e *Emulator) listZoneVMs(r *request) (any, error) {
	vms, nextPageToken, err := e.listVMPage(r)
	if err := cmp.Or(err, e.getInstanceProject(r.project).checkReachable(getRegion(r.getPathValue("zone")))); err != nil {
		return nil, err
	}
	m, text := e.getFieldMask(r)
	var items []jsontext.Value
	for _, v := range vms {
		items = append(items, e.encodeVM(v, m["items"], text))
	}
	return encodeList("items", items, m.selectMembers(jsonObject{"kind": "compute#instanceList", "nextPageToken": nextPageToken})), nil
}

// listVMsByZone fails if a region is unreachable, unless r has returnPartialSuccess. A field mask selects
// the members of the VMs as "items/*/instances(...)".
func (e *Emulator) listVMsByZone(r *request) (any, error) {
	vms, nextPageToken, err := e.listVMPage(r)
	if err != nil {
		return nil, err
	}
	p := e.getInstanceProject(r.project)
	var unreachables []string
	for _, region := range p.unreachableRegions {
		if r.query.Get("returnPartialSuccess") != "true" {
			return nil, p.checkReachable(region)
		}
		for _, suffix := range []string{"-a", "-b", "-c", "-d", "-f"} {
			unreachables = append(unreachables, "zones/"+region+suffix)
		}
	}
	maskText := strings.ReplaceAll(r.query.Get("fields"), "items/*/instances", "items")
	m := parseFieldMask(maskText)
	type scopedList struct {
		Instances []jsontext.Value `json:"instances"`
	}
	items := map[string]scopedList{}
	for _, v := range vms {
		scope := "zones/" + v.Zone
		items[scope] = scopedList{append(items[scope].Instances, e.encodeVM(v, m["items"], maskText))}
	}
	return m.selectMembers(jsonObject{"kind": "compute#instanceAggregatedList", "items": items, "nextPageToken": nextPageToken, "unreachables": unreachables}), nil
}

// listAddresses returns the static addresses of the project's VMs, in one page.
func (e *Emulator) listAddresses(r *request) (any, error) {
	type scopedList struct {
		Addresses []jsonObject `json:"addresses"`
	}
	vms, items := e.getInstanceProject(r.project).vms, map[string]scopedList{}
	for _, key := range slices.Sorted(maps.Keys(vms)) {
		if v := vms[key]; v.ExternalIP == StaticIP {
			scope := "regions/" + getRegion(v.Zone)
			items[scope] = scopedList{append(items[scope].Addresses, jsonObject{
				"kind": "compute#address", "name": v.Name + "-ip", "address": v.NATAddress, "addressType": "EXTERNAL", "status": "IN_USE",
				"region": computeURL + v.formatRegion(), "users": []string{computeURL + v.formatResource()},
			})}
		}
	}
	return omitEmpty(jsonObject{"kind": "compute#addressAggregatedList", "items": items}), nil
}

func getResourcePolicy(r *request) (any, error) {
	name := r.getPathValue("policy")
	policy := jsonObject{"kind": "compute#resourcePolicy", "name": name, "status": "READY", "selfLink": computeURL + r.Resource}
	switch name {
	case schedulePolicyName:
		policy["instanceSchedulePolicy"] = jsonObject{
			"timeZone": "UTC", "vmStartSchedule": jsonObject{"schedule": "0 8 * * 1-5"}, "vmStopSchedule": jsonObject{"schedule": "0 18 * * 1-5"},
		}
	case placementPolicyName:
		policy["groupPlacementPolicy"] = jsonObject{"availabilityDomainCount": 2}
	default:
		return nil, newComputeNotFound(r)
	}
	return policy, nil
}
