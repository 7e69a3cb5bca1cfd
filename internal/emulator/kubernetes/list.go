package kubernetes

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// serveList returns one page. Unlike in Kubernetes, later pages show writes made since the first.
func (s *Server) serveList(r *Request, kind Kind) ([]byte, error) {
	labelSelector, labelErr := labels.Parse(r.query.Get("labelSelector"))
	fieldSelector, fieldErr := parseFieldSelector(r.query.Get("fieldSelector"), kind)
	limit, limitErr := strconv.Atoi(cmp.Or(r.query.Get("limit"), "0"))
	startKey, tokenErr := base64.RawURLEncoding.DecodeString(r.query.Get("continue"))
	if err := errors.Join(labelErr, fieldErr, limitErr, tokenErr); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	candidates := collection{s.list(kind, r.Namespace)}
	start, _ := candidates.findIndex(string(startKey))
	metadata := tree{"resourceVersion": strconv.Itoa(s.version)}
	body := fmt.Appendf(nil, `{"kind":%q,"apiVersion":%q,"items":[`, kind.Kind+"List", kind.getAPIVersion())
	itemCount := 0
	for _, item := range candidates.records[start:] {
		if !labelSelector.Empty() && !labelSelector.Matches(item.object.getLabels()) || !fieldSelector.Matches(objectFields(item.object)) {
			continue
		}
		if limit > 0 && itemCount == limit {
			metadata["continue"] = base64.RawURLEncoding.EncodeToString([]byte(item.key))
			break
		}
		if itemCount++; itemCount > 1 {
			body = append(body, ',')
		}
		body = append(body, item.encode()...)
	}
	return fmt.Appendf(body, `],"metadata":%s}`, []byte(mustMarshal(metadata))), nil
}

// selectableFields holds the fields that a selector can use, beside the name and the namespace.
var selectableFields = map[Kind][]string{Pod: {"status.phase", "spec.nodeName", "spec.restartPolicy"}, Namespace: {"status.phase"}, Job: {"status.successful"}}

func parseFieldSelector(text string, kind Kind) (fields.Selector, error) {
	return fields.ParseAndTransformSelector(text, func(field, value string) (string, string, error) {
		if field != "metadata.name" && field != "metadata.namespace" && !slices.Contains(selectableFields[kind], field) {
			return "", "", fmt.Errorf("field label not supported: %s", field)
		}
		return field, value, nil
	})
}

// objectFields implements fields.Fields.
type objectFields Object

func (o objectFields) Has(field string) bool { return o.Get(field) != "" }

func (o objectFields) Get(field string) string {
	if field == "status.successful" {
		return strconv.Itoa(Object(o).GetInt("status", "succeeded"))
	}
	return Object(o).GetString(strings.Split(field, ".")...)
}
