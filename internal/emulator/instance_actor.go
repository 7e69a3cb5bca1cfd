package emulator

import "net/http"

// StartInstance starts the Cloud SQL instance PROJECT/INSTANCE or the VM PROJECT/ZONE/NAME.
func (a Actor) StartInstance(name string) error {
	if isVMName(name) {
		return a.sendRequest(http.MethodPost, formatInstancePath(name)+"/start", nil)
	}
	return a.patchSQLSettings(name, jsonObject{"activationPolicy": policyAlways})
}

// StopInstance stops a Cloud SQL instance or a VM.
func (a Actor) StopInstance(name string) error {
	if isVMName(name) {
		return a.sendRequest(http.MethodPost, formatInstancePath(name)+"/stop", nil)
	}
	return a.patchSQLSettings(name, jsonObject{"activationPolicy": policyNever})
}

// SuspendVM suspends a VM.
func (a Actor) SuspendVM(name string) error {
	return a.sendRequest(http.MethodPost, formatInstancePath(name)+"/suspend", nil)
}

// SetInstanceLabels replaces the labels of a Cloud SQL instance or a VM.
func (a Actor) SetInstanceLabels(name string, labels map[string]string) error {
	if isVMName(name) {
		return a.sendRequest(http.MethodPost, formatInstancePath(name)+"/setLabels", jsonObject{"labels": labels})
	}
	s, _ := a.e.GetSQLInstance(name)
	patch := jsonObject{}
	for key := range s.Labels {
		patch[key] = nil
	}
	for key, value := range labels {
		patch[key] = value
	}
	return a.patchSQLSettings(name, jsonObject{"userLabels": patch})
}

// DeleteInstance deletes a Cloud SQL instance or a VM. A running VM first stops. To recreate a Cloud SQL
// instance, add it again with a new CreateTime.
func (a Actor) DeleteInstance(name string) error {
	return a.sendRequest(http.MethodDelete, formatInstancePath(name), nil)
}

func (a Actor) patchSQLSettings(name string, settings jsonObject) error {
	return a.sendRequest(http.MethodPatch, formatInstancePath(name), jsonObject{"settings": settings})
}

func formatInstancePath(name string) string {
	if isVMName(name) {
		return "/compute/v1/" + NewVM(name).formatResource()
	}
	return "/sqladmin/v1/" + NewSQLInstance(name).formatResource()
}
