package cluster

import (
	"encoding/json/v2"
	"testing"
)

func parseAutoProvisioning(t *testing.T, text string) AutoProvisioning {
	t.Helper()
	var p AutoProvisioning
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestExternalEditIsPreservedByRestore(t *testing.T) {
	original := parseAutoProvisioning(t, `{"enableNodeAutoprovisioning":true,"resourceLimits":[{"maximum":"10"}],"autoscalingProfile":"BALANCED","new":{"a":1,"b":2},"old":1}`)
	disabled := original.WithoutAutoProvisioning()
	if expected := parseAutoProvisioning(t, `{"autoscalingProfile":"BALANCED","new":{"b":2, "a":1},"old":1}`); disabled.IsEnabled() || !disabled.Equal(expected) {
		t.Errorf("the disabled message is %s", disabled.JSON())
	}
	edited := parseAutoProvisioning(t, `{"autoscalingProfile":"OPTIMIZE_UTILIZATION","new":{"a":1,"b":2}}`)
	expected := parseAutoProvisioning(t, `{"enableNodeAutoprovisioning":true,"resourceLimits":[{"maximum":"10"}],"autoscalingProfile":"OPTIMIZE_UTILIZATION","new":{"a":1,"b":2}}`)
	if actual := original.WithEdits(disabled, edited); !actual.Equal(expected) {
		t.Errorf("restored to %s, expected %s", actual.JSON(), expected.JSON())
	}
}
