package access

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/cloudidentity/v1"
	"google.golang.org/api/googleapi"

	"example.com/curfew/shared/clock"
)

const (
	lookupTimeout = 5 * time.Second
	cacheTTL      = 5 * time.Minute
)

// CloudIdentity is the [Directory] of Google's Groups API.
type CloudIdentity struct{ Groups *cloudidentity.GroupsService }

// HasMember implements [Directory].
func (c CloudIdentity) HasMember(ctx context.Context, group, email string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found, err := c.Groups.Lookup().GroupKeyId(group).Context(ctx).Do()
	if err != nil {
		return false, newLookupError(group, err)
	}
	query := "member_key_id == '" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(email) + "'"
	response, err := c.Groups.Memberships.CheckTransitiveMembership(found.Name).Query(query).Context(ctx).Do()
	if err != nil {
		return false, newLookupError(group, err)
	}
	return response.HasMembership, nil
}

func newLookupError(group string, err error) error {
	if apiErr, ok := errors.AsType[*googleapi.Error](err); ok && apiErr.Message != "" {
		return fmt.Errorf("cannot check group %s: Cloud Identity returned %d: %s", group, apiErr.Code, apiErr.Message)
	}
	return fmt.Errorf("cannot check group %s in Cloud Identity: %w", group, err)
}

// CachedDirectory keeps the results of a [Directory], including errors, for up to five minutes.
type CachedDirectory struct {
	directory Directory
	clock     clock.Clock

	mu        sync.Mutex
	results   map[membership]lookupResult
	expiresAt time.Time // of all results, which also bounds their number
}

type membership struct{ group, email string }

type lookupResult struct {
	isMember bool
	err      error
}

// NewCachedDirectory returns an empty cache of directory.
func NewCachedDirectory(directory Directory, clk clock.Clock) *CachedDirectory {
	return &CachedDirectory{directory: directory, clock: clk}
}

// HasMember implements [Directory].
func (c *CachedDirectory) HasMember(ctx context.Context, group, email string) (bool, error) {
	c.mu.Lock()
	if now := c.clock.Now(); !now.Before(c.expiresAt) {
		c.results, c.expiresAt = map[membership]lookupResult{}, now.Add(cacheTTL)
	}
	key := membership{group, email}
	result, isCached := c.results[key]
	c.mu.Unlock()
	if !isCached {
		// The result outlives the request, so the request's cancellation must not become part of it.
		result.isMember, result.err = c.directory.HasMember(context.WithoutCancel(ctx), group, email)
		c.mu.Lock()
		c.results[key] = result
		c.mu.Unlock()
	}
	return result.isMember, result.err
}
