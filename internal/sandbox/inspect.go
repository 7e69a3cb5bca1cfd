package sandbox

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

// ListRecords returns the records in the audit bucket, oldest first, without an API call.
func (d *Deployment) ListRecords() ([]audit.Record, error) {
	var records []audit.Record
	for _, object := range d.Cloud.ListObjects(Project.AuditBucket(), "records/") {
		r, err := audit.Decode(object.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Name, err)
		}
		records = append(records, r)
	}
	slices.SortStableFunc(records, func(a, b audit.Record) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Seq, b.Seq)) })
	return records, nil
}

// ReadState returns the current state object of the named cluster, without an API call.
func (d *Deployment) ReadState(name string) (*state.State, error) {
	ref, err := resource.ParseRef(name)
	if err != nil {
		return nil, err
	}
	object, ok := d.Cloud.GetObject(Project.StateBucket(), store.ObjectName(ref))
	if !ok {
		return nil, fmt.Errorf("%s has no state object", ref)
	}
	return state.Decode(object.Data, ref)
}
