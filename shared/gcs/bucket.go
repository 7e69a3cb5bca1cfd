// Package gcs is a thin Cloud Storage client for small objects. Every write has
// a generation precondition, and every call has a timeout.
package gcs

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"net/http"
	"time"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

// MaxObjectSize is the largest object that Read returns.
const MaxObjectSize = 64 << 20

const (
	callTimeout = 10 * time.Second
	listTimeout = 2 * time.Minute
)

// Sentinel errors, for use with [errors.Is].
var (
	ErrNotFound = errors.New("object not found")
	ErrTooLarge = errors.New("object exceeds 64 MiB")
	// ErrConflict means that the object's generation differs from the precondition.
	ErrConflict = errors.New("generation conflict: object was modified concurrently")
	// ErrRateLimited means that the object was written less than about a second ago.
	ErrRateLimited = errors.New("object write rate limit exceeded")
)

// IsContended reports whether err rejected a write because of another recent write to the object.
func IsContended(err error) bool {
	return errors.Is(err, ErrConflict) || errors.Is(err, ErrRateLimited)
}

// Object describes one version of an object.
type Object struct {
	Name       string
	Generation int64
	WrittenAt  time.Time
	Metadata   map[string]string // not set by Read
	CRC32C     uint32            // not set by Read
}

// Bucket is one Cloud Storage bucket.
type Bucket struct {
	handle *storage.BucketHandle
}

// New returns the named bucket. It makes no API call.
func New(client *storage.Client, name string) *Bucket {
	// The client would otherwise retry until the context ends.
	return &Bucket{client.Bucket(name).Retryer(storage.WithMaxAttempts(3))}
}

// URL returns the gs:// URL of the named object.
func (b *Bucket) URL(name string) string { return "gs://" + b.handle.BucketName() + "/" + name }

// Read returns the content of the live object.
func (b *Bucket) Read(ctx context.Context, name string) ([]byte, Object, error) {
	return b.read(ctx, b.handle.Object(name))
}

// ReadVersion returns the content of exactly the version that o describes.
func (b *Bucket) ReadVersion(ctx context.Context, o Object) ([]byte, error) {
	data, _, err := b.read(ctx, b.handle.Object(o.Name).Generation(o.Generation))
	return data, err
}

func (b *Bucket) read(ctx context.Context, handle *storage.ObjectHandle) ([]byte, Object, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	name := handle.ObjectName()
	r, err := handle.NewReader(ctx)
	if err != nil {
		return nil, Object{}, b.wrapError("reading", name, err)
	}
	defer r.Close()
	object := Object{Name: name, Generation: r.Attrs.Generation, WrittenAt: r.Attrs.LastModified.UTC()}
	data, err := io.ReadAll(io.LimitReader(r, MaxObjectSize+1))
	if len(data) > MaxObjectSize {
		data, err = nil, ErrTooLarge
	}
	return data, object, b.wrapError("reading", name, err)
}

// Stat returns the attributes of the live object.
func (b *Bucket) Stat(ctx context.Context, name string) (Object, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	attrs, err := b.handle.Object(name).Attrs(ctx)
	return convertAttrs(attrs), b.wrapError("getting attributes of", name, err)
}

// Write stores data and o's metadata under o.Name if the live object's
// generation equals o.Generation. Generation 0 requires that no object exists.
//
// It does not retry. After an error other than [ErrConflict] or [ErrRateLimited] the
// write may have been applied, so the caller must read the object again.
func (b *Bucket) Write(ctx context.Context, o Object, contentType string, data []byte) (Object, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	w := b.getConditionalHandle(o).NewWriter(ctx)
	w.ChunkSize = 0 // no 16 MiB buffer, and no retry that would conflict with the first attempt
	w.ContentType, w.Metadata = contentType, o.Metadata
	w.CRC32C, w.SendCRC32C = ComputeCRC32C(data), true
	_, _ = w.Write(data) // Close returns the error
	err := w.Close()
	return convertAttrs(w.Attrs()), b.wrapError("writing", o.Name, err)
}

// ComputeCRC32C returns the checksum that Cloud Storage reports for an object with data.
func ComputeCRC32C(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}

// Delete removes the live object if its generation equals o.Generation.
func (b *Bucket) Delete(ctx context.Context, o Object) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return b.wrapError("deleting", o.Name, b.getConditionalHandle(o).Delete(ctx))
}

func (b *Bucket) getConditionalHandle(o Object) *storage.ObjectHandle {
	return b.handle.Object(o.Name).If(storage.Conditions{GenerationMatch: o.Generation, DoesNotExist: o.Generation == 0})
}

// Query selects objects.
type Query struct {
	Prefix   string
	From, To string // the name range [From, To); an empty bound is open
	Versions bool   // include noncurrent versions
}

// List yields the selected objects in name order, and stops after an error.
func (b *Bucket) List(ctx context.Context, q Query) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		ctx, cancel := context.WithTimeout(ctx, listTimeout)
		defer cancel()
		query := &storage.Query{Prefix: q.Prefix, StartOffset: q.From, EndOffset: q.To, Versions: q.Versions}
		if err := query.SetAttrSelection([]string{"Name", "Generation", "Created", "Metadata", "CRC32C"}); err != nil {
			yield(Object{}, err)
			return
		}
		for objects := b.handle.Objects(ctx, query); ; {
			attrs, err := objects.Next()
			if errors.Is(err, iterator.Done) || !yield(convertAttrs(attrs), b.wrapError("listing", q.Prefix, err)) || err != nil {
				return
			}
		}
	}
}

// ListPrefixes returns the distinct prefixes that extend prefix to the next slash, in ascending order.
func (b *Bucket) ListPrefixes(ctx context.Context, prefix string) ([]string, error) {
	return b.listCommonPrefixes(ctx, &storage.Query{Prefix: prefix, Delimiter: "/"})
}

func (b *Bucket) listCommonPrefixes(ctx context.Context, query *storage.Query) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	var prefixes []string
	for objects := b.handle.Objects(ctx, query); ; {
		attrs, err := objects.Next()
		if errors.Is(err, iterator.Done) {
			return prefixes, nil
		}
		if err != nil {
			return nil, b.wrapError("listing", query.Prefix, err)
		}
		if attrs.Prefix != "" {
			prefixes = append(prefixes, attrs.Prefix)
		}
	}
}

// ListNames returns, in order, the distinct names under prefix that end with suffix, including
// those of deleted objects. Its cost depends on the number of names, not of versions.
func (b *Bucket) ListNames(ctx context.Context, prefix, suffix string) ([]string, error) {
	return b.listCommonPrefixes(ctx, &storage.Query{Prefix: prefix, Delimiter: suffix, Versions: true})
}

// Create writes a JSON object unless o.Name exists, and reports whether it did.
func (b *Bucket) Create(ctx context.Context, o Object, data []byte) (created bool, err error) {
	o.Generation = 0
	if _, err = b.Write(ctx, o, "application/json", data); err == nil || errors.Is(err, ErrConflict) {
		return err == nil, nil
	}
	// A duplicate write can also fail with 429, or with 403 if the caller may not
	// overwrite. A first write can be applied although its response is lost.
	if _, statErr := b.Stat(ctx, o.Name); statErr == nil {
		return false, nil
	}
	return false, err
}

func convertAttrs(attrs *storage.ObjectAttrs) Object {
	if attrs == nil {
		return Object{}
	}
	return Object{Name: attrs.Name, Generation: attrs.Generation, WrittenAt: attrs.Created.UTC(), Metadata: attrs.Metadata, CRC32C: attrs.CRC32C}
}

func (b *Bucket) wrapError(action, name string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, storage.ErrObjectNotExist) {
		err = ErrNotFound
	} else if apiErr, ok := errors.AsType[*googleapi.Error](err); ok {
		switch apiErr.Code {
		case http.StatusPreconditionFailed:
			err = ErrConflict
		case http.StatusTooManyRequests:
			err = ErrRateLimited
		}
	}
	return fmt.Errorf("%s %s: %w", action, b.URL(name), err)
}
