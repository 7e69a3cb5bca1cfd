package gcloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"example.com/curfew/shared/gcp"
)

// Run executes c without prompts and returns its standard output. If the command
// fails, the error contains its standard error.
func Run(ctx context.Context, c Command) (string, error) {
	switch {
	case c.APICall != nil:
		return "", c.APICall(ctx)
	case c.Lookup != nil:
		return "", fmt.Errorf("the value of %s is not known", c.Lookup.Flag)
	}
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Env = append(os.Environ(), "CLOUDSDK_CORE_DISABLE_PROMPTS=1")
	if c.SecretInput != nil {
		cmd.Stdin = strings.NewReader(*c.SecretInput)
	}
	if c.File != nil {
		dir, err := os.MkdirTemp("", "curfew")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(dir)
		name := filepath.Join(dir, "content.json")
		if err := os.WriteFile(name, []byte(c.File.Content), 0o600); err != nil {
			return "", err
		}
		cmd.Args = append(cmd.Args, c.File.Flag+"="+name)
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return strings.TrimSpace(string(out)), err
}

// NewHTTPClient returns an HTTP client with gcloud's credentials, so that a
// deploy reads and writes as the same identity.
func NewHTTPClient(ctx context.Context) (*http.Client, error) {
	source := tokenSource(func() (string, error) { return Run(ctx, NewCommand("auth print-access-token")) })
	initialToken, err := source.Token()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("gcloud is not on PATH: install it from https://cloud.google.com/sdk/docs/install")
	} else if err != nil {
		return nil, fmt.Errorf("gcloud is not logged in (run `gcloud auth login`): %w", err)
	}
	return &http.Client{Transport: &oauth2.Transport{Source: oauth2.ReuseTokenSource(initialToken, source), Base: gcp.NewTransport()}}, nil
}

type tokenSource func() (string, error)

func (fetch tokenSource) Token() (*oauth2.Token, error) {
	token, err := fetch()
	// gcloud does not print the expiry time, but it refreshes a token that expires within minutes.
	return &oauth2.Token{AccessToken: token, Expiry: time.Now().Add(2 * time.Minute)}, err
}
