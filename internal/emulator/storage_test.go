package emulator_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"example.com/curfew/internal/emulator"
)

func (env *testEnv) writeObject(o *storage.ObjectHandle, data string, metadata map[string]string) (*storage.ObjectAttrs, error) {
	out := o.NewWriter(env.ctx)
	out.ChunkSize, out.Metadata = 256<<10, metadata
	_, _ = io.WriteString(out, data) // Close reports the error.
	err := out.Close()
	return out.Attrs(), err
}

func (env *testEnv) listObjects(q *storage.Query) []string {
	var names []string
	for it := env.storage.Bucket("state").Objects(env.ctx, q); ; {
		o, err := it.Next()
		if errors.Is(err, iterator.Done) {
			return names
		}
		env.expectNoError(err)
		names = append(names, o.Name+o.Prefix)
	}
}

func TestGenerationPreconditionsAndWriteRateLimit(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		env.expectNoError(env.storage.Bucket("state").Create(env.ctx, "ops", &storage.BucketAttrs{VersioningEnabled: true}))
		o := env.storage.Bucket("state").Object("clusters/a b/dev:1.json")
		first := must(env.writeObject(o.If(storage.Conditions{DoesNotExist: true}), "one", map[string]string{"phase": "awake"}))
		env.expectAPIError(getError(env.writeObject(o.If(storage.Conditions{DoesNotExist: true}), "two", nil)), 412, "pre-conditions")
		swap := o.If(storage.Conditions{GenerationMatch: first.Generation})
		env.expectAPIError(getError(env.writeObject(swap, "two", nil)), 429, "exceeded the rate limit")
		advanceTime(time.Second)
		env.expectAPIError(getError(env.writeObject(swap, "two", map[string]string{"k": strings.Repeat("x", 8<<10)})), 400, "limit")
		must(env.writeObject(swap, "two", nil))
		advanceTime(time.Second)
		env.expectAPIError(swap.Delete(env.ctx), 412, "")

		in := must(o.Generation(first.Generation).NewReader(env.ctx))
		env.expectEqual("old version", []any{string(must(io.ReadAll(in))), in.Attrs.Generation, in.Attrs.LastModified}, []any{"one", first.Generation, first.Created})
		env.expectEqual("range", string(must(io.ReadAll(must(o.NewRangeReader(env.ctx, 1, 1))))), "w")
		_, link, _ := strings.Cut(first.MediaLink, "127.0.0.1:1")
		_, body := env.sendRequest("GET", link, "")
		env.expectEqual("by media link", body, "one")
		env.expectEqual("patched", must(o.Update(env.ctx, storage.ObjectAttrsToUpdate{Metadata: map[string]string{"a": "b"}})).Metadata, map[string]string{"a": "b"})
		advanceTime(time.Second)
		env.expectNoError(o.Delete(env.ctx))
		env.expectEqual("deleted", errors.Is(getError(o.Attrs(env.ctx)), storage.ErrObjectNotExist), true)
		env.expectEqual("versions", len(env.listObjects(&storage.Query{Versions: true})), 2)
	})
}

func TestVersionExpiryAndRetentionPolicy(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		env.expectNoError(env.AddBucket(emulator.Bucket{Project: "ops", Name: "state", Versioned: true, VersionDays: 30}))
		env.expectNoError(env.AddBucket(emulator.Bucket{Project: "ops", Name: "audit", Retention: time.Hour}))
		env.expectNoError(env.NewActor("ci").PutObject("state", "a", []byte("whole"), nil))
		env.expectNoError(env.NewActor("ci").CorruptObject("state", "a"))
		record := env.storage.Bucket("audit").Object("r")
		must(env.writeObject(record, "x", nil))
		advanceTime(time.Minute)
		env.expectAPIError(record.Delete(env.ctx), 403, "retention policy")
		env.expectEqual("retention", must(env.storage.Bucket("audit").Attrs(env.ctx)).RetentionPolicy.RetentionPeriod, time.Hour)
		env.expectEqual("versions", env.listObjects(&storage.Query{Versions: true}), []string{"a", "a"})
		advanceTime(30 * 24 * time.Hour)
		env.expectEqual("versions", env.listObjects(&storage.Query{Versions: true}), []string{"a"})
		env.expectNoError(record.Delete(env.ctx))
	})
}

func TestListObjectsPaginationAndDelimiter(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		env.expectNoError(env.AddBucket(emulator.Bucket{Project: "ops", Name: "state"}))
		for i := range 2500 {
			env.expectNoError(env.NewActor("ci").PutObject("state", fmt.Sprintf("c/%d/%04d", i%2, i), nil, nil))
		}
		env.expectNoError(env.NewActor("ci").PutObject("state", "d", nil, nil))
		env.expectEqual("objects", len(env.listObjects(&storage.Query{Prefix: "c/"})), 2500)
		env.expectEqual("pages", env.GetCallCounts()[emulator.CallKey{Caller: "tool", Method: "storage.objects.list"}], 3)
		env.expectEqual("common prefixes", env.listObjects(&storage.Query{Prefix: "c/", Delimiter: "/"}), []string{"c/0/", "c/1/"})
		env.expectEqual("offset range", env.listObjects(&storage.Query{StartOffset: "c/0/2498", EndOffset: "c/1/0003"}), []string{"c/0/2498", "c/1/0001"})
	})
}

func TestLargeUploadIsResumable(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		env.expectNoError(env.AddBucket(emulator.Bucket{Project: "ops", Name: "state"}))
		data := strings.Repeat("0123456789", 60_000)
		big := env.storage.Bucket("state").Object("big").If(storage.Conditions{DoesNotExist: true})
		must(env.writeObject(big, data, nil))
		o, _ := env.GetObject("state", "big")
		env.expectEqual("same data", bytes.Equal(o.Data, []byte(data)), true)
		env.expectAPIError(getError(env.writeObject(big, data, nil)), 412, "")
	})
}

func TestOverwriteRequiresDeletePermission(t *testing.T) {
	for denied, code := range map[bool]int{false: 412, true: 403} {
		runWithFakeTime(t, emulator.Behavior{DuplicateCreateDenied: denied}, func(env *testEnv) {
			env.expectNoError(env.AddBucket(emulator.Bucket{Project: "ops", Name: "audit"}))
			env.SetAuthorizer(func(_, permission, _ string) bool { return permission == "storage.objects.create" })
			o := env.storage.Bucket("audit").Object("r")
			must(env.writeObject(o, "x", nil))
			advanceTime(time.Second)
			env.expectAPIError(getError(env.writeObject(o, "y", nil)), 403, "tool does not have storage.objects.delete access")
			env.expectAPIError(getError(env.writeObject(o.If(storage.Conditions{DoesNotExist: true}), "y", nil)), code, "")
		})
	}
}
