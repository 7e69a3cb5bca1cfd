package auditlog

import (
	"bytes"
	"context"
	"iter"

	"example.com/curfew/shared/gcs"
)

const (
	// copyKey is the metadata key of a copy of the object's content. With it, one list call replaces 1,000 reads.
	copyKey = "record"
	// maxCopySize, added to maxHeaderSize, is within the metadata limit of 8 KiB.
	maxCopySize = 4096
)

// isCopyable reports whether data is small and printable ASCII, because downloads can return metadata as HTTP headers.
func isCopyable(data []byte) bool {
	return len(data) <= maxCopySize && !bytes.ContainsFunc(data, func(r rune) bool { return r < ' ' || r > '~' })
}

// Object is an object in the audit bucket.
type Object struct {
	Name string

	copy   string // empty if the metadata has none
	crc32c uint32 // of the content
}

// WithoutCopy returns o without the copy from its metadata, which the bucket's retention policy does not protect.
func (o Object) WithoutCopy() Object { return Object{Name: o.Name} }

// ListObjects yields the selected objects in name order, and stops after an error.
func (a Archive) ListObjects(ctx context.Context, query gcs.Query) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for object, err := range a.Bucket.List(ctx, query) {
			if !yield(Object{object.Name, object.Metadata[copyKey], object.CRC32C}, err) {
				return
			}
		}
	}
}

// getVerifiedCopy returns the copy of o, and whether it has the checksum of the content.
func (o Object) getVerifiedCopy() ([]byte, bool) {
	data := []byte(o.copy)
	return data, len(data) > 0 && gcs.ComputeCRC32C(data) == o.crc32c
}
