package ingest

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/resource"
)

const (
	// ownerPrefix has an empty object for each database and VM that curfew has stopped.
	// A log entry has no labels, so the config cannot determine the target of its resource.
	ownerPrefix = "owners/"
	// ownerKey is the metadata key of the resource's target.
	ownerKey = "target"
	// ownerRenewalAge is less than the 90 days after which the work bucket deletes an object.
	ownerRenewalAge = 7 * audit.Day
)

var (
	databasePattern = regexp.MustCompile(`^projects/([^/]+)/instances/([a-z][a-z0-9-]{0,97})$`)
	vmPattern       = regexp.MustCompile(`^projects/([^/]+)/zones/([a-z0-9-]+)/instances/([a-z][a-z0-9-]{0,62})$`)
	vmMethodPattern = regexp.MustCompile(`compute\.instances\.(start|stop)$`)
)

// parseInstance completes e if log is an update of a Cloud SQL instance, or a start or stop of a VM.
func (e *Entry) parseInstance(log logEntry) (isInstance bool, err error) {
	payload, pattern := log.Payload, databasePattern
	switch method := vmMethodPattern.FindStringSubmatch(payload.Method); {
	case method != nil:
		e.Kind, e.Action, pattern = audit.VMKind, audit.Action(method[1]), vmPattern
	case payload.Method == "cloudsql.instances.update":
		e.Kind = audit.DatabaseKind
	default:
		return false, nil
	}
	match := pattern.FindStringSubmatch(payload.Resource)
	if match == nil {
		return true, fmt.Errorf("parsing log entry: resourceName %q does not match %s", payload.Resource, pattern)
	}
	match[1] = cmp.Or(log.Resource.Labels.Project, match[1]) // resourceName may have the project number
	e.Resource = strings.Join(match[1:], "/")
	if e.Kind == audit.DatabaseKind && len(payload.Request) > 0 {
		e.Action, err = parseActivationPolicy(payload.Request)
	}
	return true, err
}

// parseActivationPolicy returns the action of an update of a Cloud SQL instance, or "" if it neither starts nor stops it.
func parseActivationPolicy(data []byte) (audit.Action, error) {
	var request struct {
		Body struct {
			Settings struct {
				ActivationPolicy string `json:"activationPolicy"`
			} `json:"settings"`
		} `json:"body"`
	}
	if err := json.Unmarshal(data, &request); err != nil {
		return "", fmt.Errorf("parsing the request of a Cloud SQL update: %w", err)
	}
	return map[string]audit.Action{"ALWAYS": audit.Start, "NEVER": audit.Stop}[request.Body.Settings.ActivationPolicy], nil
}

func getOwnerName(kind, name string) string { return ownerPrefix + kind + "/" + name }

// HandleRecord notes the target of a database or a VM that curfew has stopped. It ignores other records.
func (r Recorder) HandleRecord(ctx context.Context, record audit.Record) error {
	if !record.Is(audit.Stop, audit.Succeeded) || record.Cause == audit.External {
		return nil
	}
	name, target := getOwnerName(record.Kind, record.Resource), record.GetTarget().String()
	object, err := r.Tasks.Bucket.Stat(ctx, name)
	if err != nil && !errors.Is(err, gcs.ErrNotFound) {
		return err
	}
	if object.Metadata[ownerKey] == target && r.Clock.Now().Sub(object.WrittenAt) < ownerRenewalAge {
		return nil
	}
	_, err = r.Tasks.Bucket.Write(ctx, gcs.Object{Name: name, Generation: object.Generation, Metadata: map[string]string{ownerKey: target}}, "text/plain", nil)
	if gcs.IsContended(err) {
		return nil // a duplicate of record wrote it
	}
	return err
}

// findTarget returns the target of the entry's cluster, database or VM. It returns the zero Ref if there is none.
func (r Recorder) findTarget(ctx context.Context, entry Entry) (resource.Ref, error) {
	if entry.Resource == "" {
		return resource.NewClusterRef(entry.Cluster), nil
	}
	object, err := r.Tasks.Bucket.Stat(ctx, getOwnerName(entry.Kind, entry.Resource))
	if errors.Is(err, gcs.ErrNotFound) {
		return resource.Ref{}, nil
	} else if err != nil {
		return resource.Ref{}, err
	}
	target, _ := resource.ParseRef(object.Metadata[ownerKey]) // the next stop replaces an invalid value
	return target, nil
}
