package sandbox

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/schedule"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

const (
	userCookie = "curfew_example_user"
	// maxToolbarAdvance limits one advance of the clock, because every tick in the interval is executed.
	maxToolbarAdvance = 7 * 24 * time.Hour
)

//go:embed toolbar.html toolbar.css
var toolbarFiles embed.FS

// consoleBody matches the body tag of a console page.
var consoleBody = regexp.MustCompile(`<body data-refresh-seconds="\d+">`)

// consoleProxy is IAP's sign-in and the toolbar. The deployed function has neither.
type consoleProxy struct {
	*Deployment
	function  *ConsoleFunction
	chat      *Chat
	store     store.Store
	templates *template.Template

	mu     sync.Mutex
	stored state.StoredConfig
}

func newConsoleProxy(ctx context.Context, d *Deployment, chat *Chat) (http.Handler, error) {
	services, err := d.NewServices(ctx, User)
	if err != nil {
		return nil, err
	}
	p := &consoleProxy{Deployment: d, chat: chat, store: store.Store{Bucket: services.State}}
	if p.function, err = d.DeployConsole(ctx); err != nil {
		return nil, err
	}
	if p.templates, err = template.ParseFS(toolbarFiles, "toolbar.html"); err != nil {
		return nil, err
	}
	controls := http.NewServeMux()
	controls.HandleFunc("POST /_sandbox/user", switchUser)
	controls.HandleFunc("POST /_sandbox/clock", p.advanceClock)
	controls.HandleFunc("GET /_sandbox/chat", p.serveChat)
	controls.Handle("GET /_sandbox/toolbar.css", http.StripPrefix("/_sandbox", http.FileServerFS(toolbarFiles)))
	protectedControls := http.NewCrossOriginProtection().Handler(controls)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case gcp.CheckLoopback("http://"+r.Host) != nil: // another site can point its own name at 127.0.0.1
			http.Error(w, "the emulated console accepts only a loopback address as the Host header", http.StatusMisdirectedRequest)
		case strings.HasPrefix(r.URL.Path, "/_sandbox/"):
			protectedControls.ServeHTTP(w, r)
		default:
			p.serveConsole(w, r)
		}
	}), nil
}

// loadConfig also keeps the emulated groups in step with the config.
func (p *consoleProxy) loadConfig(ctx context.Context) *config.Config {
	p.mu.Lock()
	defer p.mu.Unlock()
	if stored := p.store.RefreshConfig(ctx, p.stored); stored.Config != p.stored.Config {
		p.stored = stored
		p.Cloud.SetGroupDirectory(newExampleDirectory(stored.Config))
	}
	return p.stored.Config
}

// toolbar is the data of toolbar.html.
type toolbar struct {
	Users         []exampleUser
	Email         string
	Now           time.Time
	ReturnPath    string
	TimeToWarning string // empty if no warning is due within maxToolbarAdvance
	Messages      []ChatMessage
}

func (p *consoleProxy) newToolbar(r *http.Request) toolbar {
	cfg := p.loadConfig(r.Context())
	t := toolbar{Users: listExampleUsers(cfg), Now: p.Cloud.Now().In(cfg.GetDefaultLocation()), ReturnPath: "/", Messages: p.chat.ListMessages()}
	slices.Reverse(t.Messages)
	if r.Method == http.MethodGet {
		t.ReturnPath = r.URL.RequestURI()
	}
	if delay := getTimeToWarning(cfg, t.Now); delay < maxToolbarAdvance {
		t.TimeToWarning = format.FormatDuration(delay)
	}
	if cookie, err := r.Cookie("curfew_zone"); err == nil {
		if location, err := schedule.LoadZone(cookie.Value); err == nil {
			t.Now = t.Now.In(location)
		}
	}
	// A script signs in with an email address as its bearer token.
	t.Email = t.Users[0].Email
	if email, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		t.Email = email
	} else if cookie, err := r.Cookie(userCookie); err == nil {
		t.Email = cookie.Value
	}
	return t
}

// getTimeToWarning returns the time until the tick that posts the next warning has run, or maxToolbarAdvance.
func getTimeToWarning(cfg *config.Config, now time.Time) time.Duration {
	delay := maxToolbarAdvance
	for _, target := range cfg.Targets {
		if target.WarnBefore == 0 || target.Schedule == nil {
			continue
		}
		if sleepAt := target.Schedule.NextSleep(now.Add(target.WarnBefore)); !sleepAt.IsZero() {
			delay = min(delay, sleepAt.Sub(now)-target.WarnBefore+time.Minute)
		}
	}
	return delay
}

func (p *consoleProxy) serveConsole(w http.ResponseWriter, r *http.Request) {
	data, response := p.newToolbar(r), httptest.NewRecorder()
	p.function.ServeAs(response, r, data.Email)
	body := response.Body.Bytes()
	if tag := consoleBody.FindIndex(body); tag != nil && strings.HasPrefix(response.Header().Get("Content-Type"), "text/html") {
		var markup bytes.Buffer
		if err := p.templates.ExecuteTemplate(&markup, "toolbar", data); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		body = slices.Insert(body, tag[1], markup.Bytes()...)
	}
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	_, _ = w.Write(body) // fails only if the client has disconnected
}

func (p *consoleProxy) serveChat(w http.ResponseWriter, r *http.Request) {
	if err := p.templates.ExecuteTemplate(w, "chat", p.newToolbar(r)); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func switchUser(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{Name: userCookie, Value: r.PostFormValue("email"), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	redirectBack(w, r)
}

func (p *consoleProxy) advanceClock(w http.ResponseWriter, r *http.Request) {
	duration, err := format.ParseDuration(r.PostFormValue("by"))
	if err != nil || duration > maxToolbarAdvance {
		http.Error(w, "by must be a duration of at most "+format.FormatDuration(maxToolbarAdvance), http.StatusBadRequest)
		return
	}
	p.Cloud.Advance(duration)
	redirectBack(w, r)
}

// redirectBack redirects to the parameter "return", always on this host.
func redirectBack(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, "http://"+r.Host+"/"+strings.TrimLeft(r.FormValue("return"), "/"), http.StatusSeeOther)
}
