// Package access decides what a signed-in user may do to a target.
//
//	anyone                     wake a target that has no team; cancel their own holds
//	a member of its team       wake, sleep, resume, and cancel any hold
//	an admin                   the same for every target
package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/request"
)

// Directory answers whether a user is a direct or indirect member of a group.
type Directory interface {
	HasMember(ctx context.Context, group, email string) (bool, error)
}

// DeniedError explains why a user may not make a request.
type DeniedError struct {
	Reason string
	// LookupErr is set if a group that might have granted access could not be checked.
	LookupErr error
}

func (e DeniedError) Error() string {
	if e.LookupErr != nil {
		return fmt.Sprintf("%s; %v", e.Reason, e.LookupErr)
	}
	return e.Reason
}

func (e DeniedError) Unwrap() error { return e.LookupErr }

// User is an authenticated user under one config.
type User struct {
	Email     string
	Config    *config.Config
	Directory Directory
}

// Authorize returns a [DeniedError] unless u may send a request of the given kind to a target
// of team, which is empty if the target has none. For a cancellation, see [User.AuthorizeCancel].
func (u User) Authorize(ctx context.Context, kind request.Kind, team string) error {
	if team == "" && kind == request.KindWake {
		return nil
	}
	isAllowed, err := u.isListed(ctx, u.getMembers(team), u.Config.Admins)
	switch {
	case isAllowed:
		return nil
	case team == "":
		return DeniedError{fmt.Sprintf("%s may only wake a target that has no team; a %s request requires an admin", u.Email, kind), err}
	case err != nil:
		return DeniedError{fmt.Sprintf("%s is not confirmed as a member of team %s or as an admin", u.Email, team), err}
	}
	return DeniedError{Reason: fmt.Sprintf("%s is neither a member of team %s nor an admin", u.Email, team)}
}

// AuthorizeCancel is like [User.Authorize] for the cancellation of a hold.
// A hold is the user's own only if it is verified, because a publisher can claim any actor.
func (u User) AuthorizeCancel(ctx context.Context, team, holdActor string, isHoldVerified bool) error {
	if isHoldVerified && holdActor == u.Email {
		return nil
	}
	return u.Authorize(ctx, request.KindCancel, team)
}

// IsMember reports whether u is a member of team. Being an admin does not count.
func (u User) IsMember(ctx context.Context, team string) (bool, error) {
	return u.isListed(ctx, u.getMembers(team))
}

// IsAdmin reports whether u is an admin.
func (u User) IsAdmin(ctx context.Context) (bool, error) { return u.isListed(ctx, u.Config.Admins) }

func (u User) getMembers(team string) config.Principals {
	return cmp.Or(u.Config.Teams[team], new(config.Team)).Members
}

// isListed checks the addresses first, so that a listed user does not depend on the directory.
func (u User) isListed(ctx context.Context, lists ...config.Principals) (bool, error) {
	var groups []string
	for _, list := range lists {
		if list.HasEmail(u.Email) {
			return true, nil
		}
		groups = append(groups, list.Groups...)
	}
	var errs []error
	for _, group := range groups {
		isMember, err := u.Directory.HasMember(ctx, group, u.Email)
		if isMember {
			return true, nil
		}
		errs = append(errs, err)
	}
	return false, errors.Join(errs...)
}
