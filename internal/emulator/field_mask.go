package emulator

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"strings"
)

// fieldMask selects members of JSON objects. A nil mask selects all members.
type fieldMask map[string]fieldMask

// getFieldMask returns the response field mask of r and its text. Clients send few distinct masks,
// so each is parsed once.
func (e *Emulator) getFieldMask(r *request) (m fieldMask, text string) {
	text = cmp.Or(r.query.Get("fields"), r.query.Get("$fields"), r.http.Header.Get("X-Goog-Fieldmask"))
	m, ok := e.fieldMasks[text]
	if !ok {
		m = parseFieldMask(text)
		e.fieldMasks[text] = m
	}
	return m, text
}

// parseFieldMask accepts both "a.b,a.c" and "a(b,c)".
func parseFieldMask(text string) fieldMask {
	if text == "" || text == "*" {
		return nil
	}
	m := fieldMask{}
	var parents []string
	for text != "" {
		end := strings.IndexAny(text+",", ",()")
		path := strings.Join(append(parents, strings.TrimSpace(text[:end])), ".")
		switch delimiter := (text + ",")[end]; {
		case delimiter == '(':
			parents = append(parents, text[:end])
		case end > 0:
			m.addPath(strings.Split(strings.ReplaceAll(path, "/", "."), "."))
			fallthrough
		default:
			if delimiter == ')' && len(parents) > 0 {
				parents = parents[:len(parents)-1]
			}
		}
		text = text[min(end+1, len(text)):]
	}
	return m
}

func (m fieldMask) addPath(path []string) {
	key := toCamelCase(path[0])
	child, seen := m[key]
	switch {
	case len(path) == 1 || path[1] == "*":
		m[key] = nil
	case !seen:
		m[key] = fieldMask{}
		m[key].addPath(path[1:])
	case child != nil:
		child.addPath(path[1:])
	}
}

func (m fieldMask) hasField(key string) bool {
	_, ok := m[key]
	return ok || m == nil
}

func (m fieldMask) apply(v jsontext.Value) jsontext.Value {
	if m == nil {
		return v
	}
	// A decoder reads a bytes.Buffer in place, and other readers through a buffer of its own.
	return m.appendSelected(nil, jsontext.NewDecoder(bytes.NewBuffer(v), jsontext.AllowDuplicateNames(true)))
}

// appendSelected appends the selected members of the decoder's next value, which must be valid JSON, to out.
func (m fieldMask) appendSelected(out []byte, decoder *jsontext.Decoder) []byte {
	opening := decoder.PeekKind()
	if m == nil || opening != '{' && opening != '[' {
		value, _ := decoder.ReadValue()
		return append(out, value...)
	}
	_, _ = decoder.ReadToken()
	out = append(out, byte(opening))
	start := len(out)
	for kind := decoder.PeekKind(); kind != '}' && kind != ']' && kind != jsontext.KindInvalid; kind = decoder.PeekKind() {
		var quotedName jsontext.Value
		child, isSelected := m, true
		if opening == '{' {
			quotedName, _ = decoder.ReadValue()
			child, isSelected = m[string(bytes.Trim(quotedName, `"`))]
		}
		if !isSelected {
			_ = decoder.SkipValue()
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		if quotedName != nil {
			out = append(append(out, quotedName...), ':')
		}
		out = child.appendSelected(out, decoder)
	}
	closing, _ := decoder.ReadToken()
	return append(out, byte(closing.Kind()))
}

// maskedJSON caches a resource's JSON for each of the few field masks in use. Setting it to nil invalidates it.
type maskedJSON []maskedValue

type maskedValue struct {
	maskText string
	value    jsontext.Value
}

// get returns the result of encode filtered by m, which maskText identifies.
func (c *maskedJSON) get(m fieldMask, maskText string, encode func() jsontext.Value) jsontext.Value {
	for _, cached := range *c {
		if cached.maskText == maskText {
			return cached.value
		}
	}
	value := m.apply(encode())
	*c = append(*c, maskedValue{maskText, value})
	return value
}

func toCamelCase(s string) string {
	words := strings.Split(s, "_")
	for i, word := range words[1:] {
		if word != "" {
			words[i+1] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// updateFields returns fields with the masked members replaced by those of changes. A nil mask selects all
// members of changes.
func (m fieldMask) updateFields(fields, changes Fields) Fields {
	out := Fields{}
	maps.Copy(out, fields)
	if m == nil {
		maps.Copy(out, changes)
	}
	for key, child := range m {
		value, given := changes[key]
		if child != nil {
			var before, change Fields
			_, _ = json.Unmarshal(out[key], &before), json.Unmarshal(value, &change) // A missing member is treated as empty.
			merged := child.updateFields(before, change)
			value, given = mustMarshal(merged), len(merged) > 0
		}
		if delete(out, key); given {
			out[key] = value
		}
	}
	return out
}
