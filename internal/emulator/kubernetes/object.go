package kubernetes

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is a Kubernetes object as decoded JSON. It is immutable: With methods return a modified copy
// that shares the unchanged fields. Get methods return the zero value for a missing field.
type Object map[string]any

// tree is a nested JSON object.
type tree = map[string]any

// Ref identifies an object in a cluster.
type Ref struct {
	Kind            Kind
	Namespace, Name string
}

func (r Ref) String() string { return path.Join(r.Kind.Resource(), r.Namespace, r.Name) }

// Ref returns the identity of o.
func (o Object) Ref() Ref {
	gvk := schema.FromAPIVersionAndKind(o.GetString("apiVersion"), o.GetString("kind"))
	return Ref{Kind(gvk), o.GetString("metadata", "namespace"), o.GetString("metadata", "name")}
}

// Get returns the value of the field at path.
func (o Object) Get(path ...string) any {
	var value any = tree(o)
	for _, key := range path {
		parent, _ := value.(tree)
		value = parent[key]
	}
	return value
}

// GetString returns the string at path.
func (o Object) GetString(path ...string) string {
	value, _ := o.Get(path...).(string)
	return value
}

// GetInt returns the integer at path.
func (o Object) GetInt(path ...string) int {
	value, _ := o.Get(path...).(float64)
	return int(value)
}

// GetObject returns the nested object at path.
func (o Object) GetObject(path ...string) Object {
	value, _ := o.Get(path...).(tree)
	return value
}

// GetList returns the elements of the list of objects at path.
func (o Object) GetList(path ...string) []Object {
	values, _ := o.Get(path...).([]any)
	objects := make([]Object, len(values))
	for i, value := range values {
		objects[i], _ = value.(tree)
	}
	return objects
}

// GetUID returns metadata.uid.
func (o Object) GetUID() string { return o.GetString("metadata", "uid") }

// GetReplicas returns spec.replicas.
func (o Object) GetReplicas() int { return o.GetInt("spec", "replicas") }

// GetReadyReplicas returns status.readyReplicas.
func (o Object) GetReadyReplicas() int { return o.GetInt("status", "readyReplicas") }

// IsSuspended reports whether spec.suspend is true.
func (o Object) IsSuspended() bool { return o.Get("spec", "suspend") == true }

// GetAnnotation returns the value of the annotation key.
func (o Object) GetAnnotation(key string) string { return o.GetString("metadata", "annotations", key) }

// GetCondition returns the element of status.conditions with the given type, or nil.
func (o Object) GetCondition(conditionType string) Object {
	for _, condition := range o.GetList("status", "conditions") {
		if condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

// ListManagers returns the field managers that own the field at path, according to metadata.managedFields.
func (o Object) ListManagers(path ...string) []string {
	fieldPath := []string{"fieldsV1"}
	for _, key := range path {
		fieldPath = append(fieldPath, "f:"+key)
	}
	var managers []string
	for _, entry := range o.GetList("metadata", "managedFields") {
		if entry.Get(fieldPath...) != nil {
			managers = append(managers, entry.GetString("manager"))
		}
	}
	return managers
}

// With sets the field at path to the JSON form of value. A nil value removes the field.
func (o Object) With(value any, path ...string) Object {
	return o.withJSON(toJSONValue(value), path...)
}

// withJSON is With for a value that is already decoded JSON.
func (o Object) withJSON(value any, path ...string) Object {
	key := path[0]
	if value == nil && o.Get(path...) == nil {
		return o
	}
	if len(path) > 1 {
		child := o.GetObject(key).withJSON(value, path[1:]...)
		if value = tree(child); len(child) == 0 && (key == "labels" || key == "annotations") {
			value = nil
		}
	}
	result := make(Object, len(o)+1)
	maps.Copy(result, o)
	if result[key] = value; value == nil {
		delete(result, key)
	}
	return result
}

// toJSONValue converts value to the types that decoding JSON produces. It omits nil members of objects.
func toJSONValue(value any) any {
	switch v := value.(type) {
	case nil, string, bool, float64:
		return v
	case int:
		return float64(v)
	case time.Time:
		return v.UTC().Format(time.RFC3339)
	case Object:
		return toJSONValue(tree(v))
	case tree:
		result := make(tree, len(v))
		for key, member := range v {
			if member != nil {
				result[key] = toJSONValue(member)
			}
		}
		return result
	case []any:
		result := make([]any, len(v))
		for i, element := range v {
			result[i] = toJSONValue(element)
		}
		return result
	}
	var decoded any
	_ = json.Unmarshal(mustMarshal(value), &decoded) // The output of Marshal is valid JSON.
	return decoded
}

// omitZero returns nil for 0, because Kubernetes omits most counts that are 0.
func omitZero(count int) any {
	if count == 0 {
		return nil
	}
	return count
}

func (o Object) getTime(path ...string) time.Time {
	t, _ := time.Parse(time.RFC3339, o.GetString(path...)) // A missing field yields the zero time.
	return t
}

func (o Object) getLabels() labels.Set { return toStringMap(o.GetObject("metadata", "labels")) }

func toStringMap(o Object) map[string]string {
	result := make(map[string]string, len(o))
	for key := range o {
		result[key] = o.GetString(key)
	}
	return result
}

// getSelector returns the label selector at path. A missing or invalid selector matches nothing.
func (o Object) getSelector(path ...string) labels.Selector {
	var spec *metav1.LabelSelector
	if json.Unmarshal(mustMarshal(o.Get(path...)), &spec) != nil {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(spec)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// mustMarshal encodes v as deterministic JSON. It panics on an unsupported Go type.
func mustMarshal(v any) jsontext.Value {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return data
}
