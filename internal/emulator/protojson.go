package emulator

import (
	"encoding/json/v2"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// decodeProtoBody decodes the body into v in canonical proto JSON form: camelCase names, enum names,
// 64-bit integers as strings and zero values omitted. Unlike protojson it keeps unknown fields, because
// the API has fields that the Go messages lack.
func (r *request) decodeProtoBody(schema proto.Message, v any) error {
	var body jsonObject
	if err := r.decodeBody(&body); err != nil {
		return err
	}
	if err := json.Unmarshal(mustMarshal(canonicalizeMessage(body, schema.ProtoReflect().Descriptor())), v); err != nil {
		return newInvalidArgument("Invalid JSON payload received. %v", err)
	}
	return nil
}

func canonicalizeMessage(in jsonObject, message protoreflect.MessageDescriptor) jsonObject {
	out := jsonObject{}
	for key, value := range in {
		field := message.Fields().ByJSONName(toCamelCase(key))
		if field == nil || field.IsMap() {
			out[key] = value
			continue
		}
		if value = canonicalizeValue(value, field); value != nil && (field.HasPresence() || !isZeroValue(value, field)) {
			out[field.JSONName()] = value
		}
	}
	return out
}

func canonicalizeValue(value any, field protoreflect.FieldDescriptor) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = canonicalizeValue(v[i], field)
		}
	case jsonObject:
		if field.Message() != nil {
			return canonicalizeMessage(v, field.Message())
		}
	case float64:
		if field.Kind() == protoreflect.Int64Kind {
			return strconv.FormatInt(int64(v), 10)
		}
		if field.Enum() != nil {
			if known := field.Enum().Values().ByNumber(protoreflect.EnumNumber(v)); known != nil {
				return string(known.Name())
			}
		}
	}
	return value
}

func isZeroValue(value any, field protoreflect.FieldDescriptor) bool {
	switch v := value.(type) {
	case []any:
		return len(v) == 0
	case string:
		return v == "" || field.Kind() == protoreflect.Int64Kind && v == "0" ||
			field.Enum() != nil && v == string(field.Enum().Values().Get(0).Name())
	default:
		return value == false || value == 0.0
	}
}
