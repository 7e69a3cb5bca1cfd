// Package gcloud represents commands as values that can be both printed and executed.
// The printed form is quoted for a shell; execution does not use a shell.
package gcloud

import (
	"context"
	"regexp"
	"strings"
)

// Command is one command line.
type Command struct {
	Args []string // Args[0] is the program
	File *File
	// SecretInput is passed on standard input and never printed.
	SecretInput *string
	// Lookup is a final flag whose value is not known yet. A command with a Lookup can only be printed.
	Lookup *Lookup
	// APICall, if set, is called in place of executing Args.
	APICall func(context.Context) error
}

// File is a flag whose value is the name of a temporary file.
type File struct{ Flag, Content string }

// Lookup is a flag whose value is the output of another command.
type Lookup struct {
	Flag string
	From Command
}

// NewCommand returns the command `gcloud VERB ARGS`. verb is split at spaces.
func NewCommand(verb string, args ...string) Command {
	return Command{Args: append(strings.Fields("gcloud "+verb), args...)}
}

// WithFile returns c with a flag that names a file of the given content.
func (c Command) WithFile(flag, content string) Command {
	c.File = &File{flag, content}
	return c
}

// String returns the command as one line for a POSIX shell.
func (c Command) String() string {
	var words []string
	for _, arg := range c.Args {
		words = append(words, quoteWord(arg))
	}
	line := strings.Join(words, " ")
	if c.File != nil {
		line = `file=$(mktemp) && printf %s ` + quoteWord(c.File.Content) + ` >"$file" && ` + line + " " + c.File.Flag + `="$file"`
	}
	if c.Lookup != nil {
		line += " " + c.Lookup.Flag + `="$(` + c.Lookup.From.String() + `)"`
	}
	if c.SecretInput != nil {
		line += ` <"$WEBHOOK_FILE"`
	}
	return line
}

// WithAPICall returns c with APICall set to call.
func (c Command) WithAPICall(call func(context.Context) error) Command {
	c.APICall = call
	return c
}

var (
	unquotedWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	flagPrefix   = regexp.MustCompile(`^--[a-z-]+=`)
)

func quoteWord(word string) string {
	if unquotedWord.MatchString(word) {
		return word
	}
	flag := flagPrefix.FindString(word)
	return flag + "'" + strings.ReplaceAll(word[len(flag):], "'", `'\''`) + "'"
}
