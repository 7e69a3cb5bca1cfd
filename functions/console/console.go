// Package console is the Cloud Run function that serves the web console and the JSON API.
//
// It runs behind Identity-Aware Proxy and authenticates every request itself. It reads
// the fleet and sends verified requests, and changes no resource, config or state.
package console

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"google.golang.org/api/cloudidentity/v1"

	"example.com/curfew/shared/access"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/iap"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/verified"
)

const (
	// requestTimeout is shorter than the function's timeout, so that the user gets an error page.
	requestTimeout = 50 * time.Second
	// maxBodySize allows for the percent-encoding of a form.
	maxBodySize = 4 * request.MaxSize

	contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// New returns the function's handler, for the IAP audience in the environment.
func New(ctx context.Context, s *gcp.Services) (http.Handler, error) {
	return NewWithAudience(ctx, s, os.Getenv(deployment.AudienceVariable))
}

// NewWithAudience is like [New], but reads no environment variable. If audience is empty, the handler refuses every request.
func NewWithAudience(ctx context.Context, s *gcp.Services, audience string) (http.Handler, error) {
	// The keys are public, so the request for them carries no credentials.
	keysURL, keysClient := iap.KeysURL, &http.Client{Transport: gcp.NewTransport()}
	if s.Connection.Endpoint != "" {
		keysURL, keysClient = s.Connection.Endpoint+"/iap/verify/public_key-jwk", s.Connection.HTTP
	}
	authenticator, err := iap.NewAuthenticator(audience, keysURL, keysClient)
	if err != nil {
		return nil, fmt.Errorf("creating the IAP token validator: %w", err)
	}
	identity, err := cloudidentity.NewService(ctx, s.Connection.GetClientOptions("cloudidentity", "/")...)
	if err != nil {
		return nil, fmt.Errorf("creating the Cloud Identity client: %w", err)
	}
	directory := access.CloudIdentity{Groups: identity.Groups}
	h := &handler{
		log: s.Log, service: s.NewService(), sender: verified.Sender{Bucket: s.Work, Publisher: s.Publisher},
		authenticator: authenticator, directory: directory, cachedDirectory: access.NewCachedDirectory(directory, s.Clock),
	}
	if h.assets, err = loadAssets(); err != nil {
		return nil, err
	}
	h.registerRoutes()
	return h, nil
}

type handler struct {
	log           *slog.Logger
	service       *service.Service
	sender        verified.Sender
	authenticator *iap.Authenticator
	// Requests are authorized with directory. cachedDirectory only selects what a page offers.
	directory, cachedDirectory access.Directory

	assets      *assets
	mux         http.ServeMux
	crossOrigin http.CrossOriginProtection
}

// routeFunc writes a response, or returns an error without writing.
type routeFunc func(http.ResponseWriter, *http.Request) error

type emailKey struct{}

// getEmail returns the caller that ServeHTTP has authenticated.
func getEmail(r *http.Request) string { return r.Context().Value(emailKey{}).(string) }

func (h *handler) registerRoutes() {
	for pattern, serve := range map[string]routeFunc{
		"GET /{$}":                          h.serveFleet,
		"GET /targets/{target...}":          h.serveTarget,
		"GET /confirm/{action}/{target...}": h.serveConfirmation,
		"POST /requests":                    h.submitForm,
		"GET /schedules":                    h.serveSchedules,
		"GET /savings":                      h.serveSavings,
		"GET /savings/report":               h.serveReport,
		"GET /history":                      h.serveHistory,
		"/":                                 serveNotFound,
	} {
		h.registerRoute(pattern, serve)
	}
	for pattern, serve := range h.listAPIRoutes() {
		h.registerRoute(pattern, serve)
	}
	h.mux.HandleFunc("GET /static/{name}", h.assets.serveFile)
}

func (h *handler) registerRoute(pattern string, serve routeFunc) {
	h.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		err := h.checkOrigin(r)
		if err == nil {
			err = serve(w, r)
		}
		if err != nil {
			h.writeError(w, r, err)
		}
	})
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	email, err := h.authenticator.Authenticate(r.WithContext(ctx))
	if err != nil {
		h.writeUnauthenticated(w, r, err)
		return
	}
	r = r.WithContext(context.WithValue(ctx, emailKey{}, email))
	r.Body = http.MaxBytesReader(w, r.Body, maxBodySize)
	h.mux.ServeHTTP(w, r)
}

// checkOrigin refuses a cross-site POST, which the browser would send with IAP's session cookie.
func (h *handler) checkOrigin(r *http.Request) error {
	if err := h.crossOrigin.Check(r); err != nil {
		return access.DeniedError{Reason: "the request came from another site: " + err.Error()}
	}
	return nil
}

func isAPIRequest(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

func serveNotFound(_ http.ResponseWriter, r *http.Request) error {
	return newStatusErrorf(http.StatusNotFound, "the console has no route for %.10s %.200s", r.Method, r.URL.Path)
}
