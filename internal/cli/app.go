package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/store"
)

// clockSyncTimeout limits the call that synchronizes the clock. If it fails, the next response does so.
const clockSyncTimeout = 3 * time.Second

// Environment is the process context of a command.
type Environment struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	// IsTerminal means that a person can see a prompt on Stderr and answer it on Stdin.
	IsTerminal bool
	// Connection, if non-nil, overrides the connection that the environment variables configure.
	Connection *gcp.Connection
}

// app is the state shared by all commands.
type app struct {
	Environment
	projectFlag string
}

func (a *app) getProjectID() string {
	return cmp.Or(a.projectFlag, a.Getenv(deployment.ProjectVariable))
}

// newClients returns the API clients for the project in --project or CURFEW_PROJECT, with
// a clock that is synchronized with Google's.
func (a *app) newClients(ctx context.Context) (*gcp.Services, error) {
	if a.getProjectID() == "" {
		return nil, errors.New("the project that curfew is deployed in is not set: pass --project or set CURFEW_PROJECT")
	}
	project, err := deployment.ParseProject(a.getProjectID())
	if err != nil {
		return nil, err
	}
	clients, err := a.newProjectClients(ctx, project)
	if err == nil {
		// Any response, even an error status, has the Date header that sets the clock.
		syncCtx, cancel := context.WithTimeout(ctx, clockSyncTimeout)
		defer cancel()
		_, _ = clients.State.Stat(syncCtx, store.ConfigName)
	}
	return clients, err
}

// newProjectClients returns the API clients for project. If project is empty, only GKE is usable.
func (a *app) newProjectClients(ctx context.Context, project deployment.Project) (*gcp.Services, error) {
	if a.Connection == nil {
		connection, err := gcp.Connect(ctx, a.Getenv(deployment.EndpointVariable))
		if err != nil {
			return nil, err
		}
		a.Connection = &connection
	}
	clk, err := a.newClock(ctx)
	if err != nil {
		return nil, err
	}
	connection := *a.Connection
	serverClock := &clock.Server{Clock: clk, Next: cmp.Or(connection.HTTP.Transport, http.DefaultTransport)}
	connection.HTTP = new(*connection.HTTP)
	connection.HTTP.Transport = serverClock
	return gcp.New(ctx, project, connection, serverClock, slog.New(slog.DiscardHandler))
}

// newService returns the use cases for the deployment, or an error if no project is set.
func (a *app) newService(ctx context.Context) (*service.Service, error) {
	return wrapClients(a.newClients(ctx))
}

func wrapClients(clients *gcp.Services, err error) (*service.Service, error) {
	if err != nil {
		return nil, err
	}
	return clients.NewService(), nil
}

// getEmulatorClockURL returns CURFEW_CLOCK, but only if CURFEW_ENDPOINT is set too:
// emulated time must never be used in a request to a real deployment.
func (a *app) getEmulatorClockURL() string {
	if a.Getenv(deployment.EndpointVariable) == "" {
		return ""
	}
	return a.Getenv(sandbox.ClockEnvVar)
}

// newClock returns the emulator's clock if one is configured, or else the system clock.
func (a *app) newClock(ctx context.Context) (clock.Clock, error) {
	if url := a.getEmulatorClockURL(); url != "" {
		return sandbox.ReadClock(ctx, url)
	}
	return clock.System{}, nil
}

// promptConfirmation returns nil if assumeYes is true or the user answers y or yes.
func (a *app) promptConfirmation(ctx context.Context, assumeYes bool, question string) error {
	if assumeYes {
		return nil
	}
	fmt.Fprintf(a.Stderr, "\n%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() { // a blocked read cannot be cancelled
		answer, _ := bufio.NewReader(a.Stdin).ReadString('\n') // EOF declines
		answers <- answer
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(a.Stderr)
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return service.NewProblemf("not confirmed; nothing was changed. Answer y, or pass --yes")
	}
	return nil
}

// printJSON writes the result of a command for --json.
func (a *app) printJSON(result any) error {
	if err := json.MarshalWrite(a.Stdout, result, jsontext.WithIndent("  "), json.Deterministic(true)); err != nil {
		return err
	}
	_, err := fmt.Fprintln(a.Stdout)
	return err
}
