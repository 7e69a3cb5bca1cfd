package kubernetes

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Field ownership as in server-side apply, except that a list is one field and status has no owners.

// fieldPath is the keys that lead to a field, each preceded by pathSeparator.
type fieldPath string

const (
	pathSeparator           = "\x00"
	replicasPath  fieldPath = pathSeparator + "spec" + pathSeparator + "replicas"
)

func (p fieldPath) split() []string { return strings.Split(string(p), pathSeparator)[1:] }

// fieldValues holds the leaf fields of an object.
type fieldValues map[fieldPath]any

// fieldManager identifies an entry of metadata.managedFields.
type fieldManager struct {
	name, subresource string
	isApply           bool
}

type fieldOwner struct {
	fieldManager
	time   time.Time
	fields []fieldPath // sorted
}

// listOwnableFields returns the leaf fields of o that a manager can own.
func listOwnableFields(o Object) fieldValues {
	values := fieldValues{}
	for key, value := range o {
		if key != "apiVersion" && key != "kind" && key != "metadata" && key != "status" {
			values.add(fieldPath(pathSeparator+key), value)
		}
	}
	for _, key := range []string{"labels", "annotations", "ownerReferences"} {
		values.add(fieldPath(pathSeparator+"metadata"+pathSeparator+key), o.Get("metadata", key))
	}
	return values
}

func (v fieldValues) add(path fieldPath, value any) {
	if members, ok := value.(tree); ok {
		for key, member := range members {
			v.add(path+pathSeparator+fieldPath(key), member)
		}
	} else if value != nil {
		v[path] = value
	}
}

// listChangedFields returns the fields of v whose value differs in before.
func (v fieldValues) listChangedFields(before fieldValues) []fieldPath {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v)), func(path fieldPath) bool { return reflect.DeepEqual(v[path], before[path]) })
}

func isOwned(owners []fieldOwner, path fieldPath) bool {
	return slices.ContainsFunc(owners, func(owner fieldOwner) bool { return slices.Contains(owner.fields, path) })
}

// releaseFields returns owners without the fields for which isReleased is true.
func releaseFields(owners []fieldOwner, isReleased func(fieldPath) bool) []fieldOwner {
	var result []fieldOwner
	for _, owner := range owners {
		if owner.fields = slices.DeleteFunc(slices.Clone(owner.fields), isReleased); len(owner.fields) > 0 {
			result = append(result, owner)
		}
	}
	return result
}

// splitOwners returns the entry of manager, and the other entries.
func splitOwners(owners []fieldOwner, manager fieldManager) (own fieldOwner, others []fieldOwner) {
	for _, owner := range owners {
		if owner.fieldManager == manager {
			own = owner
		} else {
			others = append(others, owner)
		}
	}
	return own, others
}

// trackUpdate returns the owners after a write other than an apply. manager takes the changed fields, and
// removed fields lose their owners.
func trackUpdate(owners []fieldOwner, before, after fieldValues, manager fieldManager, now time.Time) []fieldOwner {
	changed := after.listChangedFields(before)
	owners = releaseFields(owners, func(path fieldPath) bool {
		return slices.Contains(changed, path) || before[path] != nil && after[path] == nil
	})
	if len(changed) == 0 {
		return owners
	}
	own, others := splitOwners(owners, manager)
	return append(others, fieldOwner{manager, now, slices.Sorted(slices.Values(append(changed, own.fields...)))})
}

// mergeApplied returns the result of applying manifest to live, and its owners. It removes the fields that
// only manager owned and that manifest omits.
func mergeApplied(live Object, owners []fieldOwner, manifest Object, manager fieldManager, isForced bool, now time.Time) (Object, []fieldOwner, error) {
	applied := listOwnableFields(manifest)
	changed := applied.listChangedFields(listOwnableFields(live))
	own, others := splitOwners(owners, manager)
	if !isForced {
		if err := checkConflicts(others, changed); err != nil {
			return nil, nil, err
		}
	}
	others = releaseFields(others, func(path fieldPath) bool { return slices.Contains(changed, path) })
	result := Object(mergeTrees(live, manifest))
	for _, path := range own.fields {
		if applied[path] == nil && !isOwned(others, path) {
			result = result.withJSON(nil, path.split()...)
		}
	}
	fields := slices.Sorted(maps.Keys(applied))
	switch {
	case len(changed) == 0 && slices.Equal(fields, own.fields):
		return result, owners, nil
	case len(fields) == 0:
		return result, others, nil
	}
	return result, append(others, fieldOwner{manager, now, fields}), nil
}

func checkConflicts(others []fieldOwner, changed []fieldPath) error {
	var causes []metav1.StatusCause
	var messages []string
	for _, owner := range others {
		for _, path := range changed {
			if slices.Contains(owner.fields, path) {
				cause := metav1.StatusCause{
					Type: metav1.CauseTypeFieldManagerConflict, Message: fmt.Sprintf("conflict with %q", owner.name), Field: "." + strings.Join(path.split(), "."),
				}
				causes, messages = append(causes, cause), append(messages, cause.Message+": "+cause.Field)
			}
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return apierrors.NewApplyConflict(causes, fmt.Sprintf("Apply failed with %d conflict: %s", len(causes), strings.Join(messages, "; ")))
}

func mergeTrees(base, overlay tree) tree {
	result := make(tree, len(base)+len(overlay))
	maps.Copy(result, base)
	for key, value := range overlay {
		if members, ok := value.(tree); ok {
			value = mergeTrees(Object(base).GetObject(key), members)
		}
		if value != nil {
			result[key] = value
		}
	}
	return result
}

// withManagedFields sets metadata.managedFields from owners.
func (o Object) withManagedFields(owners []fieldOwner) Object {
	if len(owners) == 0 {
		return o.withJSON(nil, "metadata", "managedFields")
	}
	entries := make([]any, len(owners))
	for i, owner := range owners {
		fields := tree{}
		for _, path := range owner.fields {
			node := fields
			for _, key := range path.split() {
				if node["f:"+key] == nil {
					node["f:"+key] = tree{}
				}
				node = node["f:"+key].(tree)
			}
		}
		entry := tree{
			"manager": owner.name, "operation": "Update", "apiVersion": o["apiVersion"], "time": toJSONValue(owner.time), "fieldsType": "FieldsV1", "fieldsV1": fields,
		}
		if owner.isApply {
			entry["operation"] = "Apply"
		}
		if owner.subresource != "" {
			entry["subresource"] = owner.subresource
		}
		entries[i] = entry
	}
	return o.withJSON(entries, "metadata", "managedFields")
}
