package emulator

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json/jsontext"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxMetadataBytes = 8 << 10

func (e *Emulator) registerStorageRoutes() {
	const (
		bucketPath = "/storage/v1/b/{bucket}"
		objectPath = bucketPath + "/o/{object...}"
	)
	getResource := func(r *request) string { return "projects/" + r.query.Get("project") }
	e.registerRoute("POST /storage/v1/b", route{method: "storage.buckets.insert", permission: "storage.buckets.create", resource: getResource, serve: e.insertBucket})
	e.registerRoute("GET /storage/v1/b", route{method: "storage.buckets.list", permission: "storage.buckets.list", resource: getResource, serve: e.listBuckets})
	for _, m := range []struct {
		pattern, method, permission string
		serve                       func(*request, *bucket) (any, error)
		prepare                     func(*request) error
	}{
		{"GET " + bucketPath, "buckets.get", "buckets.get", func(_ *request, b *bucket) (any, error) { return b.fields, nil }, nil},
		{"PATCH " + bucketPath, "buckets.patch", "buckets.update", e.patchBucket, nil},
		{"DELETE " + bucketPath, "buckets.delete", "buckets.delete", e.deleteBucket, nil},
		{"GET " + bucketPath + "/storageLayout", "buckets.getStorageLayout", "objects.list", getLayout, nil},
		{"GET " + bucketPath + "/anywhereCaches/", "anywhereCaches.list", "buckets.get", listEmpty, nil},
		{"GET " + bucketPath + "/managedFolders", "managedFolders.list", "managedFolders.list", listEmpty, nil},
		{"GET " + bucketPath + "/o", "objects.list", "objects.list", e.listObjects, nil},
		{"GET " + objectPath, "objects.get", "objects.get", e.getObject, nil},
		{"GET /download" + objectPath, "objects.get", "objects.get", e.getObject, nil},
		{"PATCH " + objectPath, "objects.patch", "objects.update", e.patchObject, nil},
		{"DELETE " + objectPath, "objects.delete", "objects.delete", e.deleteObject, nil},
		{"POST /upload" + bucketPath + "/o", "objects.insert", "objects.create", e.insertObject, e.prepareUpload},
		{"PUT /upload" + bucketPath + "/o", "objects.insert", "objects.create", e.insertObject, e.prepareUpload},
	} {
		e.registerRoute(m.pattern, route{
			method: "storage." + m.method, permission: "storage." + m.permission, prepare: m.prepare, resource: getStorageResource,
			serve: func(r *request) (any, error) {
				b, err := e.findBucket(r.getPathValue("bucket"))
				if err != nil {
					return nil, err
				}
				return m.serve(r, b)
			},
		})
	}
}

func getStorageResource(r *request) string {
	resource, name := "projects/_/buckets/"+r.getPathValue("bucket"), r.getPathValue("object")
	if r.upload != nil {
		name = r.upload.Name
	}
	if name != "" {
		resource += "/objects/" + name
	}
	return resource
}

func listEmpty(*request, *bucket) (any, error) { return jsonObject{}, nil }

func getLayout(_ *request, b *bucket) (any, error) {
	return jsonObject{"kind": "storage#storageLayout", "bucket": b.name, "location": b.fields["location"]}, nil
}

func newObjectNotFound(bucket, name string) error {
	return newNotFound("No such object: %s/%s", bucket, name)
}

// findVersion returns the object version that r addresses, and an error if a precondition fails.
func (e *Emulator) findVersion(r *request, b *bucket) (*objectVersion, error) {
	entry := b.entries[r.getPathValue("object")]
	v := entry.getLiveVersion()
	if text := r.query.Get("generation"); text != "" && entry != nil {
		generation, _ := strconv.ParseInt(text, 10, 64) // Invalid input yields 0, which matches no version.
		i, found := slices.BinarySearchFunc(b.expireVersions(entry, e.now), generation, func(v *objectVersion, g int64) int { return cmp.Compare(v.Generation, g) })
		if v = nil; found {
			v = entry.versions[i]
		}
	}
	if v == nil {
		return nil, newObjectNotFound(b.name, r.getPathValue("object"))
	}
	return v, checkPreconditions(r.query, v)
}

func checkPreconditions(query map[string][]string, v *objectVersion) error {
	var generation, metageneration int64
	if v != nil {
		generation, metageneration = v.Generation, v.metageneration
	}
	for _, c := range []struct {
		key    string
		actual int64
		match  bool
	}{
		{"ifGenerationMatch", generation, true}, {"ifMetagenerationMatch", metageneration, true},
		{"ifGenerationNotMatch", generation, false}, {"ifMetagenerationNotMatch", metageneration, false},
	} {
		switch expected := query[c.key]; {
		case len(expected) == 0 || (expected[0] == strconv.FormatInt(c.actual, 10)) == c.match:
		case c.match:
			return Errorf(http.StatusPreconditionFailed, "At least one of the pre-conditions you specified did not hold.")
		default:
			return &Error{Code: http.StatusNotModified, Reason: "notModified", Message: "Not Modified"}
		}
	}
	return nil
}

func (e *Emulator) checkWriteRate(b *bucket, name string) error {
	if entry := b.entries[name]; entry != nil && e.now.Sub(entry.mutatedAt) < e.timings.MinObjectWriteInterval {
		return Errorf(http.StatusTooManyRequests, "The object %s/%s exceeded the rate limit for object mutation operations "+
			"(create, update, and delete). Please reduce your request rate.", b.name, name)
	}
	return nil
}

func (e *Emulator) checkRetention(b *bucket, v *objectVersion) error {
	if v == nil || !e.now.Before(v.Created.Add(b.rules.retention)) {
		return nil
	}
	err := Errorf(http.StatusForbidden, "Object '%s/%s' is subject to bucket's retention policy or object retention and cannot be deleted or overwritten until %s",
		b.name, v.Name, v.Created.Add(b.rules.retention).Format(time.RFC3339))
	err.Reason = "retentionPolicyNotMet"
	return err
}

func checkMetadata(metadata map[string]string) error {
	size := 0
	for key, value := range metadata {
		size += len(key) + len(value)
	}
	if size > maxMetadataBytes {
		return newInvalidArgument("The custom metadata has %d bytes, and the limit is %d.", size, maxMetadataBytes)
	}
	return nil
}

func (e *Emulator) getObject(r *request, b *bucket) (any, error) {
	v, err := e.findVersion(r, b)
	if err != nil {
		return nil, err
	}
	if r.query.Get("alt") != "media" {
		return v.encodeJSON(r), nil
	}
	size := strconv.Itoa(len(v.Data))
	header := http.Header{
		"Content-Type": {v.ContentType}, "Content-Length": {size}, "Last-Modified": {v.updated.Format(http.TimeFormat)},
		"X-Goog-Generation": {strconv.FormatInt(v.Generation, 10)}, "X-Goog-Metageneration": {strconv.FormatInt(v.metageneration, 10)},
		"X-Goog-Hash": {"crc32c=" + v.crc32c + ",md5=" + v.md5}, "X-Goog-Stored-Content-Length": {size},
		"X-Goog-Stored-Content-Encoding": {"identity"}, "X-Goog-Storage-Class": {"STANDARD"},
	}
	if r.http.Header.Get("Range") == "" {
		return response{http.StatusOK, header, v.Data}, nil
	}
	part := &memoryWriter{header: header}
	http.ServeContent(part, r.http, "", time.Time{}, bytes.NewReader(v.Data))
	return response{part.status, part.header, part.body.Bytes()}, nil
}

func (e *Emulator) patchObject(r *request, b *bucket) (any, error) {
	v, err := e.findVersion(r, b)
	if err != nil {
		return nil, err
	}
	var body struct {
		ContentType string             `json:"contentType"`
		Metadata    map[string]*string `json:"metadata"`
	}
	body.Metadata = map[string]*string{} // Becomes nil only for an explicit null.
	if err := r.decodeBody(&body); err != nil {
		return nil, err
	}
	metadata := map[string]string{}
	if body.Metadata != nil {
		maps.Copy(metadata, v.Metadata)
	}
	for key, value := range body.Metadata {
		if delete(metadata, key); value != nil {
			metadata[key] = *value
		}
	}
	if err := cmp.Or(checkMetadata(metadata), e.checkWriteRate(b, v.Name)); err != nil {
		return nil, err
	}
	v.Metadata, v.ContentType = metadata, cmp.Or(body.ContentType, v.ContentType)
	v.metageneration, v.updated, v.encoded, v.masked = v.metageneration+1, e.now, nil, nil
	b.entries[v.Name].mutatedAt = e.now
	e.recordObject(r.Call, v, false)
	return v.encodeJSON(r), nil
}

func (e *Emulator) deleteObject(r *request, b *bucket) (any, error) {
	v, err := e.findVersion(r, b)
	if err == nil && v.replacedAt.IsZero() {
		err = e.checkWriteRate(b, v.Name)
	}
	if err := cmp.Or(err, e.checkRetention(b, v)); err != nil {
		return nil, err
	}
	e.removeVersion(r.Call, b, v, r.query.Has("generation"))
	return response{status: http.StatusNoContent}, nil
}

func (e *Emulator) listObjects(r *request, b *bucket) (any, error) {
	q := r.query
	prefix, delimiter, end, size := q.Get("prefix"), q.Get("delimiter"), q.Get("endOffset"), getPageSize(r, 1000)
	token, _ := base64.URLEncoding.DecodeString(q.Get("pageToken")) // An invalid token restarts the listing.
	resumeAt, resumeName, _ := strings.Cut(string(token), "/")
	resumeGeneration, _ := strconv.ParseInt(resumeAt, 10, 64)
	allVersions := strings.EqualFold(q.Get("versions"), "true")
	m, maskText := e.getFieldMask(r)

	var items []jsontext.Value
	var prefixes []string
	extraFields := jsonObject{"kind": "storage#objects"}
page:
	for _, name := range b.listNames(prefix, max(q.Get("startOffset"), resumeName)) {
		if end != "" && name >= end {
			break
		}
		var commonPrefix string
		if i := strings.Index(name[len(prefix):], delimiter); delimiter != "" && i >= 0 {
			commonPrefix = name[:len(prefix)+i+len(delimiter)]
		}
		versions := b.expireVersions(b.entries[name], e.now)
		if !allVersions {
			versions = versions[max(len(versions)-1, 0):]
		}
		for _, v := range versions {
			switch {
			case !allVersions && !v.replacedAt.IsZero(), name == resumeName && v.Generation < resumeGeneration:
			case len(prefixes) > 0 && prefixes[len(prefixes)-1] == commonPrefix:
			case len(items)+len(prefixes) == size:
				extraFields["nextPageToken"] = base64.URLEncoding.EncodeToString([]byte(strconv.FormatInt(v.Generation, 10) + "/" + name))
				break page
			case commonPrefix != "":
				prefixes = append(prefixes, commonPrefix)
			default:
				items = append(items, v.encodeMasked(r, m["items"], maskText))
			}
		}
	}
	if len(prefixes) > 0 {
		extraFields["prefixes"] = prefixes
	}
	return encodeList("items", items, extraFields), nil
}
