package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"example.com/curfew/deploy"
)

// ListSourceFiles returns the files of a checkout that .gcloudignore includes in the upload.
func ListSourceFiles(checkout fs.FS) ([]string, error) {
	var names []string
	embeddedExtensions := deploy.LoadManifest().EmbeddedExtensions
	err := fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		topDirectory, _, _ := strings.Cut(name, "/")
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (topDirectory != "functions" && topDirectory != "shared" || entry.Name() == "testdata"):
			return fs.SkipDir
		case name == "go.mod", name == "go.sum", path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go"),
			topDirectory != name && slices.Contains(embeddedExtensions, strings.TrimPrefix(path.Ext(name), ".")):
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// hashSource returns a hash of the upload, which a deploy compares with the function's label.
func hashSource(checkout fs.FS) (string, error) {
	names, err := ListSourceFiles(checkout)
	if err != nil {
		return "", err
	}
	// Without .gcloudignore, gcloud would upload the whole checkout.
	if _, err := fs.Stat(checkout, ".gcloudignore"); err != nil || !slices.Contains(names, "functions.go") {
		return "", errors.New("the checkout lacks functions.go or .gcloudignore: deploy from a complete clone")
	}
	hash := sha256.New()
	for _, name := range names {
		content, err := fs.ReadFile(checkout, name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(hash, "%x %s\n", sha256.Sum256(content), name)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:10]), nil
}
