package sandbox

import (
	"maps"
	"slices"
	"strings"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/config"
)

const (
	outsiderEmail   = "visitor@example.com"
	maxExampleTeams = 3
)

type exampleUser struct{ Email, Role string }

// listExampleUsers returns a member of each of the first teams, an admin and an outsider. The first is the default.
func listExampleUsers(cfg *config.Config) []exampleUser {
	var users []exampleUser
	addUser := func(principals config.Principals, role string) {
		emails := slices.Clone(principals.Emails)
		for _, group := range principals.Groups {
			emails = append(emails, getGroupMember(group))
		}
		for _, email := range emails {
			if !slices.ContainsFunc(users, func(user exampleUser) bool { return user.Email == email }) {
				users = append(users, exampleUser{email, role})
				return
			}
		}
	}
	teams := slices.Sorted(maps.Keys(cfg.Teams))
	for _, team := range teams[:min(len(teams), maxExampleTeams)] {
		addUser(cfg.Teams[team].Members, "Team "+team)
	}
	addUser(cfg.Admins, "Admin")
	addUser(config.Principals{Emails: []string{outsiderEmail}}, "Outsider")
	return users
}

func getGroupMember(group string) string { return strings.Replace(group, "@", "-member@", 1) }

// newExampleDirectory returns the groups of cfg, each with one member.
func newExampleDirectory(cfg *config.Config) emulator.GroupDirectory {
	groups := slices.Clone(cfg.Admins.Groups)
	for _, team := range cfg.Teams {
		groups = append(groups, team.Members.Groups...)
	}
	directory := emulator.GroupDirectory{Members: map[string][]string{}}
	for _, group := range groups {
		directory.Members[group] = []string{getGroupMember(group)}
	}
	return directory
}
