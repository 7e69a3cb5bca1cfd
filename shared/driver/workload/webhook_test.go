package workload

import (
	"encoding/json/v2"
	"testing"
)

func TestWebhookBlocksPodCreation(t *testing.T) {
	const allPods = `"rules": [{"operations": ["CREATE"], "apiGroups": [""], "resources": ["pods"]}]`
	request := newPodCreation(map[string]string{"team": "a"}, map[string]string{"app": "web"})
	for fields, expected := range map[string]bool{
		allPods:                                 true,
		allPods + `, "failurePolicy": "Ignore"`: false,
		allPods + `, "namespaceSelector": {}`:   true,
		allPods + `, "matchConditions": [{}]`:   true,
		allPods + `, "namespaceSelector": {"matchLabels": {"team": "b"}}`:                                              false,
		allPods + `, "objectSelector": {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]}`: false,
		allPods + `, "objectSelector": {"matchExpressions": [{"key": "skip", "operator": "DoesNotExist"}]}`:            true,
		`"rules": [{"operations": ["*"], "apiGroups": ["*"], "resources": ["*"]}]`:                                     true,
		`"rules": [{"operations": ["*"], "apiGroups": ["*"], "resources": ["*/*"]}]`:                                   true,
		`"rules": [{"operations": ["*"], "apiGroups": ["*"], "resources": ["*"], "scope": "Cluster"}]`:                 false,
		`"rules": [{"operations": ["*"], "apiGroups": ["*"], "resources": ["pods/exec"]}]`:                             false,
		`"rules": [{"operations": ["*"], "apiGroups": ["apps"], "resources": ["*"]}]`:                                  false,
		`"rules": [{"operations": ["DELETE"], "apiGroups": [""], "resources": ["pods"]}]`:                              false,
	} {
		var hook webhook
		if err := json.Unmarshal([]byte("{"+fields+"}"), &hook); err != nil || hook.blocks(request) != expected {
			t.Errorf("blocks is %t and the error is %v for %s, expected %t", hook.blocks(request), err, fields, expected)
		}
	}
}
