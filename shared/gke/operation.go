package gke

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// operationFields selects the fields of a wireOperation.
const operationFields = "name,operationType,status,startTime,endTime,targetLink,error(message),statusMessage"

type wireOperation struct {
	Name       string `json:"name"`
	Type       string `json:"operationType"`
	Status     string `json:"status"`
	StartTime  string `json:"startTime"`
	EndTime    string `json:"endTime"`
	TargetLink string `json:"targetLink"`
	Error      struct {
		Message string `json:"message"`
	} `json:"error"`
	StatusMessage string `json:"statusMessage"` // deprecated, but GKE still reports failures in it
}

// GetOperation returns the named operation, which change started.
func (c *Client) GetOperation(ctx context.Context, ref cluster.Ref, change cluster.Change, name string) (cluster.Operation, error) {
	if change.Kind == cluster.ResizeGroup {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		op, err := c.Compute.ZoneOperations.Get(ref.Project, change.Zone, name).Context(ctx).Do()
		if err != nil {
			return cluster.Operation{}, ClassifyError(err)
		}
		return convertComputeOperation(op), nil
	}
	op, err := c.readFields[wireOperation](ctx, c.URL+"/v1/"+ref.Parent()+"/operations/"+url.PathEscape(name), operationFields, "")
	if err != nil {
		return cluster.Operation{}, err
	}
	return op.toOperation(), nil
}

// A target link has the project number instead of its ID, so only the suffix can be compared.
var operationTargetPattern = regexp.MustCompile(`/(?:zones|locations)/([^/]+)/clusters/([^/]+)(?:/nodePools/([^/]+))?$`)

// ListOperations returns GKE's operations on a cluster, oldest first. The API
// has no filter, so this lists the operations of the whole location.
func (c *Client) ListOperations(ctx context.Context, ref cluster.Ref) ([]cluster.Operation, error) {
	response, err := c.readFields[struct {
		Operations   []wireOperation `json:"operations"`
		MissingZones []string        `json:"missingZones"`
	}](ctx, c.URL+"/v1/"+ref.Parent()+"/operations", "operations("+operationFields+"),missingZones", "")
	if err != nil {
		return nil, err
	}
	if missing := response.MissingZones; len(missing) > 0 {
		return nil, &resource.Error{Code: resource.OutcomeUnknown, Message: "GKE cannot list the operations in " + strings.Join(missing, ", ")}
	}
	var operations []cluster.Operation
	for _, op := range response.Operations {
		if !strings.Contains(op.TargetLink, "/clusters/"+ref.Name) {
			continue // far cheaper than the pattern, and a location can have thousands of operations
		}
		if m := operationTargetPattern.FindStringSubmatch(op.TargetLink); m != nil && m[1] == ref.Location && m[2] == ref.Name {
			found := op.toOperation()
			found.Pool = m[3]
			operations = append(operations, found)
		}
	}
	slices.SortFunc(operations, func(a, b cluster.Operation) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Name, b.Name))
	})
	return operations, nil
}

// FindGroupOperation returns the operation of the group resize with the request ID id.
// It returns the zero Operation if there is none.
func (c *Client) FindGroupOperation(ctx context.Context, ref cluster.Ref, change cluster.Change, id string) (cluster.Operation, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var found cluster.Operation
	err := c.Compute.ZoneOperations.List(ref.Project, change.Zone).Filter(fmt.Sprintf("clientOperationId = %q", id)).
		Pages(ctx, func(page *compute.OperationList) error {
			for _, op := range page.Items {
				if op.ClientOperationId == id {
					found = convertComputeOperation(op)
				}
			}
			return nil
		})
	return found, ClassifyError(err)
}

func (w wireOperation) toOperation() cluster.Operation {
	found := cluster.Operation{Name: w.Name, Type: w.Type, Started: parseTime(w.StartTime), Ended: parseTime(w.EndTime), Done: w.Status == "DONE"}
	if found.Done {
		found.Error = cmp.Or(w.Error.Message, w.StatusMessage)
	}
	return found
}

func convertComputeOperation(op *compute.Operation) cluster.Operation {
	found := cluster.Operation{Name: op.Name, Started: parseTime(op.InsertTime), Ended: parseTime(op.EndTime), Done: op.Status == "DONE"}
	if op.Error != nil && len(op.Error.Errors) > 0 {
		found.Error = cmp.Or(op.Error.Errors[0].Message, op.Error.Errors[0].Code)
	}
	return found
}
