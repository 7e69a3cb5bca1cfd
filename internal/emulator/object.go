package emulator

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/binary"
	"encoding/json/jsontext"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Object is one generation of an object. Callers must not modify Data or Metadata.
type Object struct {
	Bucket, Name string
	Generation   int64
	Created      time.Time
	ContentType  string
	Metadata     map[string]string
	Data         []byte
}

// objectEntry holds all versions stored under one object name.
type objectEntry struct {
	versions   []*objectVersion // oldest first
	generation int64
	mutatedAt  time.Time
}

type objectVersion struct {
	Object
	metageneration      int64
	updated, replacedAt time.Time
	crc32c, md5         string
	encoded             []byte     // cached JSON that follows the base URL in mediaLink
	masked              maskedJSON // cached JSON for field masks without mediaLink
}

// GetObject returns the live version of an object.
func (e *Emulator) GetObject(bucket, name string) (Object, bool) {
	e.lock()
	defer e.unlock()
	if b := e.buckets[bucket]; b != nil {
		if v := b.entries[name].getLiveVersion(); v != nil {
			return v.Object, true
		}
	}
	return Object{}, false
}

// ListObjects returns the live objects whose names start with prefix, sorted by name.
func (e *Emulator) ListObjects(bucket, prefix string) []Object {
	e.lock()
	defer e.unlock()
	b := e.buckets[bucket]
	if b == nil {
		return nil
	}
	var objects []Object
	for _, name := range b.listNames(prefix, "") {
		if v := b.entries[name].getLiveVersion(); v != nil {
			objects = append(objects, v.Object)
		}
	}
	return objects
}

// listNames returns the sorted object names that start with prefix and are >= start.
func (b *bucket) listNames(prefix, start string) []string {
	if !b.sorted {
		slices.Sort(b.names)
		b.sorted = true
	}
	from, _ := slices.BinarySearch(b.names, max(prefix, start))
	n, _ := slices.BinarySearchFunc(b.names[from:], prefix, func(name, prefix string) int {
		if strings.HasPrefix(name, prefix) {
			return -1
		}
		return 1
	})
	return b.names[from : from+n]
}

func (entry *objectEntry) getLiveVersion() *objectVersion {
	if entry == nil || len(entry.versions) == 0 || !entry.versions[len(entry.versions)-1].replacedAt.IsZero() {
		return nil
	}
	return entry.versions[len(entry.versions)-1]
}

func (e *Emulator) putObject(call Call, b *bucket, o Object) *objectVersion {
	entry := b.entries[o.Name]
	if entry == nil {
		entry = &objectEntry{}
		b.entries[o.Name] = entry
		b.sorted = b.sorted && (len(b.names) == 0 || b.names[len(b.names)-1] < o.Name)
		b.names = append(b.names, o.Name)
	}
	if old := entry.getLiveVersion(); old != nil {
		b.retireVersion(old, e.now, false)
	}
	entry.generation, entry.mutatedAt = max(entry.generation+1, e.now.UnixMicro()), e.now
	o.Bucket, o.Generation, o.Created = b.name, entry.generation, e.now
	o.ContentType = cmp.Or(o.ContentType, "application/octet-stream")
	v := &objectVersion{Object: o, metageneration: 1, updated: e.now}
	v.crc32c, v.md5 = computeCRC32C(o.Data), computeMD5(o.Data)
	entry.versions = append(entry.versions, v)
	b.expireVersions(entry, e.now)
	e.recordObject(call, v, false)
	return v
}

func (e *Emulator) removeVersion(call Call, b *bucket, v *objectVersion, permanent bool) {
	if v.replacedAt.IsZero() {
		b.entries[v.Name].mutatedAt = e.now
		e.recordObject(call, v, true)
	}
	b.retireVersion(v, e.now, permanent)
}

func (b *bucket) retireVersion(v *objectVersion, now time.Time, permanent bool) {
	if b.rules.Versioning.Enabled && !permanent {
		v.replacedAt, v.encoded, v.masked = now, nil, nil
		return
	}
	entry := b.entries[v.Name]
	entry.versions = slices.DeleteFunc(entry.versions, func(other *objectVersion) bool { return other == v })
}

func (e *Emulator) recordObject(call Call, v *objectVersion, deleted bool) {
	if !e.noHistory {
		e.history.Objects = append(e.history.Objects, ObjectWrite{v.Object, e.now, call.Caller, call.Invocation, deleted})
	}
}

func computeCRC32C(data []byte) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))))
}

func computeMD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// encodeJSON includes a mediaLink that points to the emulator, because gcloud uses it for downloads.
func (v *objectVersion) encodeJSON(r *request) jsontext.Value {
	if v.encoded == nil {
		v.encoded = fmt.Appendf(nil, `/download/storage/v1%s?alt=media&generation=%d",%s`, v.getPath(), v.Generation, v.encodeMetadata()[1:])
	}
	return slices.Concat([]byte(`{"mediaLink":"`), []byte(GetBaseURL(r.http)), v.encoded)
}

// encodeMasked returns the JSON filtered by m, which maskText identifies.
func (v *objectVersion) encodeMasked(r *request, m fieldMask, maskText string) jsontext.Value {
	if m.hasField("mediaLink") {
		return m.apply(v.encodeJSON(r))
	}
	return v.masked.get(m, maskText, v.encodeMetadata)
}

func (v *objectVersion) getPath() string { return "/b/" + v.Bucket + "/o/" + url.PathEscape(v.Name) }

func (v *objectVersion) encodeMetadata() jsontext.Value {
	return mustMarshal(struct {
		Kind           string            `json:"kind"`
		ID             string            `json:"id"`
		SelfLink       string            `json:"selfLink"`
		Bucket         string            `json:"bucket"`
		Name           string            `json:"name"`
		Generation     int64             `json:"generation,string"`
		Metageneration int64             `json:"metageneration,string"`
		Size           int               `json:"size,string"`
		ContentType    string            `json:"contentType"`
		StorageClass   string            `json:"storageClass"`
		CRC32C         string            `json:"crc32c"`
		MD5            string            `json:"md5Hash"`
		Created        time.Time         `json:"timeCreated"`
		Updated        time.Time         `json:"updated"`
		Deleted        time.Time         `json:"timeDeleted,omitzero"`
		Metadata       map[string]string `json:"metadata,omitempty"`
	}{
		"storage#object", v.Bucket + "/" + v.Name + "/" + strconv.FormatInt(v.Generation, 10),
		"https://www.googleapis.com/storage/v1" + v.getPath(),
		v.Bucket, v.Name, v.Generation, v.metageneration, len(v.Data), v.ContentType, "STANDARD", v.crc32c, v.md5,
		v.Created.Truncate(time.Millisecond), v.updated.Truncate(time.Millisecond), v.replacedAt.Truncate(time.Millisecond), v.Metadata,
	})
}
