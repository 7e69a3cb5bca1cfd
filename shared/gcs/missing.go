package gcs

import (
	"errors"

	"cloud.google.com/go/storage"
)

// IsBucketMissing reports whether err is the error of listing a bucket that does not exist.
func IsBucketMissing(err error) bool { return errors.Is(err, storage.ErrBucketNotExist) }
