package ingest

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
)

// Entry is a parsed Cloud Audit Logs entry. An operation usually has two: the
// first has the principal and the request, and the last has the result.
type Entry struct {
	Operation string      `json:"operation"`
	First     bool        `json:"first,omitzero"`
	Last      bool        `json:"last,omitzero"`
	Time      time.Time   `json:"time"`
	Principal string      `json:"principal,omitzero"`
	Cluster   cluster.Ref `json:"cluster,omitzero"`
	Pool      string      `json:"pool,omitzero"`
	Group     Group       `json:"group,omitzero"` // set instead of Cluster and Pool in a Compute entry
	// Kind and Resource are set instead of Cluster in the entry of a database or a VM.
	Kind     string        `json:"kind,omitzero"`
	Resource string        `json:"resource,omitzero"`
	Action   audit.Action  `json:"action,omitzero"` // empty in the last entry of an update of a cluster or a database, which has no request
	After    audit.Setting `json:"after,omitzero"`
	Machine  audit.Machine `json:"machine,omitzero"`
	Error    string        `json:"error,omitzero"`
}

// Group is a managed instance group.
type Group struct {
	Project string `json:"project"`
	Zone    string `json:"zone"`
	Name    string `json:"name"`
}

// logEntry is the subset of Google's LogEntry that ParseEntry reads.
type logEntry struct {
	Timestamp time.Time `json:"timestamp"`
	Operation struct {
		ID    string `json:"id"`
		First bool   `json:"first"`
		Last  bool   `json:"last"`
	} `json:"operation"`
	Resource struct {
		Labels struct {
			Project string `json:"project_id"`
		} `json:"labels"`
	} `json:"resource"`
	Payload struct {
		Method         string `json:"methodName"`
		Resource       string `json:"resourceName"`
		Authentication struct {
			Email   string `json:"principalEmail"`
			Subject string `json:"principalSubject"`
		} `json:"authenticationInfo"`
		Status struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"status"`
		Request jsontext.Value `json:"request"` // the schema depends on Method
	} `json:"protoPayload"`
}

var (
	gkeResourcePattern   = regexp.MustCompile(`^projects/([^/]+)/(?:zones|locations)/([^/]+)/clusters/([^/]+)(?:/nodePools/([^/]+))?$`)
	groupResourcePattern = regexp.MustCompile(`^projects/([^/]+)/zones/([^/]+)/instanceGroupManagers/(gke-[^/]+)$`)
)

// ParseEntry parses an entry published by a log sink. It reports false for a valid
// entry that describes no node pool change, start or stop, such as a rejected call.
func ParseEntry(data []byte) (Entry, bool, error) {
	var log logEntry
	if err := json.Unmarshal(data, &log); err != nil {
		return Entry{}, false, fmt.Errorf("parsing log entry: %w", err)
	}
	payload := log.Payload
	if payload.Method == "" || !audit.IsValidTime(log.Timestamp) {
		return Entry{}, false, errors.New("parsing log entry: timestamp and protoPayload.methodName are required")
	}
	e := Entry{
		Operation: log.Operation.ID,
		First:     log.Operation.First,
		Last:      log.Operation.Last,
		Time:      log.Timestamp.UTC(),
		Principal: cmp.Or(payload.Authentication.Email, payload.Authentication.Subject),
	}
	if payload.Status.Code != 0 {
		e.Error = cmp.Or(payload.Status.Message, "status "+strconv.Itoa(payload.Status.Code))
	}
	if e.Operation == "" || !e.First && !e.Last {
		return Entry{}, false, nil
	}
	if isInstance, err := e.parseInstance(log); isInstance {
		return e, err == nil && (e.Action != "" || !e.First), err
	}
	var isKnown bool
	if e.Action, isKnown = getAction(payload.Method); !isKnown {
		return Entry{}, false, nil
	}
	if isGKEResource, err := e.parseResource(payload.Resource, log.Resource.Labels.Project); !isGKEResource {
		return Entry{}, false, err
	}
	if len(payload.Request) > 0 {
		if err := e.parseRequest(payload.Request); err != nil {
			return Entry{}, false, fmt.Errorf("parsing the request of operation %s: %w", e.Operation, err)
		}
	}
	return e, e.Action != "" || !e.First, nil
}

// getAction maps a method of any API version to its action.
func getAction(method string) (action audit.Action, isKnown bool) {
	if strings.HasSuffix(method, "compute.instanceGroupManagers.resize") {
		return audit.ResizeGroup, true
	}
	switch _, name, _ := strings.Cut(method, ".ClusterManager."); name {
	case "SetNodePoolSize":
		return audit.Resize, true
	case "SetNodePoolAutoscaling":
		return audit.Autoscaling, true
	case "CreateNodePool":
		return audit.CreatePool, true
	case "DeleteNodePool":
		return audit.DeletePool, true
	case "UpdateCluster":
		return "", true
	}
	return "", false
}

// parseResource sets Group, or Cluster and Pool. It prefers project, because resource may contain the project number.
func (e *Entry) parseResource(resource, project string) (isGKEResource bool, err error) {
	if e.Action == audit.ResizeGroup {
		match := groupResourcePattern.FindStringSubmatch(resource)
		if match != nil {
			e.Group = Group{cmp.Or(project, match[1]), match[2], match[3]}
		}
		return match != nil, nil
	}
	match := gkeResourcePattern.FindStringSubmatch(resource)
	if match == nil {
		return false, fmt.Errorf("parsing log entry: resourceName %q is not a cluster or a node pool", resource)
	}
	e.Pool = match[4]
	e.Cluster, err = cluster.Parse(cmp.Or(project, match[1]) + "/" + match[2] + "/" + match[3])
	return err == nil, err
}
